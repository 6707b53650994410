"""The floor of a character, and the level on which one clip stands. Heights are in body-scaled cm."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..math import quaternion
from ..math.arrays import Floats, Mask
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose, SkinPoints
from .sole_shape import THICKNESS_CM
from .soles import BALL, HEEL, Sole
from .stance import LOWEST_PERCENTILE
from .tolerances import LEVEL_CM, NEAR_CM, REACH_CM

SAME_FLOOR_SHARE = 0.02  # of the figure's height: actions that stand this near each other share a floor
STANDING_PERCENTILE = 25  # of an action's poses by their lowest point: even a run is down there
MODELED_VOTES = 2  # the rest pose, the origin and height zero together count as this many actions at most

SOLE_ABOVE_FLOOR_CM = (-1.5, 9.0)  # a standing ball joint, from barefoot to an ankle-high marker skeleton
HOOF_CM = 15.0  # in a rest pose the last joint may stand this high, as a horse's does
OTHER_LEVEL_SHARE = 0.4  # the weight of standing on another level, against standing on the floor
FIRM_S = 0.2  # of standing that shows a level
FIRM_SHARE = 0.15  # or this share of the clip, as in one cycle of a run
FLAT_CM = 4.0  # between heel and ball; a foot that hangs in the air tilts more
BEARING_HIP_CM = 45.0  # over a lower foot, the body may sit on something unseen
BEARING_REST_SHARE = 0.6  # or this share of the hip's height at rest, for a body that stands low


@dataclass(frozen=True)
class CharacterFloor:
    """Where all the clips of a rig should stand."""

    surface: float
    is_modeled: bool  # it lies at the rest pose's soles, the armature's origin or height zero
    is_stood_on: bool  # False under a body without legs that hovers


@dataclass(frozen=True)
class Floor:
    surface: float  # where the clip should stand
    level: float  # of this clip's standing soles; it is `surface + thickness` unless the whole clip is off
    thickness: float  # from a surface up to the points of a sole that stands on it
    is_measured: bool  # whether the thickness is known, and not only credible
    is_known: bool  # whether more than this clip's own feet show where the floor is
    is_firm: bool  # whether the body really stands on that level, or anywhere if the user set the floor


def find_character_floor(
    motion: Motion, actions: Sequence[slice], skin: SkinPoints | None, origin: float
) -> CharacterFloor | None:
    """Returns the level that most of a rig's actions stand on, or None if nothing shows one.

    `motion` holds poses of every action. Each action has one vote, and so have the rest pose, the armature's origin
    and height zero. A single action therefore cannot move the floor, however far off it is.
    """
    body = motion.body
    if body.is_arms_only or not (skin or body.legs):
        return None
    feet = np.flatnonzero(body.tree.below(*(leg.foot for leg in body.legs))).tolist()
    modeled = [origin, 0.0]
    if skin and (points := np.flatnonzero(np.isin(skin.owners, feet or list(motion.parents)))).size:
        lowest = skin.lowest([points], is_placed=False)[:, 0, 2]
        modeled += [float(skin.rest[points, 2].min())] if body.rest_stands or not body.legs else []
    else:
        skin, lowest = None, motion.positions[:, feet or body.tree.members, 2].min(axis=1)
    levels = np.array([np.percentile(lowest[rows], STANDING_PERCENTILE) for rows in actions])
    band, usual = SAME_FLOOR_SHARE * body.height_cm, float(np.median(levels))

    def votes(level: float) -> tuple[int, float]:
        by_model = min(np.count_nonzero(np.abs(np.subtract(modeled, level)) < band), MODELED_VOTES)
        return by_model + np.count_nonzero(np.abs(levels - level) < band), -abs(level - usual)

    if not body.legs:
        # It has a floor if it was modeled on or above one, or rests on one. A fish is modeled around its origin.
        rests = {height: bool(np.any(np.abs(levels - height) < band)) for height in (origin, 0.0)}
        floors = [height for height in rests if rests[height] or height < modeled[-1] + band]
        return CharacterFloor(max(floors, key=votes), True, any(rests.values())) if floors else None
    surface = max(modeled, key=votes)
    # Joints lie at an unknown height over their surface, so only a skin can show a floor of its own.
    commonest = max(levels, key=votes)
    is_outvoted = bool(skin) and votes(commonest)[0] > max(votes(surface)[0], 1) and abs(commonest - surface) > band
    if is_outvoted:
        surface = float(np.median(levels[np.abs(levels - commonest) < band]))
    return CharacterFloor(surface, not is_outvoted, True)


def origin_height(motion: Motion, matrix: Floats) -> float:
    """Returns the height of an object that has this (4, 4) matrix in the clip's space."""
    return float(motion.from_clip_space(matrix[:3, 3], quaternion.IDENTITY)[0][2])


def find_floor(
    motion: Motion,
    soles: list[Sole],
    rest_pose: RestPose | None,
    resting: Mask,
    still: Mask,
    surface: float | None,
    is_given: bool,
    is_in_place: bool,
) -> Floor:
    """Returns the floor with the level that the clip stands on. That is the floor's own unless the clip never is on it.

    `surface` is None where only the convention of height zero says where the floor is. The (N, feet) `resting` soles
    are down, and the `still` ones among them keep their place.
    """
    parts = np.stack([sole.heights for sole in soles], axis=1)
    heights, flats = parts.min(axis=2), parts[..., [HEEL, BALL]]
    is_skinned = all(sole.is_skinned for sole in soles)
    measured = THICKNESS_CM if is_skinned else _thickness_at_rest(soles, rest_pose)
    is_known, surface = surface is not None and measured is not None, surface or 0.0
    usual = (THICKNESS_CM - LEVEL_CM, THICKNESS_CM + LEVEL_CM) if is_skinned else SOLE_ABOVE_FLOOR_CM
    bearing = resting & _is_standing(motion, soles, rest_pose)
    # The feet of a body that lies or kneels show the level less well than those that stand flat.
    shown = bearing if bearing.any(axis=1).sum() >= FIRM_S * motion.rate else resting
    # With a mesh, a heel that hangs lower than the ball must not drag the level down with it.
    seen = flats[shown].ravel() if is_skinned else heights[shown]
    level = _commonest_level(seen if resting.any() else heights.min(axis=1), surface, usual)
    if is_skinned and resting.any() and level > surface + THICKNESS_CM:  # the gap that shows is under the lowest point
        level = max(min(level, float(np.median(heights.min(axis=1)[shown.any(axis=1)]))), surface + THICKNESS_CM)
    thickness = level - surface
    if is_skinned or not usual[0] < thickness < usual[1] or (measured and abs(measured - thickness) >= REACH_CM):
        thickness = THICKNESS_CM if measured is None else measured
    # A foot that keeps pace with the floor under an in-place cycle stands, even if it is never flat.
    is_pacing = is_in_place and (not is_known or abs(level - surface) < HOOF_CM)
    standing = (resting if is_pacing else bearing) & still

    def time_on(height: float) -> int:
        return np.count_nonzero((standing & (np.abs(parts - height).min(axis=2) < NEAR_CM)).any(axis=1))

    trunk = motion.positions[:, motion.body.spine, 2].min(axis=1)
    is_upright = np.median(trunk - soles[0].points[:, BALL, 2]) > 0  # the feet of a body that lies show nothing
    least = min(FIRM_S * motion.rate, FIRM_SHARE * len(motion))
    is_firm = bool(is_upright and time_on(level) >= least)
    proper = surface + (thickness if is_given or measured is None else measured)
    low = float(np.percentile(heights.min(axis=1), LOWEST_PERCENTILE))
    touches = (resting & (np.abs(heights - proper) < LEVEL_CM)).any() or abs(low - proper) < LEVEL_CM
    is_reached = touches and abs(level - proper) >= REACH_CM
    if is_given or (is_known and (is_reached or not is_firm)):
        is_firm = time_on(proper) > 0 or (is_given and is_firm)
        return Floor(surface, proper, proper - surface, measured is not None, True, is_firm)
    if not is_firm and level > low + HOOF_CM:
        level = low
    return Floor(surface, level, thickness, measured is not None, is_known, is_firm)


def _thickness_at_rest(soles: list[Sole], rest_pose: RestPose | None) -> float | None:
    """Returns how far a bare skeleton's soles are above its origin, if the rest pose stands on that."""
    if rest_pose is None:
        return None
    height = float(np.median([sole.shape.placed(rest_pose.pose)[0, BALL, 2] for sole in soles])) - rest_pose.origin
    return height if SOLE_ABOVE_FLOOR_CM[0] < height < HOOF_CM else None


def _is_standing(motion: Motion, soles: list[Sole], rest_pose: RestPose | None) -> Mask:
    """Returns (N, feet) where a foot is flat and well below its hip."""
    columns = []
    for sole in soles:
        hip, least = sole.leg.hip, BEARING_HIP_CM
        if rest_pose:
            at_rest = rest_pose.pose.positions[0, hip, 2] - sole.shape.placed(rest_pose.pose)[0, BALL, 2]
            least = min(least, BEARING_REST_SHARE * at_rest)
        is_flat = np.abs(sole.points[:, HEEL, 2] - sole.points[:, BALL, 2]) < FLAT_CM
        is_flat |= np.abs(sole.heights[:, HEEL] - sole.heights[:, BALL]) < FLAT_CM
        columns.append(is_flat & (motion.positions[:, hip, 2] - sole.points[:, BALL, 2] > least))
    return np.stack(columns, axis=1)


def _commonest_level(heights: Floats, surface: float, usual: tuple[float, float]) -> float:
    ordered = np.sort(heights)
    counts = np.searchsorted(ordered, ordered + LEVEL_CM) - np.searchsorted(ordered, ordered - LEVEL_CM)
    is_on_floor = (ordered - surface > usual[0]) & (ordered - surface < usual[1])
    peak = ordered[np.argmax(counts * np.where(is_on_floor, 1, OTHER_LEVEL_SHARE))]
    return float(np.median(ordered[np.abs(ordered - peak) <= LEVEL_CM]))
