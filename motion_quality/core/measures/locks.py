"""Knees and elbows that snap straight or open. Near full reach, a small move of an IK target throws them far."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..math import signals, spans
from ..math.arrays import TINY, Floats, Mask, cross, dot, length, unit
from ..subject import Subject
from . import trails, visibility

STRAIGHT_RAD = math.radians(18)  # a rig's IK may stop this short of a straight line
FULL_REACH_RAD = math.radians(8)  # a joint that does not stop must come this near; a walker's knee turns back sooner
STOPPED_RAD = math.radians(0.5)  # between two samples
LONGEST_LOCK_S = 0.6  # a limb that stays straight for longer is posed so, and only its snaps are flaws
HALT_SHARE = 0.55  # of its speed, that the joint loses in one frame; an ease over three frames or more loses less
STOPPED_SHARE = 0.1  # of that speed; a joint that keeps less has stopped
LEVERAGE = 2.0  # times the change of reach; a kick or a punch throws the joint no further than the limb's end
MASKING_SHARE = 0.8  # of the way that the limb's end makes in that frame; a smaller snap is lost in the swing


@dataclass(frozen=True)
class Lock:
    span: slice
    worst: int
    closes: bool
    opens: bool


def limb_of(subject: Subject, joint: int) -> Limb:
    return next(limb for limb in subject.body.limbs if limb.chain[limb.middle] == joint)


def joints(subject: Subject, limb: Limb) -> tuple[Floats, Floats, Floats]:
    """Returns the (N, 3) hip or shoulder, knee or elbow, and ankle or wrist."""
    positions = subject.motion.positions
    return positions[:, limb.root], positions[:, limb.chain[limb.middle]], trails.end_of(subject, limb)


def bends(root: Floats, middle: Floats, end: Floats) -> Floats:
    """Returns the (N,) radians by which the middle joint is bent."""
    return np.arctan2(length(cross(middle - root, end - middle)), dot(middle - root, end - middle))


def offsets(root: Floats, middle: Floats, end: Floats) -> Floats:
    """Returns the (N,) cm by which the middle joint stands off the line between the other two."""
    return length(cross(middle - root, unit(end - root)))


def snap(subject: Subject, limb: Limb, span: slice) -> float:
    """Returns the most cm a frame that the joint loses as it straightens, or gains as it bends, within a span.

    It is summed over two frames, which a lock that falls between them shares.
    """
    stride = visibility.frame_stride(subject.motion.rate)
    losses = np.maximum(signals.difference(offsets(*joints(subject, limb)), 2, stride)[span], 0)
    return float((losses[:-stride] + losses[stride:]).max(initial=0))


def find(subject: Subject, limb: Limb, limit: float) -> list[Lock]:
    stride, points = visibility.frame_stride(subject.motion.rate), joints(subject, limb)
    angles = bends(*points)
    is_straight = angles < STRAIGHT_RAD
    if is_straight.all() or not is_straight.any() or len(is_straight) <= 4 * stride:
        return []
    # A limb that its IK stretches is taken at its usual length, since stretching does not move the joint.
    lengths = length(points[1] - points[0]) + length(points[2] - points[1])
    away, reach = offsets(*points), (points[2] - points[0]) * (lengths.min() / np.maximum(lengths, TINY))[:, None]
    # A joint that swings through straight to its other side has not stopped there.
    sides = cross(points[1] - points[0], unit(reach))
    is_crossing = np.pad(dot(sides[2 * stride :], sides[: -2 * stride]) < -((limit / 3) ** 2), stride)
    closes = _arrivals(away, reach, stride, limit) & is_straight & ~is_crossing
    opens = _arrivals(away[::-1], reach[::-1], stride, limit)[::-1] & is_straight & ~is_crossing
    sharpness, locks = signals.difference(away, 2, stride), []
    for run in spans.runs(is_straight):
        snapping = np.flatnonzero((closes | opens)[run]) + run.start
        is_locked = angles[run].min() < FULL_REACH_RAD or (np.abs(np.diff(angles[run])) < STOPPED_RAD).any()
        if not snapping.size or not is_locked:
            continue
        is_brief = spans.size(run) <= subject.motion.samples(LONGEST_LOCK_S)
        for part in [run] if is_brief else spans.runs(spans.to_mask([run], len(angles)) & (closes | opens)):
            among = snapping[(part.start <= snapping) & (snapping < part.stop)]
            span, worst = spans.clipped(spans.widened(part, stride), len(angles)), among[np.argmax(sharpness[among])]
            locks.append(Lock(span, int(worst), bool(closes[part].any()), bool(opens[part].any())))
    return locks


def _arrivals(away: Floats, reach: Floats, stride: int, limit: float) -> Mask:
    """Returns an (N,) mask of where the joint comes to its straightest with no ease, and faster than the limb moves."""
    at = np.arange(2 * stride, len(away) - stride)
    earlier, last, onward = (away[at + shift - stride] - away[at + shift] for shift in (-stride, 0, stride))
    stretching = np.abs(length(reach[at]) - length(reach[at - stride]))
    masking = np.maximum(LEVERAGE * stretching, MASKING_SHARE * length(reach[at] - reach[at - stride]))
    halts = last - np.maximum(onward, 0) > HALT_SHARE * np.maximum(last, earlier)
    # A lock that falls between two samples leaves one short step after the fastest.
    beyond = away[at + stride] - away[np.minimum(at + 2 * stride, len(away) - 1)]
    halts |= (last > np.maximum(earlier, onward)) & (beyond < STOPPED_SHARE * last)
    return np.pad(halts & (last > masking) & (np.maximum(last, earlier) > limit), (2 * stride, stride))
