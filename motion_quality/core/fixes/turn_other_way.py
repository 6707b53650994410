"""Sends a rotation the other way round between two keys."""

from __future__ import annotations

from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request


def plan(subject: Subject, request: Request) -> Pose:
    pose = Pose(subject, request.hit.span)
    pose.mends, pose.remark = request.hit.faults, "changed no keyed pose"
    pose.exact.update(request.hit.bones)
    return pose


FIX = Fix(
    id="turn_other_way",
    label="Turn Other Way",
    does="Send the rotation the other way round between the two keys",
    method=(
        "Writes the second key, and all after it, as the turn the other way round reaches it: with the other sign, or "
        "with other Euler angles. Every key keeps its rotation, and none is added."
    ),
    checks=("rotation_flip",),
    plan=plan,
    rank=lambda _subject, _check, _hit: None,
    sole_kind="wrong_way",
    takes_range=False,
    is_comparable=False,
)
