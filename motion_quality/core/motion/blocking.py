"""Stepped blocking: poses that are held, with jumps between them. It is a stage of the work, and no defect."""

from __future__ import annotations

import numpy as np

from ..math import spans
from ..math.arrays import Mask
from .local_motion import LocalMotion

HELD_CM = 0.005  # between two samples; constant keys repeat exactly
HELD_BONES_SHARE = 0.8  # of the bones that ever move; a root may travel smoothly under stepped poses
STILL_CM_S = 0.02  # a joint of a live performer is never this still
STILL_SHARE = 0.2  # of the main joints' samples; a capture may lack its toes or collarbones
LEAST_JUMPS = 3  # in a row; fewer are pops or dropped frames
LEAST_BONES = 3  # that a new pose moves at once; fewer is a pop, unless the keys are constant
# In capture, holds are dropped frames unless they are long and fill the clip.
LEAST_HOLD_S = 0.12
WHOLE_SHARE = 0.8


def moving_bones(channels: LocalMotion) -> Mask:
    """(N - 1, bones) whether each bone moves from one sample to the next."""
    return channels.moves > HELD_CM


def held_steps(is_moving: Mask) -> Mask:
    """(N - 1,) where the pose is held: no more bones move than in the clip's quietest step."""
    shares = is_moving.sum(axis=1) / max(is_moving.any(axis=0).sum(), 1)
    return (shares <= shares.min(initial=1)) & (shares <= 1 - HELD_BONES_SHARE)


def find_blocking(channels: LocalMotion, has_constant_keys: bool, is_keyframed: bool) -> Mask:
    """(N,) where the clip is stepped blocking."""
    motion, is_moving = channels.motion, moving_bones(channels)
    held, moved_bones = held_steps(is_moving), is_moving.sum(axis=1)
    blocking, flowing = np.zeros(len(motion), bool), spans.to_mask(spans.long_runs(~held, 3), len(held))
    for run in spans.runs(~flowing):
        jumps = spans.runs(~held[run])
        poses = [jump for jump in jumps if spans.size(jump) == 1 and moved_bones[run][jump.start] >= LEAST_BONES]
        is_slow = spans.size(run) / (len(jumps) + 1) > LEAST_HOLD_S * motion.rate
        is_meant = is_keyframed or (is_slow and spans.size(run) > WHOLE_SHARE * len(held))
        if len(jumps if has_constant_keys else poses) >= LEAST_JUMPS and is_meant:
            blocking[run.start : run.stop + 1] = True
    return blocking


def has_still_joints(channels: LocalMotion) -> bool:
    """Returns whether it looks keyed by hand. While a captured body moves, nearly every main joint does."""
    main = np.isin(channels.bones, channels.motion.body.main_bones)
    is_still = channels.moves[:, main] * channels.motion.rate < STILL_CM_S
    while_moving = is_still[~is_still.all(axis=1)]
    return not while_moving.size or bool(while_moving.mean() > STILL_SHARE)
