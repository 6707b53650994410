"""What the feet of a take that is wrong throughout must have done, whatever they seem to do."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..contact.sole_shape import HEEL_BEHIND_SHARE
from ..contact.soles import BALL, HEEL, TOE, Sole
from ..math import signals, spans
from ..math.arrays import Floats, Mask
from ..subject import Subject
from .supports import Support
from .targets import Point

ANKLE_SHARE = HEEL_BEHIND_SHARE / (1 + HEEL_BEHIND_SHARE)  # of the way from the heel to the ball
SIDE_CM = 0.5  # a skeleton's foot may stand this far from the level of both
UNBORNE_S = 0.1  # a body that neither falls nor touches anything for this long stands on its lowest foot
UNBORNE_CM = 12.0  # if that foot stays this low; higher, it is a floaty jump, or something unseen bears it
PIVOT_S = 0.1  # Gaussian sigma; a performed pivot lasts longer than a tracker's wobble
PIVOT_RAD = math.radians(30)  # a loaded foot that turns this far one way does so on purpose
LEVEL_CM = (3.0, 6.0)  # as a heel rises this far above its ball, the foot is free to turn on it
HEEL_CM = (4.0, 6.0)  # as a heel stays this high through a footfall, it is up on purpose
HEEL_S = 0.35  # a briefer footfall may be a runner's, on the ball alone
TOES_S = (0.08, 0.25)  # after a heel has taken the weight, the ball comes down within this time
HEEL_PERCENTILE = 25  # of a footfall's samples: the heel is as low as it gets


def assumed(subject: Subject, supports: list[Support], is_meant: Mask, was_still: Mask) -> list[Support]:
    """Returns the supports with feet that bear the body, keep their heading, and bring their heels down.

    `is_meant` (N,) is where the artist wants the body to float, and `was_still` (N, feet) where a foot stood still
    before the take was changed.
    """
    feet = [_on_one_floor(subject, at, foot) for at, foot in enumerate(supports[: len(subject.soles)])]
    added = ((_unborne(subject, feet) & ~is_meant[:, None]) | was_still) & (subject.marked_contacts >= 0)
    feet = list(map(_still, feet, was_still.T))
    return [*(_foot(subject, *foot) for foot in zip(feet, subject.soles, added.T, strict=True)), *supports[len(feet) :]]


def _still(foot: Support, is_still: Mask) -> Support:
    """A ball that was seen to stand still is the point to hold, however the foot has been turned since."""
    return replace(foot, shares=np.where(is_still[:, None], np.eye(3)[BALL], foot.shares))


def _on_one_floor(subject: Subject, at: int, foot: Support) -> Support:
    """A rough take does not show that its feet stand on different levels."""
    under = subject.ground.under
    bias = float(np.median(under[:, at] - under[:, at // 2 * 2 :][:, :2].mean(axis=1)))
    rises = bias - np.clip(bias, -SIDE_CM, SIDE_CM)
    return replace(foot, heights=foot.heights + rises, clearances=foot.clearances + rises)


def _unborne(subject: Subject, feet: list[Support]) -> Mask:
    """Returns (N, feet) where a foot has to bear the body, although it was not seen to touch."""
    motion, heights = subject.motion, np.stack([foot.heights.min(axis=1) for foot in feet], axis=1)
    is_free = ~spans.to_mask((contact.span for contact in subject.contacts), len(motion))
    is_free &= ~spans.around(is_free, heights.min(axis=1) > UNBORNE_CM)
    runs = spans.long_runs(is_free & ~subject.falling, motion.samples(UNBORNE_S, 2))
    return spans.to_mask(runs, len(motion))[:, None] & (heights == heights.min(axis=1, keepdims=True))


def _foot(subject: Subject, foot: Support, sole: Sole, added: Mask) -> Support:
    motion, is_bearing, is_touching = subject.motion, foot.is_bearing | added, foot.is_touching | added
    foot = _on_ball(foot, is_bearing)
    lifts, tilts = foot.heights[:, HEEL] - foot.heights[:, BALL], np.zeros(len(motion))
    for stance in spans.long_runs(is_bearing, motion.samples(HEEL_S)):
        lowest = max(float(np.percentile(lifts[stance], HEEL_PERCENTILE)), 0)
        tilts[stance] = lowest * (1 - signals.ease(np.asarray(lowest), *HEEL_CM))
        seconds = np.arange(spans.size(stance)) / motion.rate + (math.inf if stance.start == 0 else 0)
        tilts[stance] += np.minimum(lifts[stance], 0) * signals.ease(seconds, *TOES_S)
    if sole.leg.toe is None and not sole.is_skinned and (sole.shape.local[BALL] != motion.tips[foot.bone]).any():
        # All of the foot but its ankle is a guess, so it stands flat, and turns about that.
        foot, tilts = (
            replace(foot, shares=np.tile([1 - ANKLE_SHARE, ANKLE_SHARE, 0], (len(motion), 1))),
            np.where(is_bearing, lifts, 0.0),
        )
    flatness = (1 - signals.ease(np.abs(lifts - tilts), *LEVEL_CM)) * is_touching
    # A foot that points down has no heading to speak of, so its turning is no sign of a pivot.
    pivot = _pivots(subject, foot.swivel * flatness[:-1], is_touching[:-1] & is_touching[1:])
    has_instep = sole.leg.has_ankle and not sole.shape.is_point
    return replace(
        foot,
        is_bearing=is_bearing,
        is_touching=is_touching,
        flatness=flatness,
        is_skid=is_bearing,
        pivot=pivot,
        tilts=tilts,
        ankle=Point(foot.bone, motion.positions[:, foot.bone]) if has_instep else None,
    )


def _on_ball(foot: Support, is_bearing: Mask) -> Support:
    """Toes bend under the body's weight, so a foot that seems to stand on their tips has its ball in the air."""
    heights, shares = foot.heights.copy(), foot.shares.copy()
    heights[is_bearing, TOE] = heights[is_bearing, BALL:].max(axis=1)
    shares[is_bearing, BALL] += shares[is_bearing, TOE]
    shares[is_bearing, TOE] = 0
    return replace(foot, heights=heights, shares=shares)


def _pivots(subject: Subject, swivel: Floats, is_down: Mask) -> Floats:
    """Returns the part of the (N - 1,) swivel that is a long turn one way."""
    turning, pivots = subject.motion.smooth(swivel * is_down, PIVOT_S), np.zeros(len(swivel))
    for run in (run for sign in (1, -1) for run in spans.runs((sign * turning > 0) & is_down)):
        if abs(turning[run].sum()) > PIVOT_RAD:
            pivots[run] = turning[run]
    return pivots
