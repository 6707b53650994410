"""Writes each key's rotation the way that lies nearest to the key before."""

from __future__ import annotations

from ..data.curves.model import FLIPS
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, mending


def plan(subject: Subject, request: Request) -> Pose:
    pose = mending(subject, request, FLIPS)
    pose.remark = "changed no keyed pose"
    return pose


FIX = Fix(
    id="unroll",
    label="Unroll",
    does="Take the flips out of the bone's rotation curves",
    method=(
        "Changes the sign of a quaternion, or adds full turns to Euler angles or takes their other solution, from "
        "each flip of the bone on. Every key keeps its rotation, and its handles go with it."
    ),
    checks=("rotation_flip",),
    plan=plan,
    takes_range=False,
    takes_notes=True,
)
