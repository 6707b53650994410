"""How far each part of the body but the feet is above the ground."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math import quaternion
from ..math.arrays import TINY, Floats, Ints, dot, length, stacked
from ..motion.motion import Motion
from ..motion.rest_pose import SkinPoints
from .soles import Sole
from .terrain import Terrain
from .tolerances import FAR_CM

TRUNK_FLESH_CM = 14.0  # from the spine or a hip joint to the seat or back that rests on the ground
LIMB_FLESH_CM = 7.0  # from a knee, elbow or wrist to the ground that it leans on
SKIN_GIVE_CM = 6.0  # flesh and cloth flatten by this much, and a mesh does not
WORN_CM = 30.0  # skin further from its bone is a weapon, a cape or a tail of hair
ABOVE_HIPS_CM = 30.0  # a higher point is not looked up on a ground mesh, unless the body lies
PALM_REACH = 1.8  # times wrist to knuckles: the fingers may be what stays


@dataclass(frozen=True, eq=False)
class Clearance:
    """Heights in cm of each solid bone outside the feet."""

    bones: list[int]
    gaps: Floats  # (N, bones) from the ground up to the flesh
    joint_gaps: Floats  # the same from the joints alone, with the usual flesh allowed for
    depths: Floats  # (N, bones) from the ground down to the joint, or to the skin less its give
    velocities: Floats  # (N, bones, 3) of the terrain under the bone

    def over(self, highest: Floats, lowest: Floats) -> Clearance:
        """Returns the same against a ground whose (N,) level is known to lie between these two."""
        gaps = self.gaps - highest[:, None]
        joint_gaps = gaps if self.joint_gaps is self.gaps else self.joint_gaps - highest[:, None]
        return Clearance(self.bones, gaps, joint_gaps, self.depths + lowest[:, None], self.velocities)


def find_clearance(motion: Motion, soles: list[Sole], terrain: Terrain, skin: SkinPoints | None) -> Clearance:
    """Measures from the terrain, or from height zero where there is none."""
    body, tree = motion.body, motion.body.tree
    feet = {leg.foot for leg in body.legs if leg.has_ankle}
    bones = [bone for bone in motion.solid_bones if not feet.intersection(tree.lineage(bone))]
    trunk = {*body.spine, *(leg.hip for leg in body.legs), *(arm.root for arm in body.arms)}

    def above_terrain(points: Floats) -> tuple[Floats, Floats]:
        if not terrain.surfaces:
            return points[..., 2].copy("F"), np.broadcast_to(0.0, points.shape)
        ceiling = motion.positions[:, [body.legs[0].hip], 2] + ABOVE_HIPS_CM
        is_near = (points[..., 2] < ceiling) | (not terrain.meshes)
        reading = terrain.under(np.where(is_near[..., None], points, np.nan))
        # Off the edge of a platform, the ground is where it is under the feet.
        heights = np.where(reading.is_covered, reading.heights, terrain_under(soles)[:, None])
        return points[..., 2] - heights, reading.velocities

    if terrain.surfaces:
        joints, velocities = above_terrain(motion.smooth(motion.positions[:, bones]))
    else:
        joints = stacked([motion.smooth(motion.positions[:, bone, 2]) for bone in bones])
        velocities = np.broadcast_to(0.0, (*joints.shape, 3))
    flesh = np.array([TRUNK_FLESH_CM if bone in trunk else LIMB_FLESH_CM for bone in bones])
    lowest = joints - flesh
    by_joints = lowest
    if skin and (groups := _own_skin(motion, skin, bones)):
        lowest = lowest.copy("F")
        heights, _ = above_terrain(motion.smooth(skin.lowest(list(groups.values()), is_placed=bool(terrain.surfaces))))
        at = [bones.index(bone) for bone in groups]
        lowest[:, at] = np.minimum(lowest[:, at], heights)
        joints[:] = FAR_CM  # only skin can be seen to sink
        joints[:, at] = heights + SKIN_GIVE_CM
    return Clearance(bones, lowest, by_joints, np.negative(joints, out=joints), velocities)


def clearance_of_skin(motion: Motion, terrain: Terrain, skin: SkinPoints) -> Clearance:
    """Returns the clearance of a body without feet. All of its skin is its sole, so none of it gives."""
    bones = [bone for bone in np.unique(skin.owners).tolist() if bone in motion.parents]
    groups: list[Ints] = [np.flatnonzero(skin.owners == bone) for bone in bones]
    points = motion.smooth(skin.lowest(groups, is_placed=bool(terrain.surfaces)))
    ground = terrain.under(points)
    gaps = points[..., 2] - ground.heights
    return Clearance(bones, gaps, gaps, -gaps, ground.velocities)


def terrain_under(soles: list[Sole]) -> Floats:
    """Returns the (N,) height of the lowest terrain under the feet."""
    return np.min([(sole.points[..., 2] - sole.heights).min(axis=1) for sole in soles], axis=0)


def _own_skin(motion: Motion, skin: SkinPoints, bones: list[int]) -> dict[int, np.ndarray]:
    """Returns each bone's skin points, without what the character wears. Those at the ankle are left to the sole."""
    tree, tips = motion.body.tree, {leg.foot for leg in motion.body.legs if not leg.has_ankle}
    reaches = np.array([max((tree.links[child] for child in each), default=0) for each in tree.children])
    is_near = length(skin.local[:, 0]) < reaches[skin.owners] * motion.body.scale + WORN_CM
    groups = {bone: np.flatnonzero(is_near & (skin.owners == bone)) for bone in bones if bone not in tips}
    return {bone: points for bone, points in groups.items() if len(points)}


def hand_gap(motion: Motion, clearance: Clearance, hand: int) -> Floats:
    """Returns the (N,) gap under the hand's lowest part, since a hand may stand on its fingers."""
    own = [at for at, bone in enumerate(clearance.bones) if hand in motion.body.tree.lineage(bone)]
    if not own:
        return np.full(len(motion), np.inf)
    tip = quaternion.rotate(motion.rotations[:, hand], motion.tips[hand])[:, 2] if len(own) == 1 else 0
    return np.minimum(clearance.gaps[:, own].min(axis=1), clearance.joint_gaps[:, own[0]] + tip)


def hand_velocity(motion: Motion, clearance: Clearance, hand: int, ground_velocity: Floats) -> Floats:
    """Returns the (N, 3) velocity of the slowest point from wrist to fingers, which is zero as the hand peels off."""
    knuckle = next(iter(motion.body.tree.main_chain(hand)[1:]), None)
    far = motion.place(hand, motion.tips[hand]) if knuckle is None else motion.positions[:, knuckle]
    under = clearance.velocities[:, clearance.bones.index(hand)] if hand in clearance.bones else 0
    wrist = motion.velocity(motion.positions[:, hand]) - under - ground_velocity
    onward = motion.velocity(far - motion.positions[:, hand])
    return wrist + onward * np.clip(-dot(wrist, onward) / np.maximum(dot(onward, onward), TINY), 0, PALM_REACH)[:, None]
