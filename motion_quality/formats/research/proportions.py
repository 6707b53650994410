"""The bone lengths of an SMPL motion, which its file does not hold."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.math import kinematics, quaternion
from ...core.math.arrays import TINY, Floats, dot, length
from . import body_model, skeletons
from .reading import Reading
from .skeletons import Joints

FEET = [7, 8, 10, 11]  # the ankles and the balls
STEP_S = 0.1  # over which the body's travel is held against a planted foot's
LEAST_SWEEP_M = 0.03  # of that foot under the body in a step; less shows no size
ASIDE_SHARE = 0.15  # of that sweep: a foot that moves more across it is not planted
FEWEST_STEPS = 10
REFINEMENTS = 4  # which joint is the stillest depends on the size, so the two are found in turn
SIZES = (0.85, 1.15)  # of the average; nearly all adults lie between
AGREEING = 0.06  # half of the steps must show sizes this near each other
SAME_SIZE = 0.04  # the average serves a body this near it, without a false slide
BALL_M = 0.03  # the height of the ball of a foot that stands
ON_FLOOR_M = 0.06  # average legs reach the floor this well; the origins of SMPL and SMPL-X lie 0.14 m apart
SIZE_STEP = 0.02  # so coarse that a fixed file mostly gets the size of its original


@dataclass(frozen=True, eq=False)
class Proportions:
    offsets: Floats  # (B, 3); the first is where the pelvis rests
    tips: Floats
    note: str


def of_model(reading: Reading, joints: Joints, family: Joints, gender: str, betas: Floats) -> Proportions:
    assert reading.settings.body_model
    reading.needs.add(path := body_model.chosen(Path(reading.settings.body_model), family, gender))
    model, offsets = body_model.load(path), skeletons.average_offsets(joints)
    rest = model.joints(betas)
    for bone, (name, parent) in enumerate(zip(joints.names, joints.parents, strict=True)):
        if name in rest:
            offsets[bone] = rest[name] - (rest[joints.names[parent]] if parent >= 0 else 0)
    note = f"The proportions are those of the {model.family.name} model {path.name}"
    if family is not skeletons.BODY and (model.family is skeletons.SMPL_X) != (family is skeletons.SMPL_X):
        note += f", but the motion is {family.name}, so its size and height may be wrong"
    return Proportions(offsets, skeletons.average_tips(joints), note)


def guessed(joints: Joints, family: Joints, gender: str, size: float) -> Proportions:
    stature = skeletons.STATURES_M[gender] * size
    scale = stature / skeletons.STATURES_M["neutral"]
    offsets = skeletons.average_offsets(joints) * scale
    offsets[0] = skeletons.average_pelvis(family)
    how = "" if size == 1 else ", as the planted feet suggest"
    note = (
        f"The file holds no bone lengths, so the proportions are guessed: an average body of {stature:.2f} m{how}. "
        "A wrong size can cause slides and a floor offset; --body-model gives the true one"
    )
    return Proportions(offsets, skeletons.average_tips(joints) * scale, note)


def _feet(gender: str, size: float, turns: Floats) -> Floats:
    """(N, 4, 3) the ankles and balls of an SMPL body without translation. `turns` are axis times angle."""
    count = max(FEET) + 1
    places = np.broadcast_to(
        guessed(skeletons.BODY, skeletons.SMPL, gender, size).offsets[:count], (len(turns), count, 3)
    )
    rotations = quaternion.from_rotation_vector(turns[:, :count])
    return kinematics.forward(skeletons.BODY.parents[:count], places, rotations)[0][:, FEET]


def family_shown(gender: str, size: float, turns: Floats, travel: Floats) -> Joints:
    """SMPL-X if the body stands on the floor with that model's origin, and else SMPL."""
    lowest = (_feet(gender, size, turns) + travel[:, None])[..., 1].min(axis=1)
    lowest = (
        lowest[np.isfinite(lowest)]
        + (skeletons.average_pelvis(skeletons.SMPL_X) - skeletons.average_pelvis(skeletons.SMPL))[1]
    )
    return skeletons.SMPL_X if len(lowest) and abs(np.median(lowest) - BALL_M) < ON_FLOOR_M else skeletons.SMPL


def size_shown(gender: str, turns: Floats, travel: Floats, rate: float) -> float:
    """The share of the average size at which planted feet stay put; 1 unless the motion clearly shows another."""
    stride = max(round(STEP_S * rate), 1)
    feet, travel = _feet(gender, 1, turns[::stride]), travel[::stride]
    sweeps, moves = np.nan_to_num(np.diff(feet, axis=0)), np.nan_to_num(np.diff(travel, axis=0))
    size = 1.0
    for _ in range(REFINEMENTS):
        sweep = sweeps[np.arange(len(moves)), np.argmin(length(size * sweeps + moves[:, None]), axis=1)]
        sizes = -dot(moves, sweep) / np.maximum(dot(sweep, sweep), TINY)
        is_planted = length(moves + sizes[:, None] * sweep) < ASIDE_SHARE * length(sweep)
        if len(sizes := sizes[is_planted & (length(sweep) > LEAST_SWEEP_M)]) < FEWEST_STEPS:
            return 1.0
        low, size, high = np.percentile(sizes, (25, 50, 75))
    is_clear = high - low < AGREEING and SIZES[0] < size < SIZES[1] and abs(size - 1) > SAME_SIZE
    return float(round(size / SIZE_STEP) * SIZE_STEP) if is_clear else 1.0
