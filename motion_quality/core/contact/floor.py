"""The level that the soles stand on. Heights are those of a sole's points, above the relief."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Mask
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose
from .sole_shape import THICKNESS_CM
from .soles import BALL, HEEL, Sole

LEVEL_BAND_CM = 1.5  # capture of one floor scatters this much either way
SOLE_ABOVE_FLOOR_CM = (-1.5, 9.0)  # a standing ball joint, from barefoot to an ankle-high marker skeleton
HOOF_CM = 15.0  # in a rest pose the last joint may stand this high, as a horse's does
ZERO_FLOOR_SHARE = 0.4  # a level at height zero is the floor if stood on this long, against the commonest level
FIRM_S = 0.2  # of standing that shows where the floor is
FIRM_SHARE = 0.15  # or this share of the clip, as in one cycle of a run
FLAT_CM = 4.0  # between heel and ball; a foot that hangs in the air tilts more
BEARING_HIP_CM = 45.0  # over a lower foot, the body may sit on something unseen
BEARING_REST_SHARE = 0.6  # or this share of the hip's height at rest, for a body that stands low
NEAR_CM = 6.0  # a sole that comes this near the floor of the rest pose touches it
DEEPEST_CM = 15.0  # one that goes further under it was never animated on it
LOW_PERCENTILE = 5  # of the lowest sole's heights; passes over a glitch


@dataclass(frozen=True)
class Floor:
    level: float
    thickness: float  # from the surface up to that level
    is_measured: bool  # whether the thickness is known, and not only credible
    is_firm: bool  # whether the feet really stand there
    is_touched: bool = True  # False for a clip that is all in the air
    is_stood_on: bool = True  # False if no foot is ever planted flat on it


def find_floor(
    motion: Motion,
    soles: list[Sole],
    rest_pose: RestPose | None,
    steady: Mask,
    planted: Mask,
    given: float | None,
    origin: float,
) -> Floor:
    """(N, feet) `steady` soles keep their height, and `planted` ones their place. `origin` is the object's height."""
    parts = np.stack([sole.heights for sole in soles], axis=1)
    heights, known = parts.min(axis=2), _rest_thickness(soles, rest_pose)
    surface, is_skinned = given or 0.0, all(sole.is_skinned for sole in soles)
    usual = (THICKNESS_CM - LEVEL_BAND_CM, THICKNESS_CM + LEVEL_BAND_CM) if is_skinned else SOLE_ABOVE_FLOOR_CM
    # With a mesh, a heel that hangs lower than the ball must not drag the floor down with it.
    candidates = parts[..., [HEEL, BALL]][steady].ravel() if is_skinned else heights[steady]
    level = _commonest_level(candidates if steady.any() else heights.min(axis=1), surface, usual)
    thickness = level - surface
    if is_skinned or not usual[0] < thickness < usual[1]:
        thickness = THICKNESS_CM if known is None else known
        if given is not None:
            level = surface + thickness
    if given is not None:
        return Floor(level, thickness, known is not None, is_firm=False)

    bearing, flats = steady & _is_bearing(motion, soles, rest_pose), parts[..., [HEEL, BALL]]
    standing = bearing & planted & (np.abs(flats - level).min(axis=2) < NEAR_CM / 2)
    is_firm = standing.any(axis=1).sum() >= min(FIRM_S * motion.rate, FIRM_SHARE * len(motion))
    trunk = motion.positions[:, motion.body.spine, 2].min(axis=1)
    is_firm &= np.median(trunk - soles[0].points[:, BALL, 2]) > 0  # a body that lies shows nothing by its feet
    low = float(np.percentile(heights.min(axis=1), LOW_PERCENTILE))
    if known is not None and not (is_firm and abs(level - origin - known) < NEAR_CM):
        gap = low - origin - known
        touches = bearing & (np.abs(flats.max(axis=2) - origin - known) < LEVEL_BAND_CM)
        is_reached = abs(gap) < NEAR_CM or touches.any(axis=1).mean() > FIRM_SHARE
        if is_reached or (not is_firm and (is_skinned or gap > -DEEPEST_CM)):
            is_stood_on = bool((touches & planted).any())
            return Floor(origin + known, known, True, False, is_touched=gap < NEAR_CM, is_stood_on=is_stood_on)
    if not is_firm and level > low + DEEPEST_CM:
        level = low
    return Floor(
        level,
        thickness if known is None or abs(known - thickness) < NEAR_CM else known,
        known is not None,
        bool(is_firm),
    )


def _rest_thickness(soles: list[Sole], rest_pose: RestPose | None) -> float | None:
    """None unless the rest pose stands on its object's origin."""
    if all(sole.is_skinned for sole in soles):
        return THICKNESS_CM
    if rest_pose is None:
        return None
    thickness = float(np.median([sole.shape.placed(rest_pose.pose)[0, BALL, 2] for sole in soles])) - rest_pose.origin
    return thickness if SOLE_ABOVE_FLOOR_CM[0] - NEAR_CM < thickness < HOOF_CM else None


def _is_bearing(motion: Motion, soles: list[Sole], rest_pose: RestPose | None) -> Mask:
    """(N, feet) flat, and well below its hip."""
    columns = []
    for sole in soles:
        hip, least = sole.leg.limb.root, BEARING_HIP_CM
        if rest_pose:
            at_rest = rest_pose.pose.positions[0, hip, 2] - sole.shape.placed(rest_pose.pose)[0, BALL, 2]
            least = min(least, BEARING_REST_SHARE * at_rest)
        is_flat = np.abs(sole.points[:, HEEL, 2] - sole.points[:, BALL, 2]) < FLAT_CM
        is_flat |= np.abs(sole.heights[:, HEEL] - sole.heights[:, BALL]) < FLAT_CM
        columns.append(is_flat & (motion.positions[:, hip, 2] - sole.points[:, BALL, 2] > least))
    return np.stack(columns, axis=1)


def _commonest_level(heights: Floats, surface: float, usual: tuple[float, float]) -> float:
    ordered = np.sort(heights)
    counts = np.searchsorted(ordered, ordered + LEVEL_BAND_CM) - np.searchsorted(ordered, ordered - LEVEL_BAND_CM)
    at_zero = (ordered - surface > usual[0]) & (ordered - surface < usual[1])
    peak = ordered[np.argmax(counts * np.where(at_zero, 1, ZERO_FLOOR_SHARE))]
    return float(np.median(ordered[np.abs(ordered - peak) <= LEVEL_BAND_CM]))
