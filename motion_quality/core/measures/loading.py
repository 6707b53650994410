"""Whether a foot or hand that touches the ground also bears weight."""

from __future__ import annotations

import numpy as np

from ..contact import body_contact
from ..contact.body_contact import Lean
from ..contact.soles import BALL, HEEL
from ..math import spans
from ..math.arrays import Floats
from ..subject import Subject

EDGE_S = 0.04  # the foot still settles this long after it touches, and peels off this long before it leaves
PLANTED_BAND_CM = 1.3  # higher than this above its footfall's level, the foot is arriving or leaving
UNLIFTED_CM = 0.6  # people unweight a foot to shuffle it, and its heel or ball rises by more than this
LEVEL_PERCENTILE = 30  # of a point's heights in a footfall: where it lies when it is down


def loaded_hand_slip(subject: Subject, lean: Lean) -> Floats:
    """(N, 3) zero outside the lean, and where the hand arrives, leaves or is not needed."""
    motion, clearance = subject.motion, subject.clearance
    heights = clearance.joint_gaps[:, clearance.bones.index(lean.bone)]
    is_loaded = spans.to_mask([spans.widened(lean.span, -motion.samples(EDGE_S))], len(motion))
    is_loaded &= heights < np.percentile(heights[lean.span], LEVEL_PERCENTILE) + PLANTED_BAND_CM
    is_loaded &= body_contact.needs_hands(motion, subject.leans, subject.feet_down) & ~subject.blocking
    return body_contact.hand_slip(motion, clearance, lean.bone) * is_loaded[:, None]


def own_heights(subject: Subject) -> Floats:
    """(N, feet, 3) of the soles' points, less the rise or fall that all feet share, which lifts none of them."""
    heights = np.stack([sole.heights for sole in subject.soles], axis=1) - subject.ground.under[..., None]
    lowest = heights[..., [HEEL, BALL]].min(axis=2)
    shared = np.maximum(lowest.min(axis=1), 0) + np.minimum(lowest.max(axis=1), 0)
    return heights - (shared * subject.feet_down.all(axis=1))[:, None, None]
