"""What a viewer could see of a time defect: its size in the world, against the motion that hides it."""

from __future__ import annotations

import math

import numpy as np

from ..math import signals, spans
from ..math.arrays import TINY, Floats, dot, length
from ..subject import Subject

PLAYBACK_HZ = 30.0  # motion is compared as the way made in one frame at this rate
CONTEXT_FRAMES = 6  # the motion this near a jump can hide it
SPEED_SHARE = 0.3  # of the way made in a frame; a smaller jump is lost in the blur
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


def of_jump(subject: Subject, channel: int, jump: slice, event: slice) -> tuple[float, float]:
    """The cm by which a jump shows in the world, and its contrast with the motion around it.

    `jump` and the whole `event` that it is part of each include the sound samples on both sides. The contrast takes
    only the part of the jump that lies outside all speeds between those before and after, so an impact has none.
    """
    frame, stride = frame_stride(subject.motion.rate), spans.size(jump) - 1
    window = spans.widened(event, max(frame, stride) * (CONTEXT_FRAMES + 1))
    points = subject.local_motion.seen(channel, window)
    before, after = points[event.start - window.start :: -1], points[event.stop - 1 - window.start :]
    step = points[jump.stop - 1 - window.start] - points[jump.start - window.start]
    into, out_of = _speeds_beside(before, after, stride)
    sizes = _distance_from_segment(step, into, out_of)
    arriving, leaving = _speeds_beside(before, after, frame)
    changes = (length(np.diff(side[::frame][: CONTEXT_FRAMES + 1], 2, axis=0)) for side in (before, after))
    masking = np.max(
        [
            length(leaving - arriving),
            SPEED_SHARE * np.maximum(length(arriving), length(leaving)),
            *(each.max(axis=0, initial=0) for each in changes),
        ],
        axis=0,
    )
    point = int(np.argmax(sizes))
    size = float(length(step - (into + out_of) / 2).max())
    return size, contrast(subject, float(sizes[point]), float(masking[point]), stride)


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
