"""Takes a calibration pose off an end of the clip."""

from __future__ import annotations

import numpy as np

from ..math import spans
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request

COASTING_S = 0.05  # the motion runs out in about this time


def plan(subject: Subject, request: Request) -> Pose:
    span, count = request.hit.span, spans.size(request.hit.span)
    pose = Pose(subject, spans.clipped(spans.widened(span, 2), len(subject.motion)))
    outwards = slice(None, None, -1 if span.start == 0 else 1)
    kept = np.exp(-1 / (COASTING_S * subject.motion.rate))
    for bone in subject.local_motion.bones:
        path = pose.path(bone)[outwards].copy()
        path[2:] = path[1] + np.outer(np.cumsum(kept ** np.arange(count)), path[1] - path[0])
        pose.set_path(bone, path[outwards])
    return pose


FIX = Fix(
    id="remove_frame",
    label="Remove Frame",
    does="Replace the calibration pose with the motion next to it",
    method="Lets the motion beside those frames run out across them. The clip keeps its length, and so its timing.",
    checks=("rest_pose",),
    plan=plan,
    rank=lambda _subject, _check, hit: 0 if hit.kind == "stray" else None,
    takes_range=False,
)
