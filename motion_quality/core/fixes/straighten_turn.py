"""Leads Euler angles along the direct turn between two keys."""

from __future__ import annotations

from ..data.cures import Straightening
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request


def plan(subject: Subject, request: Request) -> Pose:
    pose = Pose(subject, request.hit.span)
    pose.cure, pose.remark = Straightening(request.hit.faults[0]), "changed no keyed pose"
    pose.exact.update(bone for bone in subject.motion.parents if request.hit.bone in subject.motion.lineage(bone))
    return pose


FIX = Fix(
    id="straighten_turn",
    label="Straighten Turn",
    does="Lead the rotation along the direct turn between its two keys",
    method=(
        "Keeps both poses and the timing. Turns the keys' handles, or adds one or two breakdowns, so that the angles "
        "follow the direct turn. Where that turn crosses a gimbal lock, the later keys get their other solution first."
    ),
    checks=("gimbal_lock",),
    plan=plan,
    takes_range=False,
)
