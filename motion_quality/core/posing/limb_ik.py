"""Puts hands and feet where a fix wants them."""

from __future__ import annotations

import numpy as np

from ..body.limbs import Limb
from ..math import quaternion, signals, two_bone
from ..math.arrays import TINY, Floats, dot, length, unit
from ..subject import Subject
from .pose import Pose

BEND_SMOOTHING_S = 0.025  # Gaussian sigma of the change of a knee's bend; it costs millimeters of reach
OWN_PLANE_SINES = (0.35, 0.7)  # of the bend: from straighter to more bent, the pose's plane replaces the usual one
STRAIGHT_SINE = 0.02  # a joint that never bends more shows no hinge
SHORTFALL_CM = 0.3  # a limb this near to its goal has reached it
PLANTED_EDGE_S = 0.05  # Gaussian sigma over which a contact takes hold
RIDING_RAD = 1e-4  # between two samples; a joint that turns less is only rounded


def end_of(pose: Pose, limb: Limb) -> Floats:
    """Returns the (n, 3) ankle or wrist, or the tip of a limb that has neither."""
    position, rotation = pose.world(limb.end_bone)
    if limb.end < len(limb.chain):
        return position
    return position + quaternion.rotate(rotation, pose.subject.motion.tips[limb.end_bone])


def reach(pose: Pose, limb: Limb, goal: Floats, rotation: Floats | None = None) -> Floats:
    """Moves the limb's end towards the goal. The hand or foot keeps its rotation, or takes the given one.

    Returns the (n,) shortfall.
    """
    position, own_rotation = pose.world(limb.end_bone)
    left = _reach_straight(pose, limb, goal) if limb.is_straight else _reach_bent(pose, limb, goal)
    if limb.end < len(limb.chain):
        position, _ = pose.world(limb.end_bone)
        pose.set_world(limb.end_bone, position, own_rotation if rotation is None else rotation)
    pose.exact.update(exact_bones(pose.subject, limb))
    return left


def exact_bones(subject: Subject, limb: Limb) -> tuple[int, ...]:
    """Returns the limb from its foot or hand on. A rig may bend a knee or a hock its own way."""
    last = next((leg.foot for leg in subject.body.legs if leg.limb == limb), limb.end_bone)
    return limb.chain[limb.chain.index(last) :]


def shortfall(pose: Pose, limb: Limb, goal: Floats) -> Floats:
    """Returns the (n,) cm by which the goal is out of the limb's reach."""
    return np.zeros(len(pose)) if limb.is_straight else _solved(pose, limb, goal).shortfall


def place(pose: Pose, limb: Limb, goal: Floats, rotation: Floats) -> None:
    """Puts the limb's end on the goal as a rig's IK does, so that a correction with a corner keeps it.

    A hand or foot that never turns on its limb follows no control, and does not take the rotation.
    """
    if limb.is_straight:
        _reach_straight(pose, limb, goal)
    else:
        root, middle = pose.world(limb.root)[0], pose.world(limb.chain[limb.middle])[0]
        solution = two_bone.solve(root, middle, end_of(pose, limb), hinge_of(pose, limb), goal)
        pose.turn(limb.chain[limb.middle], solution.bend)
        pose.turn(limb.root, solution.aim)
    if limb.end < len(limb.chain) and length(pose.subject.motion.own_steps[:, limb.end_bone]).max() > RIDING_RAD:
        pose.set_world(limb.end_bone, end_of(pose, limb), rotation)
    pose.exact.add(limb.end_bone)


def _reach_bent(pose: Pose, limb: Limb, goal: Floats) -> Floats:
    solution = _solved(pose, limb, goal)
    pose.turn(limb.chain[limb.middle], solution.bend)
    pose.turn(limb.root, solution.aim)
    return solution.shortfall


def _reach_straight(pose: Pose, limb: Limb, goal: Floats) -> Floats:
    """Points a leg without a knee at the goal, and slides it along its length for the rest."""
    root = pose.world(limb.root)[0]
    pose.turn(limb.root, quaternion.between(end_of(pose, limb) - root, goal - root))
    if limb.root not in pose.subject.clip.skeleton.unshiftable:
        pose.shift(limb.root, goal - end_of(pose, limb))
    return length(goal - end_of(pose, limb))


def swivel(pose: Pose, limb: Limb, angles: Floats) -> None:
    """Turns the limb by (n,) radians about the line from its root to its end, which keeps its rotation."""
    end, kept = pose.world(limb.end_bone)
    line = unit(end_of(pose, limb) - pose.world(limb.root)[0])
    pose.turn(limb.root, quaternion.from_rotation_vector(line * angles[:, None]))
    pose.set_world(limb.end_bone, end, kept)


def hinge_of(pose: Pose, limb: Limb) -> Floats:
    """Returns the (n, 3) axis about which the knee or elbow bends further."""
    (root, frame), (middle, _), end = pose.world(limb.root), pose.world(limb.chain[limb.middle]), end_of(pose, limb)
    usual = quaternion.rotate(frame, pose.subject.cached(_usual_hinge, limb))
    normal = np.cross(unit(middle - root), unit(end - middle))
    share = signals.ease(length(normal), *OWN_PLANE_SINES) * signals.ease(dot(unit(normal), usual), -0.5, 0)
    return usual + share[:, None] * (unit(normal) - usual)


def _solved(pose: Pose, limb: Limb, goal: Floats) -> two_bone.Solution:
    root, middle, end = pose.world(limb.root)[0], pose.world(limb.chain[limb.middle])[0], end_of(pose, limb)
    hinge = hinge_of(pose, limb)
    is_moved = signals.ease(length(goal - end), 0, SHORTFALL_CM)
    return two_bone.solve(root, middle, end, hinge, goal, BEND_SMOOTHING_S * pose.subject.motion.rate * is_moved.max())


def _usual_hinge(subject: Subject, limb: Limb) -> Floats:
    """Returns the limb's usual axis of bending, in the frame of its first bone."""
    motion = subject.motion
    root, middle = (motion.positions[:, bone] for bone in (limb.root, limb.chain[limb.middle]))
    end = end_of(Pose(subject, slice(0, len(motion))), limb)
    normals = np.cross(unit(middle - root), unit(end - middle))
    if length(normals).max() < STRAIGHT_SINE:
        # Knees point where the toes do.
        sole = next((sole for sole in subject.soles if sole.leg.limb == limb), None)
        ahead = sole.points[:, 1] - sole.points[:, 0] if sole else np.zeros(3)
        normals = np.cross(np.where(length(ahead)[..., None] > TINY, ahead, [0.3, -1.0, 0.1]), end - root)
    seen = quaternion.unrotate(motion.rotations[:, limb.root], normals)
    return unit((seen * length(seen)[:, None]).sum(axis=0))


def planted(pose: Pose, foot: int) -> Floats:
    """Returns an (n,) weight of 1 while the foot bears on the ground, easing to 0 around that."""
    motion = pose.subject.motion
    down = pose.subject.feet_down[pose.window, foot]
    edge = PLANTED_EDGE_S * motion.rate
    return signals.smooth(signals.moving_max(down.astype(float), round(2 * edge)), edge)


def reach_within(pose: Pose, limb: Limb, goal: Floats, inside: Floats) -> None:
    """Reaches by an (n,) weight, which keeps the smoothed bend from spreading past the ends of the fix."""
    before = {bone: pose.local(bone) for bone in limb.chain}
    reach(pose, limb, goal)
    for bone, (position, rotation) in before.items():
        pose.set_local(bone, position, quaternion.mixed(rotation, pose.local(bone)[1], inside[:, None]))
