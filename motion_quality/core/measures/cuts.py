"""Where a timeline of several clips goes from one to the next."""

from __future__ import annotations

import numpy as np

from ..math.arrays import length
from ..subject import Subject

LEAST_CM = 2.0  # in the mean of the main bones; one limb that snaps moves them less
STANDS_OUT = 4.0  # times the jumps beside it; a glitch jumps back, and a fast move builds up
NEAR_S = 0.15  # no clip is shorter


def find(subject: Subject) -> list[int]:
    """Returns the samples on which a new clip starts: the whole body jumps there, and goes on from its new pose."""
    motion, reach = subject.motion, subject.motion.samples(NEAR_S, 2)
    steps = np.diff(motion.positions[:, list(subject.body.main_bones)], axis=0)
    changes = length(np.diff(steps, axis=0)).mean(axis=1)
    jumps = np.pad(np.minimum(changes[:-1], changes[1:]), 1)  # by which a step differs from both of its neighbors
    return [
        int(at) + 1
        for at in np.flatnonzero(jumps > LEAST_CM)
        if reach <= at < len(jumps) - reach
        and jumps[at] > STANDS_OUT * np.delete(jumps[at - reach : at + reach + 1], reach).max()
    ]
