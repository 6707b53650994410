"""What Lift to Ground and Drop to Ground share."""

from __future__ import annotations

import numpy as np

from ..contact.soles import BALL, HEEL, TOE
from ..math import signals
from ..math.arrays import TINY, Floats
from ..subject import Subject

SMOOTHING_S = 0.05  # Gaussian sigma; a correction follows the fault, not the roll of the foot
LEFT_CM = 0.5  # smoothing may leave this much of a peak
COVER_ROUNDS = 6  # each takes up about half of what is left of a peak
GIVE_CM = {HEEL: 0.75, BALL: 0.0, TOE: 1.0}  # in sound capture, these go this far under as the foot rolls
BODY_SHARE = 0.4  # hips that move by this share of the fault have caused it
LONGEST_EVIDENCE_S = 2.0  # over longer, hips rise and fall for reasons of their own


def foot_depths(subject: Subject, levels: Floats) -> Floats:
    """(N, feet) how far each sole is under these levels."""
    heights = np.stack([sole.heights for sole in subject.soles], axis=1)
    gives = np.outer([not sole.is_skinned for sole in subject.soles], list(GIVE_CM.values()))
    return (levels[..., None] - heights - gives).max(axis=2)


def covering(subject: Subject, needed: Floats) -> Floats:
    """A smooth curve that is nowhere much below the needed one."""
    curve = subject.motion.smooth(needed, SMOOTHING_S)
    for _ in range(COVER_ROUNDS):
        curve = curve + subject.motion.smooth(np.maximum(needed - curve - LEFT_CM, 0), SMOOTHING_S)
    return curve


def hips_follow(subject: Subject, window: slice, fault: Floats) -> bool:
    """Whether the hips rise and fall with the fault, a height over the window."""
    motion = subject.motion
    if len(fault) > LONGEST_EVIDENCE_S * motion.rate or np.ptp(fault) < np.abs(fault).max() / 2:
        return True
    trend = np.stack([np.ones(len(fault)), np.arange(len(fault))], axis=1)
    own = fault - trend @ np.linalg.lstsq(trend, fault, rcond=None)[0]
    hips = motion.positions[window, subject.body.tree.members[0], 2]
    return float(own @ hips) > BODY_SHARE * max(float(own @ own), TINY)


def beyond(values: Floats, slack: float) -> Floats:
    """Zero within the slack, and the value itself from twice that on."""
    return values * signals.ease(np.abs(values), slack, 2 * slack)
