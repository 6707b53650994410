"""Brings joints back within their range."""

from __future__ import annotations

import numpy as np

from ..anatomy import hinges, trunk
from ..anatomy.hinges import Hinge
from ..anatomy.trunk import Section
from ..math import quaternion, signals
from ..math.arrays import Floats, dot, length, unit
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, blended

SOFT_DEG = 12.0  # a joint is slowed over this much before the end of its range
SMOOTHING_S = 0.04  # Gaussian sigma
SNAP_SMOOTHING_S = 0.06  # of a snapping knee's bend
HALVINGS = 10  # in search of the share of a bend that is in range; this leaves a tenth of a degree


def plan(subject: Subject, request: Request) -> Pose:
    hit = request.hit
    window, fade = blended(subject, hit.span, request.tuning.blend)
    pose = Pose(subject, window)
    own = [each for each in subject.cached(hinges.find) if each.bone in hit.bones]
    sections = [each for each in subject.cached(trunk.find) if set(each.bones).intersection(hit.bones)]
    if not own and not sections:
        raise CannotFix("Select a shin, a forearm, or a bone of the spine or neck")
    for section in sections:
        _ease_section(pose, section, fade)
    for hinge in own:
        _ease_hinge(pose, hinge, fade, hit.kind == "snap")
    return pose


def _softened(values: Floats, most: float) -> Floats:
    """As they are up to SOFT_DEG before the most, which they then only near."""
    soft = min(np.radians(SOFT_DEG), most)
    over = np.maximum(np.abs(values) - (most - soft), 0)
    return values - np.sign(values) * (over - soft * np.tanh(over / soft))


def _ease_hinge(pose: Pose, hinge: Hinge, fade: Floats, is_snap: bool) -> None:
    motion, limb, rows = pose.subject.motion, hinge.limb, pose.window
    bend, side = hinge.bend[rows], hinge.side[rows]
    if is_snap:
        new_side, new_bend = side, np.maximum(motion.smooth(bend, SNAP_SMOOTHING_S), bend)
        new_bend = motion.smooth(new_bend, SMOOTHING_S / 2)
    else:
        # The same angle between the segments keeps the limb's reach.
        new_side = _softened(side, np.radians((hinges.KNEE_DEG if hinge.is_knee else hinges.ELBOW_DEG)[1]))
        new_bend = np.arccos(np.clip(np.cos(bend) * np.cos(side) / np.cos(new_side), -1, 1))
        new_bend = bend + motion.smooth(new_bend - bend, SMOOTHING_S / 2)
        new_bend = np.maximum(new_bend, 0) if (bend < 0).any() else new_bend
    goal, kept = pose.world(limb.end_bone)
    lower = hinge.lower(bend + fade * (new_bend - bend), side + fade * (new_side - side), rows)
    # Through straight, so that the lower segment keeps its twist.
    upper = hinge.upper[rows]
    turn = quaternion.multiply(
        quaternion.between(upper, lower), quaternion.between(hinge.lower(bend, side, rows), upper)
    )
    pose.turn(hinge.bone, turn)
    root = pose.world(limb.root)[0]
    reach = length(limb_ik.end_of(pose, limb) - root)
    if is_snap:
        _lower_hips(pose, hinge, goal, reach)
    root = pose.world(limb.root)[0]
    pose.turn(limb.root, quaternion.between(limb_ik.end_of(pose, limb) - root, goal - root))
    pose.set_world(limb.end_bone, limb_ik.end_of(pose, limb), kept)
    pose.exact.add(limb.end_bone)


def _lower_hips(pose: Pose, hinge: Hinge, goal: Floats, reach: Floats) -> None:
    """A planted foot needs them lower once its knee no longer locks."""
    legs = [leg.limb for leg in pose.subject.body.legs]
    line = pose.world(hinge.limb.root)[0] - goal
    short = np.maximum(length(line) - reach, 0) * limb_ik.planted(pose, legs.index(hinge.limb))
    drop = short / np.maximum(dot(unit(line), np.array([0, 0, 1.0])), limb_ik.LEAST_STEEPNESS)
    if drop.max() > limb_ik.SHORTFALL_CM:
        others = {limb: limb_ik.end_of(pose, limb) for limb in legs if limb != hinge.limb}
        pose.shift_body(np.outer(pose.subject.motion.smooth(drop, SMOOTHING_S), [0, 0, -1]))
        pose.remark = f"lowered the hips by {drop.max():.1f} cm"
        for limb, ankle in others.items():
            limb_ik.reach(pose, limb, ankle)


def _ease_section(pose: Pose, section: Section, fade: Floats) -> None:
    own = np.stack([pose.local(bone)[1] for bone in section.bones], axis=1)
    over = np.maximum(section.excess(own).max(axis=1) + SOFT_DEG, 0)
    wanted = SOFT_DEG * (np.tanh(over / SOFT_DEG) - 1)
    low, high = np.zeros(len(own)), np.ones(len(own))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        is_over = section.excess(quaternion.mixed(section.neutral, own, middle[:, None, None])).max(axis=1) > wanted
        low, high = np.where(is_over, low, middle), np.where(is_over, middle, high)
    taken = signals.smooth(np.where(over > 0, 1 - high, 0), SMOOTHING_S / 2 * pose.subject.motion.rate) * fade
    for at, bone in enumerate(section.bones):
        pose.set_local(bone, pose.local(bone)[0], quaternion.mixed(own[:, at], section.neutral[at], taken[:, None]))
    pose.exact.update(section.bones)


FIX = Fix(
    id="ease_joint",
    label="Ease Joint",
    does="Bring the joint back within its range",
    method=(
        "A knee or elbow gets the same angle the right way, so the foot or hand stays where it is. A knee that snaps "
        "keeps some bend around that moment, for which the hips may come down. The bones of a spine or neck all go "
        "the same share of the way back to rest, slowing over the last 12 degrees."
    ),
    checks=("joint_limit",),
    plan=plan,
    needs_bones=True,
    adds_up=False,
    takes_notes=True,
)
