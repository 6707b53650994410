"""The level of the floor. Heights are those of a sole's points above the terrain, in body-scaled cm."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Mask
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose
from .sole_shape import THICKNESS_CM
from .soles import BALL, HEEL, Sole
from .stance import LOW_PERCENTILE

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
DANGLING_SHARE = 0.8  # of the clip; a hand or a tail that only dips under the feet does so for less
DEEPEST_CM = 15.0  # a sole that goes further under the floor of the rest pose was never animated on it


@dataclass(frozen=True)
class Floor:
    level: float  # of a sole that stands on it
    thickness: float  # from the surface up to that level
    is_measured: bool  # whether the thickness is known, and not only credible
    is_firm: bool  # whether the feet really stand there
    is_touched: bool = True  # False for a clip that is all in the air
    is_stood_on: bool = True  # False if no foot is ever planted flat on it
    rest_level: float | None = None  # of the soles in the rest pose, if that stands


def find_floor(
    motion: Motion,
    soles: list[Sole],
    rest_pose: RestPose | None,
    resting: Mask,
    still: Mask,
    given: float | None,
    has_terrain: bool,
    is_in_place: bool,
) -> Floor:
    """Returns the floor that the user gave, or that the feet stand on, or else the one that the rest pose stands on.

    The (N, feet) `resting` soles are down, and the `still` ones among them keep their place.
    """
    parts = np.stack([sole.heights for sole in soles], axis=1)
    heights, flats = parts.min(axis=2), parts[..., [HEEL, BALL]]
    is_skinned, surface = all(sole.is_skinned for sole in soles), given or 0.0
    known, rest_level = _at_rest(soles, rest_pose)
    if has_terrain and known is not None:
        rest_level = known
    usual = (THICKNESS_CM - LEVEL_BAND_CM, THICKNESS_CM + LEVEL_BAND_CM) if is_skinned else SOLE_ABOVE_FLOOR_CM
    bearing = resting & _is_standing(motion, soles, rest_pose)
    # The feet of a body that lies or kneels show the floor less well than those that stand flat.
    shown = bearing if bearing.any(axis=1).sum() >= FIRM_S * motion.rate else resting
    # With a mesh, a heel that hangs lower than the ball must not drag the floor down with it.
    seen = flats[shown].ravel() if is_skinned else heights[shown]
    level = _commonest_level(seen if resting.any() else heights.min(axis=1), surface, usual)
    thickness = level - surface
    if is_skinned or not usual[0] < thickness < usual[1]:
        thickness = THICKNESS_CM if known is None else known
    if given is not None:
        return Floor(surface + thickness, thickness, known is not None, is_firm=False)
    if known is not None and abs(known - thickness) >= NEAR_CM:
        thickness = known

    # A foot that keeps pace with the ground under an in-place cycle stands, even if it is never flat.
    is_in_place = is_in_place and (rest_level is None or abs(level - rest_level) < DEEPEST_CM)
    is_on_level = np.abs(flats - level).min(axis=2) < NEAR_CM / 2
    standing = ((resting if is_in_place else bearing) & still & is_on_level).any(axis=1)
    trunk = motion.positions[:, motion.body.spine, 2].min(axis=1)
    is_upright = np.median(trunk - soles[0].points[:, BALL, 2]) > 0  # the feet of a body that lies show nothing
    is_firm = bool(is_upright and standing.sum() >= min(FIRM_S * motion.rate, FIRM_SHARE * len(motion)))
    if rest_level is None and not has_terrain and _legs_dangle(motion, soles):
        level = float(motion.positions[:, motion.solid_bones, 2].min())
        return Floor(level, thickness, known is not None, is_firm=False, is_touched=False, is_stood_on=False)
    low = float(np.percentile(heights.min(axis=1), LOW_PERCENTILE))
    if rest_level is not None and known is not None and not (is_firm and abs(level - rest_level) < NEAR_CM):
        gap, touches = low - rest_level, bearing & (np.abs(flats.max(axis=2) - rest_level) < LEVEL_BAND_CM)
        # Feet that stand firmly on a higher level are off the floor, unless they also come right down to it.
        is_reached = abs(gap) < (LEVEL_BAND_CM if is_firm else NEAR_CM) or touches.any(axis=1).mean() > FIRM_SHARE
        if is_reached or (not is_firm and (is_skinned or gap > -DEEPEST_CM)):
            return Floor(rest_level, known, True, False, gap < NEAR_CM, bool((touches & still).any()), rest_level)
    if not is_firm and level > low + DEEPEST_CM:
        level = low
    return Floor(level, thickness, known is not None, is_firm, rest_level=rest_level)


def _at_rest(soles: list[Sole], rest_pose: RestPose | None) -> tuple[float | None, float | None]:
    """Returns the sole's thickness and its level in the rest pose. Each is None where that pose does not show it.

    The armature's origin is the surface only if the soles stand on it. Many rigs have it in the hips.
    """
    is_skinned = all(sole.is_skinned for sole in soles)
    if rest_pose is None:
        return THICKNESS_CM if is_skinned else None, None
    level = float(np.median([sole.shape.placed(rest_pose.pose)[0, BALL, 2] for sole in soles]))
    if not SOLE_ABOVE_FLOOR_CM[0] - NEAR_CM < level - rest_pose.origin < HOOF_CM:
        return (
            (THICKNESS_CM, min(sole.shape.rest_bottom for sole in soles) + THICKNESS_CM) if is_skinned else (None, None)
        )
    if is_skinned and level < rest_pose.origin + THICKNESS_CM - LEVEL_BAND_CM:
        return THICKNESS_CM, level  # it was modeled a little below its origin
    if level < rest_pose.origin + SOLE_ABOVE_FLOOR_CM[0]:
        return None, None  # an importer took the first frame for the rest pose
    thickness = THICKNESS_CM if is_skinned else level - rest_pose.origin
    return thickness, rest_pose.origin + thickness


def _legs_dangle(motion: Motion, soles: list[Sole]) -> bool:
    """Returns whether a tail or the like hangs below the feet throughout, as in a creature that flies or swims."""
    feet = np.min([sole.points[..., 2].min(axis=1) for sole in soles], axis=0)
    hips = motion.positions[:, soles[0].leg.limb.root, 2]
    lowest = motion.positions[:, motion.solid_bones, 2].min(axis=1)
    return bool(np.mean((lowest < feet - NEAR_CM) & (hips > feet + BEARING_HIP_CM)) > DANGLING_SHARE)


def _is_standing(motion: Motion, soles: list[Sole], rest_pose: RestPose | None) -> Mask:
    """Returns (N, feet) where a foot is flat and well below its hip."""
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
