"""The rest of the body against the ground: how far each part is from it, and when hands, knees, seat or back bear."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..math import quaternion, spans
from ..math.arrays import TINY, Floats, Mask, dot, flat, length
from ..motion.motion import Motion
from ..motion.rest_pose import SkinPoints
from .ground import Ground
from .terrain import Terrain

TRUNK_FLESH_CM = 14.0  # from the spine or a hip joint to the seat or back that rests on the ground
LIMB_FLESH_CM = 7.0  # from a knee, elbow or wrist to the ground that it leans on
FINGER_THINNER_CM = 4.0  # than a wrist
SKIN_GIVE_CM = 6.0  # flesh and cloth flatten by this much, and a mesh does not
WORN_CM = 30.0  # skin further from its bone is a weapon, a cape or a tail of hair
ABOVE_HIPS_CM = 30.0  # a higher point is not looked up on a ground mesh, unless the body lies
TOUCH_CM = 3.0  # a part this near the ground, flesh allowed for, may bear on it
CLIMB_CM_S = 25.0  # if it rises or falls more slowly
SHORTEST_S = 0.1  # a hand in a cartwheel stays twice as long
GAP_S = 0.07  # a shorter break is noise
PALM_REACH = 1.8  # times wrist to knuckles: the fingers may be what stays
# A body whose center is further than this from every ankle and knee on the ground leans on its hands.
FOOT_SUPPORT_CM, KNEE_SUPPORT_CM = 22.0, 15.0


@dataclass(frozen=True, eq=False)
class Clearance:
    """Of every solid bone outside the feet."""

    bones: list[int]
    gaps: Floats  # (N, bones) from the highest level that a foot stands on up to the flesh
    joint_gaps: Floats  # the same from the joints alone
    depths: Floats  # (N, bones) from the lowest such level down to the joint, or to the skin less its give
    velocities: Floats  # (N, bones, 3) of the ground under it


@dataclass(frozen=True)
class Lean:
    part: Literal["hand", "knee", "trunk"]
    limb: int  # index into the arms or the legs
    bone: int
    span: slice


def find_clearance(motion: Motion, ground: Ground, terrain: Terrain, skin_points: SkinPoints | None) -> Clearance:
    body, tree = motion.body, motion.body.tree
    feet = {leg.foot for leg in body.legs if leg.has_ankle}
    bones = [bone for bone in motion.solid_bones if not feet.intersection(tree.lineage(bone))]
    trunk = {*body.spine, *(leg.limb.root for leg in body.legs), *(arm.root for arm in body.arms)}

    def above_terrain(points: Floats) -> tuple[Floats, Floats]:
        if not terrain.surfaces:
            return points[..., 2].copy("F"), np.broadcast_to(ground.velocity, points.shape)
        ceiling = motion.positions[:, [body.legs[0].limb.root], 2] + ABOVE_HIPS_CM
        is_near = (points[..., 2] < ceiling) | (not terrain.meshes)
        reading = terrain.under(np.where(is_near[..., None], points, np.nan))
        # Off the edge of a platform, the ground is where it is under the feet.
        heights = np.where(reading.is_covered, reading.heights, ground.terrain[:, None])
        return points[..., 2] - heights, reading.velocities + ground.velocity

    joints, velocities = above_terrain(motion.smooth(motion.positions[:, bones]))
    lowest = joints - [TRUNK_FLESH_CM if bone in trunk else LIMB_FLESH_CM for bone in bones]
    by_joints = lowest.copy("F")
    if skin_points and (groups := _worn(motion, skin_points, bones)):
        skin, _ = above_terrain(
            motion.smooth(skin_points.lowest(list(groups.values()), is_placed=bool(terrain.surfaces)))
        )
        at = [bones.index(bone) for bone in groups]
        lowest[:, at], joints[:, at] = np.minimum(lowest[:, at], skin), np.minimum(joints[:, at], skin + SKIN_GIVE_CM)
    highest, deepest = (
        level[:, None] - ground.floor.thickness for level in (ground.under.max(axis=1), ground.lowest.min(axis=1))
    )
    return Clearance(bones, lowest - highest, by_joints - highest, deepest - joints, velocities)


def _worn(motion: Motion, skin_points: SkinPoints, bones: list[int]) -> dict[int, np.ndarray]:
    """By bone, the points of the body itself. Those at the ankle are left to the sole."""
    tree, tips = motion.body.tree, {leg.foot for leg in motion.body.legs if not leg.has_ankle}
    reaches = (
        np.array([max((tree.links[child] for child in each), default=0) for each in tree.children]) * motion.body.scale
    )
    is_near = length(skin_points.local[:, 0]) < reaches[skin_points.owners] + WORN_CM
    groups = {bone: np.flatnonzero(is_near & (skin_points.owners == bone)) for bone in bones if bone not in tips}
    return {bone: points for bone, points in groups.items() if len(points)}


def find_leans(motion: Motion, clearance: Clearance) -> list[Lean]:
    body, never = motion.body, slice(0, 0)
    parts = [Lean("hand", at, arm.end_bone, never) for at, arm in enumerate(body.arms)]
    parts += [Lean("knee", at, leg.limb.chain[leg.limb.middle], never) for at, leg in enumerate(body.legs)]
    chest = body.tree.fork(body.arms[0].root, body.arms[-1].root) if body.arms else body.spine[0]
    parts += [Lean("trunk", 0, bone, never) for bone in dict.fromkeys((body.spine[0], chest))]
    hips = [clearance.bones.index(leg.limb.root) for leg in body.legs[:2]]
    leans = []
    for lean in (each for each in parts if each.bone in clearance.bones):
        column = clearance.bones.index(lean.bone)
        # The skin of a shin or a thigh reaches to its other end, so those are judged by their joints.
        gap = (clearance.joint_gaps if lean.part == "knee" else clearance.gaps)[:, column]
        if lean.part == "hand":
            gap = hand_gap(motion, clearance, lean.bone)
        if lean.bone == body.spine[0]:
            gap = np.minimum(gap, clearance.joint_gaps[:, hips].min(axis=1))
        climb = motion.velocity(motion.positions[:, lean.bone, 2]) - clearance.velocities[:, column, 2]
        down = spans.close_gaps((gap < TOUCH_CM) & (np.abs(climb) < CLIMB_CM_S), motion.samples(GAP_S))
        leans += [replace(lean, span=run) for run in spans.long_runs(down, motion.samples(SHORTEST_S, 2))]
    return leans


def hand_gap(motion: Motion, clearance: Clearance, hand: int) -> Floats:
    """(N,) of its lowest part: a hand may stand on its fingers."""
    own = [at for at, bone in enumerate(clearance.bones) if hand in motion.body.tree.lineage(bone)]
    if not own:
        return np.full(len(motion), np.inf)
    tip = quaternion.rotate(motion.rotations[:, hand], motion.tips[hand])[:, 2] * (len(own) == 1)
    return np.minimum(clearance.gaps[:, own].min(axis=1), clearance.joint_gaps[:, own[0]] + tip + FINGER_THINNER_CM)


def hand_slip(motion: Motion, clearance: Clearance, hand: int) -> Floats:
    """(N, 3) over the ground, of the slowest point from wrist to knuckles: zero as the hand peels off."""
    knuckle = next(iter(motion.body.tree.main_chain(hand)[1:]), None)
    far = motion.place(hand, motion.tips[hand]) if knuckle is None else motion.positions[:, knuckle]
    under = clearance.velocities[:, clearance.bones.index(hand)]
    wrist, onward = (
        flat(motion.velocity(motion.positions[:, hand]) - under),
        flat(motion.velocity(far - motion.positions[:, hand])),
    )
    return wrist + onward * np.clip(-dot(wrist, onward) / np.maximum(dot(onward, onward), TINY), 0, PALM_REACH)[:, None]


def needs_hands(motion: Motion, leans: list[Lean], feet_down: Mask) -> Mask:
    """(N,) where the body would fall without them. A hand that picks something up bears nothing."""
    others = [(leg.foot, feet_down[:, at], FOOT_SUPPORT_CM) for at, leg in enumerate(motion.body.legs)]
    others += [
        (lean.bone, spans.to_mask([lean.span], len(motion)), KNEE_SUPPORT_CM) for lean in leans if lean.part == "knee"
    ]
    away = [
        np.where(down, length(flat(motion.positions[:, bone] - motion.center)) - reach, np.inf)
        for bone, down, reach in others
    ]
    return (np.min(away, axis=0) > 0) & ~on_trunk(leans, len(motion))


def on_trunk(leans: list[Lean], count: int) -> Mask:
    return spans.to_mask((lean.span for lean in leans if lean.part == "trunk"), count)
