"""Stepped blocking: poses that are held, with jumps between them. It is a stage of the work, and no defect."""

from __future__ import annotations

import numpy as np

from .channels import Channels
from .maths import spans
from .maths.arrays import Mask, length

HELD_CM = 0.005  # between two samples; constant keys repeat exactly
HELD_BONES_SHARE = 0.8  # of the bones that ever move; a root may travel smoothly under stepped poses
LEAST_JUMPS = 3  # in a row; fewer are pops or dropped frames
LEAST_HOLD_S = 0.12  # on average. Shorter holds are doubled frames, unless the keys were set by hand


def held_steps(channels: Channels) -> Mask:
    """(N - 1,) Poses may differ in few bones, so a jump is any step that moves more of them than the quietest do."""
    is_moving = length(np.diff(channels.paths, axis=0)) > HELD_CM
    shares = is_moving.sum(axis=1) / max(is_moving.any(axis=0).sum(), 1)
    return (shares <= shares.min(initial=1)) & (shares <= 1 - HELD_BONES_SHARE)


def find_blocking(channels: Channels, is_hand_keyed: bool) -> Mask:
    """(N,)"""
    motion, held = channels.motion, held_steps(channels)
    blocking = np.zeros(len(motion), bool)
    flowing = spans.to_mask(spans.long_runs(~held, 3), len(held))
    for run in spans.runs(~flowing):
        jumps = len(spans.runs(~held[run]))
        if jumps >= LEAST_JUMPS and (is_hand_keyed or spans.size(run) / (jumps + 1) > LEAST_HOLD_S * motion.rate):
            blocking[run.start : run.stop + 1] = True
    return blocking
