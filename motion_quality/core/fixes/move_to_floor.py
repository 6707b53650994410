"""Puts a whole clip on its ground."""

from __future__ import annotations

import numpy as np

from ..math.arrays import UP
from ..measures.height import floor_offset
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, need_ground


def plan(subject: Subject, _request: Request) -> Pose:
    body = subject.body
    need_ground(subject)
    pose, (height, _) = Pose(subject, slice(0, len(subject.motion))), floor_offset(subject)
    pose.shift_body(np.tile(-height * UP, (len(pose), 1)))
    pose.exact.update([*body.spine, *(leg.foot for leg in body.legs)])
    pose.remark = f"{'lowered' if height > 0 else 'raised'} the whole clip"
    return pose


FIX = Fix(
    id="move_to_floor",
    label="Move to Floor",
    does="Raise or lower the whole clip onto its ground",
    method="Moves the body by one distance on every frame. No joint turns, and the armature object stays.",
    checks=("floor_offset",),
    plan=plan,
    is_local=False,
)
