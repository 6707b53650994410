"""What a viewer could see of a time defect: its size in the world, against the motion that hides it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..math import signals, spans
from ..math.arrays import TINY, Floats, dot, length
from ..subject import Subject

PLAYBACK_HZ = 30.0  # motion is compared as the way made in one frame at this rate
CONTEXT_FRAMES = 6  # the motion this near a jump can hide it
SPEED_SHARE = 0.3  # of the way made in a frame; a smaller jump is lost in the blur
RETURNS_SHARE = 0.5  # of its size: a spike or a burst ends at least this near to where the motion was heading
HIDDEN = 0.7  # times the masking motion: a smaller defect is part of the performance, and not even a note


def frame_stride(rate: float) -> int:
    """The samples in one frame of playback."""
    return max(round(rate / PLAYBACK_HZ), 1)


def contrast(subject: Subject, size: float, masking: float, stride: int) -> float:
    """A defect's size over that of the motion that masks it, both in cm.

    It moves in `stride` samples. What is quicker than a frame is less like a performance, and shows sooner.
    """
    quickness = math.sqrt(min(stride / frame_stride(subject.motion.rate), 1))
    return size / max(subject.profile.masking * masking * quickness, TINY)


def confidence(ratio: float) -> float:
    """From a defect's contrast. At 1 it is as likely to be seen as not."""
    return 1 - 1 / (1 + min(ratio, 1 / TINY) ** 2)


@dataclass(frozen=True)
class Seen:
    """How a jump shows in the world."""

    size: float  # cm
    contrast: float
    returns: bool  # the event that it is part of ends where the motion was heading


def of_jump(subject: Subject, channel: int, jump: slice, parts: Sequence[slice]) -> Seen:
    """`parts` are all the jumps of its event. Each span includes the sound sample on both sides.

    The contrast takes only the part of the jump that lies outside all speeds between those before and after the event,
    so an impact or a take-off has none.
    """
    frame, stride, event = frame_stride(subject.motion.rate), spans.size(jump) - 1, spans.hull(parts)
    window = spans.widened(event, max(frame, stride) * CONTEXT_FRAMES)
    points = subject.local_motion.seen(channel, window)
    before, after = points[event.start - window.start :: -1], points[event.stop - 1 - window.start :]
    step = points[jump.stop - 1 - window.start] - points[jump.start - window.start]
    into, out_of = _speeds_beside(before, after, stride)
    sizes = _distance_from_segment(step, into, out_of)
    point = int(np.argmax(sizes))

    path = points[:, point]
    sound = without_jumps(path, [spans.shifted(each, -window.start) for each in parts])
    arriving, leaving = (each[point] for each in _speeds_beside(before, after, frame))
    masking = max(
        float(length(leaving - arriving)),
        SPEED_SHARE * float(max(length(arriving), length(leaving))),
        float(length(signals.difference(sound, 2, frame)).max()),
    )
    off = length(path - sound)
    return Seen(
        float(length(step - (into + out_of) / 2).max()),
        contrast(subject, float(sizes[point]), masking, stride),
        bool(off[-1] < RETURNS_SHARE * off.max()),
    )


def without_jumps(path: Floats, jumps: Sequence[slice]) -> Floats:
    """The (N, K) path as it would go on across each of these spans at the speed beside it."""
    if not jumps:
        return path
    steps = np.diff(path, axis=0)
    at = np.arange(len(steps))
    sound = at[~spans.to_mask((slice(each.start, each.stop - 1) for each in jumps), len(steps))]
    if not len(sound):
        return path
    return np.cumsum(np.concatenate([path[:1], signals.interpolated(at, sound, steps[sound])]), axis=0)


def _speeds_beside(before: Floats, after: Floats, stride: int) -> tuple[Floats, Floats]:
    """(points, 3) cm in `stride` samples, into an event and out of it. At an end of the clip, one stands for both."""
    speeds = [sign * (side[stride] - side[0]) for sign, side in ((-1, before), (1, after)) if len(side) > stride]
    return (speeds[0], speeds[-1]) if speeds else (np.zeros(before.shape[1:]),) * 2


def _distance_from_segment(points: Floats, start: Floats, end: Floats) -> Floats:
    along = end - start
    share = np.clip(dot(points - start, along) / np.maximum(dot(along, along), TINY), 0, 1)
    return length(points - start - share[:, None] * along)


def performed_acceleration(path: Floats, stride: int) -> Floats:
    """(N,) cm by which an (N, 3) path's step of `stride` samples changes, without the shaking on it."""
    return length(signals.difference(signals.smooth(path, stride), 2, stride))
