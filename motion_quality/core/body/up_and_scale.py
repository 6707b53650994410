"""Which way is up, and how large a unit is."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..config.settings import AXES
from ..data.clip import Clip
from ..math.arrays import TINY, Floats, unit
from .legs import NEAR_GROUND_LEGS, rest_up
from .limbs import Limb
from .tree import Tree

REFERENCE_LEG_CM = 85.0  # an adult's hip to knee to ankle; all limits are stated for this body
REFERENCE_SPAN_CM = 230.0  # that adult from toe to raised fingertip; sizes a body without legs

# Evidence for an up axis. Legs that stand along it count 1, which only the next two together outweigh.
USUAL_AXIS_EVIDENCE = 0.5
FLOOR_AT_ZERO_EVIDENCE = 0.6
REST_POSE_EVIDENCE = 0.9  # only in scenes; a BVH's offsets often stand along another axis than its motion
MODELED_EVIDENCE = 1.0  # more for the usual axis: a skinned character is upright, whichever way its legs point
INVERTED_EVIDENCE = 0.5  # legs that point up along it
LEVEL_FLOOR_EVIDENCE = 1.0
RARE_AXIS_EVIDENCE = -0.4  # X, or a negative axis
INVERTED_COSINE = -0.6  # the mean over the poses; a take of flips and cartwheels also stands, and has over 0
LOW_PERCENTILE = 10  # of the lowest joint: a body that is mostly in the air comes down this often

TALL_PERCENTILE = 75  # of the poses' heights; the taller ones reach up or jump
FLATTEST_SHARE = 0.5  # of the body's length: a body that lies throughout, or a snake, is seen at this size at least

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
HUMAN_LEG_M = (0.6, 1.15)  # an older child's to a very tall adult's
CHARACTER_LEG_M = (0.05, 4.0)  # a stated unit that gives a leg beyond these is an import at the wrong scale


def axis_vector(axis: str) -> Floats:
    return np.eye(3)["XYZ".index(axis[-1])] * (-1 if axis[0] == "-" else 1)


def find_up(clip: Clip, tree: Tree, legs: Sequence[Limb]) -> str:
    """The axis along which these legs stand on a level floor. Those of a sprawling creature cancel out."""
    if not legs or (tree.skin and legs[0].is_straight):  # a foot alone shows no direction
        return clip.usual_up
    standing = np.mean([unit((j := leg.joints(tree))[:, leg.upper] - j[:, leg.end]) for leg in legs], axis=(0, 1))
    at_rest = np.mean([rest_up(tree, leg) for leg in legs], axis=0)
    band = NEAR_GROUND_LEGS * legs[0].length
    body = tree.heads[:, tree.members]

    def is_floor_at_zero(axis: str) -> bool:
        lowest = (body @ axis_vector(axis)).min(axis=1)
        return bool(np.abs(np.percentile(lowest, [LOW_PERCENTILE, 50])).min() < band)

    def evidence(axis: str) -> float:
        lowest = (body @ axis_vector(axis)).min(axis=1)
        floor = np.median(lowest)
        level = np.mean(np.abs(lowest - floor) < band)
        along = standing @ axis_vector(axis)
        score = max(along, -INVERTED_EVIDENCE * along) + LEVEL_FLOOR_EVIDENCE * level
        if is_floor_at_zero(axis):
            score += FLOOR_AT_ZERO_EVIDENCE
        if clip.stated_unit is not None:
            score += REST_POSE_EVIDENCE * max(at_rest @ axis_vector(axis), 0)
        if axis == clip.usual_up:
            score += USUAL_AXIS_EVIDENCE + (MODELED_EVIDENCE if tree.skin else 0)
        elif axis not in ("Y", "Z"):
            score += RARE_AXIS_EVIDENCE
        return float(score)

    best = max(AXES, key=evidence)
    # A head keeps as level as feet do. So legs that point up throughout are a handstand only with evidence for it.
    is_inverted = standing @ axis_vector(best) < INVERTED_COSINE
    is_meant = at_rest @ axis_vector(best) > 0 if tree.skin else is_floor_at_zero(best)
    return f"-{best}".removeprefix("--") if is_inverted and not is_meant else best


def skin_size(tree: Tree) -> Floats:
    """(3,) the size of the box around the body's skin at rest, without props; zero if it has none."""
    if not tree.skin:
        return np.zeros(3)
    in_body = np.isin(tree.skin.bones[:, 0], [bone for bone in tree.members if bone not in tree.loose])
    if not in_body.any():
        return np.zeros(3)
    return np.ptp(tree.skin.rest[in_body], axis=0) * np.median(tree.skin.scales[tree.skin.bones[in_body, 0]])


def find_height(tree: Tree, upward: Floats, rest_stands: bool) -> float:
    """The figure's height in the clip's units: of its skin at rest, or else of its joints in their tallest poses."""
    size = skin_size(tree)
    height = abs(float(size @ upward))
    if not (height and rest_stands):
        ends = np.concatenate([tree.heads[:, tree.members], tree.tips[:, tree.members]], axis=1)
        height = max(height, float(np.percentile(np.ptp(ends @ upward, axis=1), TALL_PERCENTILE)))
    return max(height, FLATTEST_SHARE * (size.max() or tree.span), TINY)


def find_unit(leg_length: float, stated: float | None) -> float:
    """Meters per unit: as stated if credible, else the common unit that gives a human leg, else an adult's size."""
    if stated and CHARACTER_LEG_M[0] < leg_length * stated < CHARACTER_LEG_M[1]:
        return stated
    human = (meters for meters in UNITS.values() if HUMAN_LEG_M[0] < leg_length * meters < HUMAN_LEG_M[1])
    return next(human, REFERENCE_LEG_CM / 100 / leg_length)


def unit_name(meters: float) -> str:
    return next((name for name, size in UNITS.items() if math.isclose(size, meters, rel_tol=1e-4)), f"{meters:.3g} m")
