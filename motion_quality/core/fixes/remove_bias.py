"""Takes a constant error out of a bone's rotation."""

from __future__ import annotations

from ..anatomy import pose_bias
from ..math import quaternion
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request


def plan(subject: Subject, request: Request) -> Pose:
    body, pose = subject.body, Pose(subject, slice(0, len(subject.motion)))
    bias = max(
        (bias for bias in subject.cached(pose_bias.find) if bias.bone == request.hit.bone),
        key=lambda bias: bias.degrees,
    )
    # A clavicle's turn would take the hand along, and a knee's the foot. An upper arm's is meant to.
    above = (
        limb
        for limb in body.limbs
        if bias.bone in body.tree.lineage(limb.end_bone)[1:] and bias.bone not in (*body.spine, limb.root)
    )
    ends = {limb: pose.world(limb.end_bone) for limb in above}
    position, rotation = pose.local(bias.bone)
    turned = quaternion.multiply(rotation, bias.turn) if bias.is_own else quaternion.multiply(bias.turn, rotation)
    pose.set_local(bias.bone, position, turned)
    pose.exact.add(bias.bone)
    for limb, (goal, kept) in ends.items():
        if limb in body.arms:
            pose.set_world(limb.root, pose.world(limb.root)[0], subject.motion.rotations[:, limb.root])
        limb_ik.reach(pose, limb, goal, kept)
    pose.remark = "turned the bone on every frame" + (", and kept the end of its limb" if ends else "")
    return pose


FIX = Fix(
    id="remove_bias",
    label="Remove Bias",
    does="Take the constant error out of the bone's rotation",
    method=(
        "Turns the bone by one rotation on every frame. Under a knee the foot stays where it is, and under a "
        "shoulder the hand. An arm that hangs in the trunk is raised by what the rest pose lacks to a T. The "
        "rest pose itself is not changed."
    ),
    checks=("rest_pose",),
    plan=plan,
    keeps_touches=False,
    rank=lambda _subject, _check, hit: 0 if hit.kind == "bias" else None,
    is_local=False,
    takes_range=False,
)
