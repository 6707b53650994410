"""Gives a clip a key for each channel that only other actions move."""

from __future__ import annotations

from ..data.curves.model import Fault
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request


def plan(subject: Subject, _request: Request) -> Pose:
    pose, (first, last) = Pose(subject, slice(0, len(subject.motion))), subject.clip.frames[[0, -1]].tolist()
    pose.mends = tuple(Fault("unkeyed", found.bone, found.channel, first, last, 1) for found in subject.clip.unkeyed)
    pose.remark = "each has one key now"
    return pose


FIX = Fix(
    id="key_channels",
    label="Key Channels",
    does="Give the clip one key for each channel that only other actions move",
    method=(
        "In a scene, a transform that another action may have left behind is keyed at rest, and any other value as it "
        "is. In glTF, the key has the value that the file gives the bone."
    ),
    checks=("unkeyed_channel",),
    plan=plan,
    is_local=False,
    is_comparable=False,  # the old pose was what another action left behind
    takes_range=False,
)
