"""Gives the character the source's poses and its travel, as yet without regard to what it touches."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..data.clip import Clip
from ..math import kinematics, quaternion, signals
from ..math.arrays import UP, Floats, dot, flat, length, unit
from ..motion.motion import Motion
from ..posing import supports
from ..posing.pose import Pose
from ..subject import Subject
from . import neutral
from .build import Build
from .neutral import Straight
from .pairing import Links

OWN_PLANE_SINES = (0.2, 0.5)  # of the bend: from straighter to more bent, a limb's plane shows its twist
PLANE_S = 0.08  # Gaussian sigma; a limb that passes through straight keeps its twist for about this long
BONE_PLANE = 0.15  # the weight of the twist that the upper bone has, against 1 for a plane that shows
RELAXED_RAD = np.radians(16)  # the curl of each joint of a finger that the source lacks
FAR_CM = 500.0  # a take that never comes this near its origin starts at the character instead


def heading(source: Build, target: Build) -> Floats:
    """Returns the (4,) turn after which the source's forward is the character's."""
    return quaternion.multiply(target.facing, quaternion.inverse(source.facing))


def posed(source: Build, target: Build, links: Links, still: Subject) -> Clip:
    """Returns the poses on `still`, which is the character at rest for as many samples as the source has."""
    as_person, pose = source.is_upright, Pose(still, slice(0, len(still.motion)))
    turns = quaternion.multiply(
        source.subject.motion.rotations, quaternion.inverse(neutral.rotations(source, as_person))
    )
    aims = {}
    for straight in neutral.straight_limbs(source) if as_person else ():
        aims[straight.limb.root] = _hinge(source.subject.motion, straight, turns)
    turns, rotations = quaternion.multiply(heading(source, target), turns), neutral.rotations(target, as_person)
    blocks = {limb.root for limb in target.subject.body.limbs if limb.is_straight}
    for bone in kinematics.parents_first(still.effective_parents):
        if link := links.get(bone):
            turn = quaternion.mixed(turns[:, link.source], turns[:, link.onward], np.array([link.share]))
            if bone in blocks and link.source in aims:
                turn = quaternion.multiply(heading(source, target), aims[link.source])
            pose.set_world(bone, pose.world(bone)[0], quaternion.multiply(turn, rotations[bone]))
    if as_person:
        _relax_fingers(pose, target, links, rotations)
    _travel(pose, source, target)
    return pose.as_clip()


def _hinge(motion: Motion, straight: Straight, turns: Floats) -> Floats:
    """Rewrites a limb's (N, B, 4) turns from the neutral pose, so that it bends as a hinge and its end has all twist.

    Returns the (N, 4) turn of a limb of one segment that points at its end.
    """
    limb, (root, middle, end) = straight.limb, neutral.joints_of(motion, straight.limb)
    upper, lower = unit((end if limb.is_straight else middle) - root), unit(end - middle)
    turn = turns[:, limb.root]
    turn = quaternion.multiply(quaternion.between(quaternion.rotate(turn, straight.axis), upper), turn)
    hinge, normal = quaternion.rotate(turn, straight.hinge), np.cross(upper, lower)
    shown = dot(unit(normal), hinge) + 1j * dot(np.cross(hinge, unit(normal)), upper)
    weights = signals.ease(length(normal), *OWN_PLANE_SINES)
    if motion.shows_twist:  # a joint that bends backwards is no limb that has turned around
        weights = weights * signals.ease(shown.real, -0.5, 0)
    plane = motion.smooth(np.stack([shown.real, shown.imag], axis=1) * weights[:, None], PLANE_S)
    twist = np.arctan2(plane[:, 1], plane[:, 0] + BONE_PLANE * (1 - motion.smooth(weights, PLANE_S)))
    turn = quaternion.multiply(quaternion.from_rotation_vector(upper * twist[:, None]), turn)
    turns[:, limb.chain[limb.middle]] = quaternion.multiply(quaternion.between(upper, lower), turn)
    turns[:, limb.root] = turn
    if not motion.shows_twist and limb in motion.body.arms and not motion.body.tree.children[limb.end_bone]:
        turns[:, limb.end_bone] = turns[:, limb.chain[limb.middle]]
    return quaternion.multiply(quaternion.between(upper, end - root), turn)


def _relax_fingers(pose: Pose, target: Build, links: Links, rotations: Floats) -> None:
    """A hand that stays as flat as it was modeled looks like a paddle."""
    for arm, fingers, side in zip(target.arms, target.fingers, (1, -1), strict=False):
        hand = quaternion.multiply(pose.world(arm.end_bone)[1], quaternion.inverse(rotations[arm.end_bone]))
        for finger in (finger for finger in fingers[1:] if links.keys().isdisjoint(finger)):
            for joint, bone in enumerate(finger, 1):
                curl = quaternion.from_rotation_vector(np.array([0, side * joint * RELAXED_RAD, 0]))
                turn = quaternion.multiply(hand, quaternion.multiply(curl, rotations[bone]))
                pose.set_world(bone, pose.world(bone)[0], turn)


def _travel(pose: Pose, source: Build, target: Build) -> None:
    """Both bodies are measured in lengths of their legs, so one path serves both."""
    first, second = source.subject, pose.subject
    turn, start, home = heading(source, target), _origin(first), _origin(second)
    path = first.motion.positions[:, _hips(source)].mean(axis=1) - start
    away = flat(path[0]) if length(flat(path)).min() > FAR_CM else 0
    root = supports.traveling_root(first)
    if root in first.body.tree.carriers and second.body.tree.carriers:  # root motion stays root motion
        carrier, travel = second.body.tree.carriers[-1], flat(first.motion.positions[:, root] - start - away)
        pose.shift(carrier, quaternion.rotate(turn, travel))
    hips = np.mean([pose.world(bone)[0] for bone in _hips(target)], axis=0)
    pose.shift_body(quaternion.rotate(turn, path - away) + home - hips)


def _hips(build: Build) -> list[int]:
    return [leg.hip for leg in build.legs] or list(build.subject.body.spine)


def _origin(subject: Subject) -> Floats:
    """Returns where the armature object is as the clip starts."""
    scenery = subject.clip.scenery
    return subject.motion.from_clip_points(scenery.origin.matrices[0, :3, 3]) if scenery else 0 * UP


def at_rest(target: Subject, frames: Floats, floor: float) -> Subject:
    """Returns the character in its first pose on all these frames, alone on a floor at this height."""
    clip, rows = target.clip, np.zeros(len(frames), int)
    clip = replace(clip, frames=frames, positions=clip.positions[rows], rotations=clip.rotations[rows], faults=())
    return Subject(clip, replace(target.settings, floor=floor, footing=None), target.fitted)
