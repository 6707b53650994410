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
LEVEL_FLOOR_EVIDENCE = 1.0
RARE_AXIS_EVIDENCE = -0.4  # X, or a negative axis
LOW_PERCENTILE = 10  # of the lowest joint: a body that is mostly in the air comes down this often

TALL_PERCENTILE = 75  # of the poses' heights; the taller ones reach up or jump
FLATTEST_SPAN = 0.4  # of the body's span: a body that lies throughout, or a snake, is seen at this size at least

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
HUMAN_LEG_M = (0.6, 1.15)  # an older child's to a very tall adult's
CHARACTER_LEG_M = (0.05, 4.0)  # a stated unit that gives a leg beyond these is an import at the wrong scale


def axis_vector(axis: str) -> Floats:
    return np.eye(3)["XYZ".index(axis[-1])] * (-1 if axis[0] == "-" else 1)


def find_up(clip: Clip, tree: Tree, legs: Sequence[Limb]) -> str:
    """The axis along which these legs stand on a level floor. Those of a sprawling creature cancel out."""
    if not legs:
        return clip.usual_up
    standing = np.mean([unit((j := leg.joints(tree))[:, leg.upper] - j[:, leg.end]) for leg in legs], axis=(0, 1))
    at_rest = np.mean([rest_up(tree, leg) for leg in legs], axis=0)
    band = NEAR_GROUND_LEGS * legs[0].length
    body = tree.heads[:, tree.members]

    def evidence(axis: str) -> float:
        lowest = (body @ axis_vector(axis)).min(axis=1)
        floor = np.median(lowest)
        level = np.mean(np.abs(lowest - floor) < band)
        score = max(standing @ axis_vector(axis), 0) + LEVEL_FLOOR_EVIDENCE * level
        if min(abs(floor), abs(np.percentile(lowest, LOW_PERCENTILE))) < band:
            score += FLOOR_AT_ZERO_EVIDENCE
        if clip.stated_unit is not None:
            score += REST_POSE_EVIDENCE * max(at_rest @ axis_vector(axis), 0)
        if axis == clip.usual_up:
            score += USUAL_AXIS_EVIDENCE + (MODELED_EVIDENCE if tree.is_skinned else 0)
        elif axis not in ("Y", "Z"):
            score += RARE_AXIS_EVIDENCE
        return float(score)

    return max(AXES, key=evidence)


def find_height(clip: Clip, tree: Tree, upward: Floats) -> float:
    """The figure's height in the clip's units: of its skin at rest, or else of its joints in their tallest poses."""
    if tree.is_skinned:
        assert clip.scenery and clip.scenery.skin
        skin = clip.scenery.skin
        in_body = np.isin(skin.bones[:, 0], [bone for bone in tree.members if bone not in tree.loose])
        if in_body.any():
            size = np.median(skin.scales[skin.bones[in_body, 0]])
            return max(float(np.ptp(skin.rest[in_body] @ upward) * size), TINY)
    ends = np.concatenate([tree.heads[:, tree.members], tree.tips[:, tree.members]], axis=1)
    tallest = float(np.percentile(np.ptp(ends @ upward, axis=1), TALL_PERCENTILE))
    return max(tallest, FLATTEST_SPAN * tree.span, TINY)


def find_unit(leg_length: float, stated: float | None) -> float:
    """Meters per unit: as stated if credible, else the common unit that gives a human leg, else an adult's size."""
    if stated and CHARACTER_LEG_M[0] < leg_length * stated < CHARACTER_LEG_M[1]:
        return stated
    human = (meters for meters in UNITS.values() if HUMAN_LEG_M[0] < leg_length * meters < HUMAN_LEG_M[1])
    return next(human, REFERENCE_LEG_CM / 100 / leg_length)


def unit_name(meters: float) -> str:
    return next((name for name, size in UNITS.items() if math.isclose(size, meters, rel_tol=1e-4)), f"{meters:.3g} m")
