"""Makes a path carry a cycle as fast as its feet do."""

from __future__ import annotations

import numpy as np

from ..data.hit import Hit
from ..measures import route
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request

SPARE_CM = 3.0  # a path that ends this much too soon still stops within the last frame


def rank(subject: Subject, _check: str, hit: Hit) -> int | None:
    """Ranks the fix after Match Stride if the path would end before the clip does."""
    scenery = subject.clip.scenery
    if hit.kind != "stride" or not scenery or not scenery.pacing or not subject.cached(route.find):
        return None
    return 0 if _wanted(subject)[-1] < scenery.pacing.room * subject.body.scale + SPARE_CM else 2


def _wanted(subject: Subject) -> np.ndarray:
    """Returns the (N,) cm that the cycle's feet would have carried the body."""
    found = subject.cached(route.find)
    assert found
    return np.arange(len(subject.motion)) * found.stride_speed / subject.motion.rate


def plan(subject: Subject, request: Request) -> Pose:
    scenery, found = subject.clip.scenery, subject.cached(route.find)
    if not found or not scenery or not scenery.pacing:
        raise CannotFix("The armature plays no cycle in place on a path whose timing can be changed")
    now = np.cumsum(np.pad(found.speeds, (1, 0))) / subject.motion.rate
    travel = now + (_wanted(subject) - now) * min(request.tuning.strength, 1)
    pose, meters = Pose(subject, slice(0, len(now))), subject.body.unit / subject.body.scale
    pose.travel, room = travel / subject.body.scale, scenery.pacing.room * subject.body.scale
    further = (travel[-1] - now[-1]) * meters
    pose.remark = f"timed the path to {found.stride_speed * meters:.2f} m/s"
    if round(further, 2):
        pose.remark += f", which moves the end position {abs(further):.2f} m {'on' if further > 0 else 'back'}"
    if travel[-1] > room + SPARE_CM:
        pose.remark += f"; the path now runs out at frame {subject.clip.frames[np.argmax(travel > room)]:g}"
    return pose


FIX = Fix(
    id="match_path",
    label="Match Path",
    does="Time the path so that it runs as fast as the cycle's feet. This moves the end position",
    method=(
        "Keeps the start, and moves along the path at the even speed that the planted feet imply. It changes the keys "
        "of the path's Evaluation Time. If a modifier or a driver sets that, if other objects follow the path too, or "
        "with Fixed Position, it keys the constraint's offset instead. No bone moves."
    ),
    checks=("foot_slide",),
    plan=plan,
    rank=rank,
    is_local=False,
    takes_range=False,
)
