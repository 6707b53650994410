"""Replaces invalid keys."""

from __future__ import annotations

from ..data.curves.model import INVALID
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, mending


def plan(subject: Subject, request: Request) -> Pose:
    pose = mending(subject, request, INVALID)
    pose.remark = "changed no valid key"
    return pose


FIX = Fix(
    id="interpolate_across",
    label="Interpolate Across",
    does="Replace invalid keys with the motion that leads from before them to after",
    method=(
        "Bridges every invalid key of the bone's channel, with least jerk in baked curves and straight in others. "
        "At the clip's ends the nearest valid key holds, and a curve that has none gets its rest value. Curves "
        "for bones that do not exist are left, since they may only need renaming."
    ),
    checks=("invalid_value",),
    plan=plan,
    rank=lambda _subject, _check, hit: 0 if hit.faults else None,
    takes_range=False,
)
