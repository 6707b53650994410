"""Brings joints back within their range."""

from __future__ import annotations

import numpy as np

from ..anatomy import hinges, trunk
from ..anatomy.hinges import Hinge
from ..anatomy.trunk import Section
from ..body.limbs import Limb
from ..math import quaternion, signals
from ..math.arrays import Floats
from ..posing import limb_ik, softening
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, blended

SOFT_DEG = 12.0  # a joint is slowed over this much before the end of its range
SMOOTHING_S = 0.04  # Gaussian sigma
HALVINGS = 10  # in search of the share of a bend that is in range; this leaves a tenth of a degree


def plan(subject: Subject, request: Request) -> Pose:
    hit = request.hit
    window, fade = blended(subject, hit.span, request.tuning.blend)
    pose = Pose(subject, window)
    joints = [hinge for hinge in subject.cached(hinges.find) if hinge.bone in hit.bones]
    sections = [section for section in subject.cached(trunk.find) if set(section.bones).intersection(hit.bones)]
    if not joints and not sections:
        raise CannotFix("Select a shin, a forearm, a finger, or a bone of the spine or neck")
    for section in sections:
        _ease_section(pose, section, fade)
    for hinge in joints:
        if hit.kind == "snap":
            softening.soften(pose, hinge.limb, fade)
        else:
            _ease_hinge(pose, hinge, fade)
    return pose


def _softened(values: Floats, most: float) -> Floats:
    """Leaves values alone until SOFT_DEG before the most, and from there lets them only approach it."""
    soft = min(np.radians(SOFT_DEG), most)
    over = np.maximum(np.abs(values) - (most - soft), 0)
    return values - np.sign(values) * (over - soft * np.tanh(over / soft))


def _ease_hinge(pose: Pose, hinge: Hinge, fade: Floats) -> None:
    """Bends the joint the right way by the same angle, which keeps the limb's reach."""
    bend, side = hinge.bend[pose.window], hinge.side[pose.window]
    new_side = _softened(side, np.radians(hinge.sideways_deg))
    new_bend = np.arccos(np.clip(np.cos(bend) * np.cos(side) / np.cos(new_side), -1, 1))
    new_bend = bend + pose.subject.motion.smooth(new_bend - bend, SMOOTHING_S / 2)
    if (bend < 0).any():
        new_bend = np.maximum(new_bend, 0)
    goal, kept = limb_ik.end_of(pose, hinge.limb), pose.world(hinge.limb.end_bone)[1]
    _set_angles(pose, hinge, bend + fade * (new_bend - bend), side + fade * (new_side - side))
    if hinge.kind != "finger":  # which has nowhere to reach
        _aim(pose, hinge.limb, goal, kept)


def _set_angles(pose: Pose, hinge: Hinge, bend: Floats, side: Floats) -> None:
    """Turns the joint by way of straight, so that the lower segment keeps its twist."""
    rows = pose.window
    upper = hinge.upper[rows]
    was = hinge.lower(hinge.bend[rows], hinge.side[rows], rows)
    now = hinge.lower(bend, side, rows)
    turn = quaternion.multiply(quaternion.between(upper, now), quaternion.between(was, upper))
    # The angles are those of the clip, and the fix may have turned the joint above this one since.
    above = hinge.limb.chain[hinge.limb.middle - 1]
    carried = quaternion.multiply(pose.world(above)[1], quaternion.inverse(pose.subject.motion.rotations[rows, above]))
    pose.turn(hinge.bone, quaternion.multiply(quaternion.multiply(carried, turn), quaternion.inverse(carried)))


def _aim(pose: Pose, limb: Limb, goal: Floats, rotation: Floats) -> None:
    """Points the limb at the goal, and gives its hand or foot this rotation."""
    root = pose.world(limb.root)[0]
    pose.turn(limb.root, quaternion.between(limb_ik.end_of(pose, limb) - root, goal - root))
    if limb.end < len(limb.chain):
        pose.set_world(limb.end_bone, limb_ik.end_of(pose, limb), rotation)
    pose.exact.add(limb.end_bone)


def _ease_section(pose: Pose, section: Section, fade: Floats) -> None:
    turns = np.stack([pose.local(bone)[1] for bone in section.bones], axis=1)
    over = np.maximum(section.excess(turns).max(axis=1) + SOFT_DEG, 0)
    wanted = SOFT_DEG * (np.tanh(over / SOFT_DEG) - 1)
    low, high = np.zeros(len(turns)), np.ones(len(turns))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        is_over = section.excess(quaternion.mixed(section.neutral, turns, middle[:, None, None])).max(axis=1) > wanted
        low, high = np.where(is_over, low, middle), np.where(is_over, middle, high)
    taken = signals.smooth(np.where(over > 0, 1 - high, 0), SMOOTHING_S / 2 * pose.subject.motion.rate) * fade
    for at, bone in enumerate(section.bones):
        pose.set_local(bone, pose.local(bone)[0], quaternion.mixed(turns[:, at], section.neutral[at], taken[:, None]))
    pose.exact.update(section.bones)


FIX = Fix(
    id="ease_joint",
    label="Ease Joint",
    does="Bring the joint back within its range",
    method=(
        "A hinge gets the same angle the right way, so its foot or hand stays where it is. A knee that snaps "
        "keeps some bend around that moment, for which the hips may come down, and a planted foot goes to its "
        "IK target. The bones of a spine or neck all go "
        "the same share of the way back to rest, slowing over the last 12 degrees."
    ),
    checks=("joint_limit",),
    plan=plan,
    needs_bones=True,
    adds_up=False,
)
