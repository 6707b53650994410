"""The clip's jumps, and the arcs that gravity would give them."""

from __future__ import annotations

import numpy as np

from ..contact.jumps import Jump, find_jumps
from ..math import spans
from ..math.arrays import UP, Floats
from ..motion.motion import Motion
from ..subject import Subject
from . import height


def jumps(subject: Subject) -> list[Jump]:
    motion = subject.motion
    is_free = ~subject.feet_bearing.any(axis=1) & ~spans.to_mask((each.span for each in subject.leans), len(motion))
    is_free &= (
        ~subject.blocking
        & (subject.footing != "carried")
        & (subject.footing != "air" or not subject.profile.is_keyframed)
    )
    return find_jumps(subject.motion.center, is_free, subject.cached(height.gap), motion.rate, motion.gravity)


def true_arc(motion: Motion, path: Floats) -> Floats:
    """Returns the (n, 3) path of a center of mass that falls freely between the two ends of this one."""
    times = np.arange(len(path)) / motion.rate
    return np.linspace(path[0], path[-1], len(path)) + np.outer(motion.gravity * times * (times[-1] - times) / 2, UP)
