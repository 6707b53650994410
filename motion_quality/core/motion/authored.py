"""What an animator keyed on purpose, though it would be a defect in capture."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..math import spans
from ..math.arrays import Floats, length
from .blocking import HELD_CM, LEAST_BONES
from .local_motion import LocalMotion

SAME_POSE_CM = 1.0  # of any bone's own motion: a stretch that ends this near its start is a loop or a hold
CUT_CM = 3.0  # a bone that moves further between two samples takes part in a cut
CUT_TIMES = 3.0  # if that is this many times its steps on both sides
LONGEST_PERIOD = 8  # samples; a slower swing does not read as shaking
HELD_SHARE = 0.3  # of its steps; noise never holds still
REPEAT_COSINE = 0.9  # between a tremble and itself one period later; noise gives under 0.5


def find_cuts(channels: LocalMotion) -> list[int]:
    """Returns the first sample of each further clip on a timeline that holds several.

    Several bones jump at a cut, and the clip on one side of it ends on the pose that it starts with.
    """
    moves = np.pad(channels.moves, ((1, 1), (0, 0)))
    is_jump = (moves[1:-1] > CUT_CM) & (moves[1:-1] > CUT_TIMES * np.maximum(moves[:-2], moves[2:]))
    starts = [0, *(np.flatnonzero(is_jump.sum(axis=1) >= LEAST_BONES) + 1).tolist(), len(channels.paths)]
    rotations = channels.motion.own_rotations

    def is_closed(start: int, stop: int) -> bool:
        """A loop may leave out its last frame, which would repeat the first."""
        cosines = np.abs((rotations[start][channels.bones] * rotations[stop - 1][channels.bones]).sum(axis=1))
        apart = 2 * np.arccos(np.minimum(cosines, 1)) * channels.levers
        return stop - start > 1 and bool(np.all(apart < SAME_POSE_CM + channels.moves[start : stop - 1].max(axis=0)))

    closed = [is_closed(start, stop) for start, stop in pairwise(starts)]
    return [start for at, start in enumerate(starts[1:-1]) if closed[at] or closed[at + 1]]


def is_designed(path: Floats, span: slice) -> bool:
    """Returns whether an (N, K) path's shaking repeats itself as a tremble does, or is snaps between held poses."""
    if np.mean(length(np.diff(path[span], axis=0)) < HELD_CM) > HELD_SHARE:
        return True
    wobble = np.diff(path[span], 2, axis=0)
    lags = range(2, min(LONGEST_PERIOD, spans.size(span) // 3) + 1)
    pairs = ((wobble[lag:].ravel(), wobble[:-lag].ravel()) for lag in lags)
    return any(late @ early > REPEAT_COSINE * length(late) * length(early) for late, early in pairs)
