"""Clips whose end leads back into their start."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..data.clip import Clip
from ..math import quaternion
from ..math.arrays import UP, Floats, flat, length
from .motion import Motion

SEAM_CM = 0.5  # poses that agree this well were made to loop; no two frames of capture do
SEAM_SHARE = 1.2  # without a doubled frame, a seam is no rougher than this times the clip's roughest frame
FEWEST_SAMPLES = 6


@dataclass(frozen=True, eq=False)
class Cycle:
    period: int  # in samples; one less than the clip has if the last repeats the first
    turn: Floats  # (4,) and
    shift: Floats  # (3,) in the terms of `Motion`: where one period takes the body


def find_cycle(motion: Motion) -> Cycle | None:
    if len(motion) < FEWEST_SAMPLES:
        return None
    top, points = motion.body.tree.members[0], motion.positions[[0, 1, -2, -1]][:, motion.solid_bones]
    change = quaternion.multiply(motion.rotations[-1, top], quaternion.inverse(motion.rotations[0, top]))
    turn = quaternion.from_rotation_vector(quaternion.to_rotation_vector(change) * UP)
    shift = motion.positions[-1, top] - quaternion.rotate(turn, motion.positions[0, top])
    if length(quaternion.rotate(turn, points[0]) + shift - points[-1]).max() < SEAM_CM:
        return Cycle(len(motion) - 1, turn, shift)

    hips = motion.positions[:, top]
    shift = flat(hips[-1] - hips[0] + (hips[-1] - hips[-2] + hips[1] - hips[0]) / 2)
    seam = length(np.diff(np.concatenate([points[-2:], points[:2] + shift]), 2, axis=0)).max(axis=0)
    usual = (np.percentile(length(np.diff(motion.positions[:, bone], 2, axis=0)), 95) for bone in motion.solid_bones)
    if all(own < SEAM_SHARE * each + SEAM_CM / 10 for own, each in zip(seam, usual, strict=True)):
        return Cycle(len(motion), quaternion.IDENTITY, shift)
    return None


def unrolled(clip: Clip, motion: Motion, cycle: Cycle, repeats: int) -> Clip:
    """The clip with this many periods more before it and after it."""
    periods = [(motion.positions[: cycle.period], motion.rotations[: cycle.period])]
    back = quaternion.inverse(cycle.turn)
    for _ in range(repeats):
        (first, first_turned), (last, last_turned) = periods[0], periods[-1]
        periods.insert(0, (quaternion.rotate(back, first - cycle.shift), quaternion.multiply(back, first_turned)))
        periods.append(
            (quaternion.rotate(cycle.turn, last) + cycle.shift, quaternion.multiply(cycle.turn, last_turned))
        )
    positions, rotations = motion.to_clip_space(*(np.concatenate(each) for each in zip(*periods, strict=True)))
    frames = clip.frames[0] + (np.arange(len(positions)) - repeats * cycle.period) * clip.fps / clip.sample_rate
    return replace(clip, frames=frames, positions=positions, rotations=rotations)
