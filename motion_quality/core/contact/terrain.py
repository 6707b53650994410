"""The shape and motion of the ground. Heights elsewhere are measured from it, so that all ground reads as flat."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body import up_and_scale
from ..data.clip import Clip
from ..data.scenery import Path, Surface
from ..math import quaternion
from ..math.arrays import Floats, Mask, dot, flat, length, unit
from ..motion.motion import Motion
from .tolerances import CLIMB_CM_S, STILL_CM_S

HEADROOM_CM = 35.0  # ground is looked for from this far above a point: over a stair, under a seat
BEARING_CM = (-30.0, 45.0)  # a joint that rests within this of a surface may be meant to be on it
USUAL_CM = {"foot": 4.0, "seat": 12.0}  # how far such a joint is above what bears it
RESTING_S = 0.1  # on a surface, for it to be ground
SEATED_CM = 25.0  # a hip joint further above a surface does not sit on it
SITTING_HIP_CM = 70.0  # nor does one that is further above the feet
INTRUDER_CM = 4.0  # a surface that fits this much worse than one below it is grass or clutter
MOST_SAMPLES_TRIED = 600  # spread over the clip, to tell ground from the rest of the scene
RIDING_TIME_SHARE = 0.6  # of the clip; a carrier that moves for less is not ridden, and the rig only drifts
RIDING_SLIP_SHARE = 0.25  # of its speed: how fast a rider's stiller foot moves on it


@dataclass(frozen=True, eq=False)
class Reading:
    heights: Floats  # (N, K) of the ground under each point; zero where there is none
    velocities: Floats  # (N, K, 3)
    is_covered: Mask  # (N, K)


@dataclass(frozen=True, eq=False)
class Terrain:
    clip: Clip
    motion: Motion
    surfaces: tuple[Surface, ...] = ()

    @property
    def meshes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for each in self.surfaces if not isinstance(each, _Deck)))

    @property
    def is_ridden(self) -> bool:
        return any(isinstance(each, _Deck) for each in self.surfaces)

    @cached_property
    def is_shaped(self) -> bool:
        """Whether the ground under the feet slopes or moves, so that the body cannot be put elsewhere on it."""
        reading = self.under(self.motion.positions[:, [leg.foot for leg in self.motion.body.legs]])
        return bool(np.ptp(reading.heights) > INTRUDER_CM or reading.velocities.any())

    def under(self, points: Floats, rows: slice = slice(None)) -> Reading:
        """Returns the terrain under (N, K, 3) points. Points that are NaN are not looked up."""
        heights, velocities = np.full(points.shape[:2], -np.inf), np.zeros(points.shape)
        for surface in self.surfaces:
            own = self.heights_of(surface, points, rows)
            is_top = own > heights
            heights[is_top], velocities[is_top] = own[is_top], self.velocities_of(surface, points, rows)[is_top]
        return Reading(np.where(np.isfinite(heights), heights, 0), velocities, np.isfinite(heights))

    def heights_of(self, surface: Surface, points: Floats, rows: slice) -> Floats:
        body, (places, _) = self.motion.body, self.motion.to_clip_space(points, quaternion.IDENTITY)
        rises = surface.rises(
            self.clip.frames[rows], places, up_and_scale.axis_vector(body.up), HEADROOM_CM / body.scale
        )
        return points[..., 2] + rises * body.scale

    def velocities_of(self, surface: Surface, points: Floats, rows: slice) -> Floats:
        places, _ = self.motion.to_clip_space(np.nan_to_num(points), quaternion.IDENTITY)
        per_frame = surface.path.velocities(self.clip.frames[rows], places)
        return self.motion.from_clip_space(per_frame, quaternion.IDENTITY)[0] * self.clip.fps


@dataclass(frozen=True, eq=False)
class _Deck:
    """An unseen floor that travels with the armature object, as in a vehicle."""

    path: Path
    name: str = ""

    def rises(self, frames: Floats, points: Floats, up: Floats, headroom: float) -> Floats:
        matrices = self.path.at(frames)
        normals = unit((matrices @ np.linalg.pinv(self.path.matrices[0]))[:, :3, :3] @ up)
        return dot(matrices[:, None, :3, 3] - points, normals[:, None])


def find_terrain(clip: Clip, motion: Motion) -> Terrain:
    level, scenery, legs = Terrain(clip, motion), clip.scenery, motion.body.legs
    if scenery and scenery.is_ground_chosen:
        return Terrain(clip, motion, scenery.surfaces)
    if scenery is None or not legs:
        return level
    rows = slice(None, None, len(motion) // MOST_SAMPLES_TRIED + 1)
    ends = [leg.foot if leg.toe is None else leg.toe for leg in legs]
    joints = [motion.positions[:, end] for end in (*ends, legs[0].hip)]
    joints[:-1] = [
        at if leg.has_ankle else motion.place(leg.foot, motion.tips[leg.foot])
        for at, leg in zip(joints, legs, strict=False)
    ]
    points = np.stack(joints, axis=1)
    points, velocities = points[rows], motion.velocity(points)[rows]
    if ground := _borne_by(level, scenery.surfaces, points, velocities, rows):
        return Terrain(clip, motion, ground)
    deck = _Deck(scenery.origin)
    carried = level.velocities_of(deck, points[:, :-1], rows)
    moving = length(carried[:, 0]) > STILL_CM_S
    if scenery.is_carried and moving.mean() > RIDING_TIME_SHARE:
        slips = length(flat(velocities[:, :-1] - carried)).min(axis=1) + np.abs(velocities[:, :-1] - carried)[
            ..., 2
        ].min(axis=1)
        if np.median(slips[moving] / length(carried[moving, 0])) < RIDING_SLIP_SHARE:
            return Terrain(clip, motion, (deck,))
    return level


def _borne_by(
    level: Terrain, among: tuple[Surface, ...], points: Floats, velocities: Floats, rows: slice
) -> tuple[Surface, ...]:
    """Returns the surfaces that the feet, or the seat in the last column, come to rest on."""
    gaps = np.array([points[..., 2] - level.heights_of(each, points, rows) for each in among]).reshape(
        -1, *points.shape[:2]
    )
    misfits = np.nan_to_num(
        np.abs(gaps - ([USUAL_CM["foot"]] * (points.shape[1] - 1) + [USUAL_CM["seat"]])), nan=np.inf
    )
    least = min(RESTING_S * level.motion.rate / (rows.step or 1), len(points))
    ground = []
    for surface, gap, misfit in zip(among, gaps, misfits, strict=True):
        resting = (gap > BEARING_CM[0]) & (gap < BEARING_CM[1])
        resting[:, -1] &= (
            (gap[:, -1] > 0) & (gap[:, -1] < SEATED_CM) & (np.ptp(points[..., 2], axis=1) < SITTING_HIP_CM)
        )
        if resting.any():
            resting &= np.abs((velocities - level.velocities_of(surface, points, rows))[..., 2]) < CLIMB_CM_S
        if resting.sum() >= least and np.median(misfit[resting] - misfits.min(axis=0)[resting]) < INTRUDER_CM:
            ground.append(surface)
    return tuple(ground)
