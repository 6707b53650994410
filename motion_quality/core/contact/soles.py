"""The sole of each foot, and how it moves against the ground under it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..body.model import Leg
from ..math import quaternion, signals
from ..math.arrays import TINY, UP, Floats, Mask, cross, dot, flat, length, unit
from ..motion.motion import Motion
from ..motion.rest_pose import RestPose, SkinPoints
from . import sole_shape
from .sole_shape import THICKNESS_CM, Shape
from .terrain import Terrain
from .tolerances import LOW_PERCENTILE, TOUCH_CM

HEEL, BALL, TOE = range(3)

STANDING_BAND_CM = 4.0  # a foot this near the lowest foot may be standing
PAW_BIAS_CM = 20.0  # a paw that stays higher than this is held up
HALF_WIDTH_CM = 2.5  # a foot pivots about any point of its width
PAW_CM = 8.0  # a paw rolls about any point this near its last joint, which is often the knuckle
DESCENT_ROUNDS = 4  # of coordinate descent; the axes are nearly orthogonal, so few suffice


@dataclass(frozen=True, eq=False)
class Sole:
    leg: Leg
    shape: Shape
    points: Floats  # (N, 3, 3) heel, ball and toe tip, smoothed
    heights: Floats  # (N, 3) of those points above the terrain
    velocities: Floats  # (N, 3, 3) against it
    spin: Floats  # (N, 3) the foot's angular velocity in rad/s
    is_over_mesh: Mask  # (N,)

    @property
    def is_skinned(self) -> bool:
        """Whether the sole comes from a mesh. Its heights are then the mesh's underside, plus THICKNESS_CM."""
        return self.shape.skin is not None

    @property
    def height(self) -> Floats:
        return self.heights.min(axis=1)

    @property
    def climb(self) -> Floats:
        """(N,) the vertical speed that all of the sole shares; zero while it rocks or rolls."""
        speeds = self.velocities[..., 2]
        return np.maximum(speeds.min(axis=1), 0) + np.minimum(speeds.max(axis=1), 0)

    def slip(self, ground_velocity: Floats) -> Floats:
        """(N, 3) velocity over the ground of the slowest touching point: zero for a roll or a pivot."""
        heights, velocities = self.heights, self.velocities - ground_velocity
        if self.shape.is_point:
            reach = [(flat(cross(self.spin, axis * PAW_CM)), -1, 1 if axis[2] == 0 else 0) for axis in np.eye(3)]
            return _least_in_box(flat(velocities[:, BALL]), reach)
        ceiling = heights.min(axis=1) + TOUCH_CM
        along = unit(self.points[:, BALL] - self.points[:, HEEL])
        sideways = cross(self.spin, unit(cross(along, UP))) * HALF_WIDTH_CM
        below = cross(self.spin, -UP) * THICKNESS_CM
        options = []
        for back, front in ((HEEL, BALL), (BALL, TOE)):
            rise = heights[:, front] - heights[:, back]
            crossing = np.clip((ceiling - heights[:, back]) / np.where(np.abs(rise) < TINY, TINY, rise), 0, 1)
            touching = np.where(rise > -TINY, 0, crossing), np.where(rise > -TINY, crossing, 1)
            axes = [(velocities[:, front] - velocities[:, back], *touching), (sideways, -1, 1), (below, 0, 1)]
            slowest = _least_in_box(flat(velocities[:, back]), [(flat(a), low, high) for a, low, high in axes])
            is_down = np.minimum(heights[:, back], heights[:, front]) <= ceiling
            options.append((slowest, np.where(is_down, length(slowest), np.inf)))
        return np.where((options[0][1] <= options[1][1])[:, None], options[0][0], options[1][0])


def _least_in_box(start: Floats, axes: list[tuple[Floats, Any, Any]]) -> Floats:
    """Returns the shortest of start + sum(amount * axis), with each (axis, low, high) bounding its amount."""
    amounts = [np.zeros(len(start)) for _ in axes]
    result, squares = start, [np.maximum(dot(axis, axis), TINY) for axis, _, _ in axes]
    for _ in range(DESCENT_ROUNDS):
        for at, (axis, low, high) in enumerate(axes):
            rest = result - amounts[at][:, None] * axis
            amounts[at] = np.minimum(np.maximum(-dot(rest, axis) / squares[at], low), high)
            result = rest + amounts[at][:, None] * axis
    return result


def find_soles(
    motion: Motion, terrain: Terrain, rest_pose: RestPose | None, skin_points: SkinPoints | None
) -> list[Sole]:
    legs, soles = motion.body.legs, []
    ends = [_lowest_joint(motion, leg) for leg in legs]
    for leg, end in zip(legs, ends, strict=True):
        rotations = motion.rotations[:, leg.foot]
        turned = np.cumsum(quaternion.rotate(rotations[:-1], quaternion.steps(rotations)), axis=0)
        spin = motion.velocity(np.concatenate([np.zeros((1, 3)), turned]))
        is_low = end < np.min(ends, axis=0) + STANDING_BAND_CM
        find = partial(sole_shape.find_shape, motion, leg, is_low, spin, rest_pose, skin_points)
        shape = motion.overall(("sole", leg.foot), partial(find, is_level=not terrain.surfaces))
        soles.append(_sole(motion, leg, shape, spin, terrain, skin_points))
    return [*soles[:2], *(_leveled(motion, soles, at, rest_pose) for at in range(2, len(soles)))]


def _leveled(motion: Motion, soles: list[Sole], at: int, rest_pose: RestPose | None) -> Sole:
    """Returns a further leg's sole at the level of the first pair, as a forepaw's last joint may stand higher."""
    sole, twins = soles[at], (soles[:2], soles[at // 2 * 2 :][:2])
    if rest_pose:
        first, own = (np.mean([each.shape.placed(rest_pose.pose)[0, BALL, 2] for each in pair]) for pair in twins)
    else:
        first, own = (np.percentile([each.height for each in pair], LOW_PERCENTILE, axis=1).mean() for pair in twins)
    bias = motion.overall(("paw bias", at), lambda: own - first)
    is_credible = not sole.is_skinned and abs(bias) < PAW_BIAS_CM
    return replace(sole, heights=sole.heights - bias) if is_credible else sole


def _lowest_joint(motion: Motion, leg: Leg) -> Floats:
    if not leg.has_ankle:
        return motion.place(leg.foot, motion.tips[leg.foot])[:, 2]
    return motion.positions[:, [leg.foot, leg.foot if leg.toe is None else leg.toe], 2].min(axis=1)


def _sole(
    motion: Motion, leg: Leg, shape: Shape, spin: Floats, terrain: Terrain, skin_points: SkinPoints | None
) -> Sole:
    points = motion.smooth(shape.placed(motion))
    if skin_points and shape.skin:
        known = [part for part, each in enumerate(shape.skin) if len(each)]
        lowest = motion.smooth(
            skin_points.lowest([shape.skin[part] for part in known], is_placed=bool(terrain.surfaces))
        )
        mixing = np.array(
            [
                np.interp([0, sole_shape.BALL_SHARE, 1], np.array([0, sole_shape.BALL_SHARE, 1])[known], row)
                for row in np.eye(len(known))
            ]
        )
        undersides = np.einsum("nkc,kp->npc", lowest, mixing)
    else:
        undersides = points - UP * THICKNESS_CM * bool(terrain.surfaces)
    ground = terrain.under(undersides)
    heights = undersides[..., 2] - ground.heights + THICKNESS_CM * bool(shape.skin or terrain.surfaces)
    if not shape.toe_is_known:  # it may bend where the skeleton cannot
        heights[:, TOE] = np.maximum(heights[:, TOE], heights[:, BALL])
    velocities = signals.derivative(points, motion.rate) - ground.velocities
    return Sole(leg, shape, points, heights, velocities, spin, ground.is_covered.any(axis=1))
