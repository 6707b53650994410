"""Makes NLA strips go on from each other."""

from __future__ import annotations

from ..config.ignores import ignored_samples
from ..data.hit import Hit
from ..math import spans
from ..measures import strip_joins
from ..posing.pose import Joining, Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request


def rank(_subject: Subject, _check: str, hit: Hit) -> int | None:
    return 0 if hit.kind == "strip" else None


def plan(subject: Subject, request: Request) -> Pose:
    """Chooses the joins. The scene works out the poses, since that takes each strip's own motion."""
    every, hips = subject.cached(strip_joins.find), subject.body.tree.members[0]
    asked = [join for join in every if spans.shared(join.span, request.hit.span)]
    takes_cuts = not all(strip_joins.is_meant_to_join(subject, join) for join in asked)
    is_ignored = ignored_samples(subject.clip, subject.settings, FIX.checks[0], hips)
    joins = tuple(
        join
        for join in every
        if (takes_cuts or strip_joins.is_meant_to_join(subject, join)) and not is_ignored[join.span].all()
    )
    if not joins:
        raise CannotFix("No strips meet here")
    pose = Pose(subject, slice(0, len(subject.motion)))
    pose.joining = Joining(subject, joins, min(request.tuning.strength, 1))
    pose.remark = f"carried the motion on through {len(joins)} {'join' if len(joins) == 1 else 'joins'}"
    return pose


FIX = Fix(
    id="join_strips",
    label="Join Strips",
    does="Let each strip go on from where the last one ends, on the same foot. The strips and their actions are kept",
    method=(
        "Shifts an incoming gait in its cycle until its feet match, and plays both at one cadence through the blend. "
        "Before a clip that is no cycle, the outgoing gait changes its pace by up to 20 % instead. Each lap and each "
        "strip then starts where the one before has got to, turn and climb included, and the feet are planted "
        "through the blends. The result is a new action, or a layer over the strips."
    ),
    checks=("pop", "foot_slide"),
    plan=plan,
    rank=rank,
    is_comparable=False,
    sole_kind="strip",
    is_local=False,
    is_whole=True,
    keeps_touches=False,
    takes_range=False,
)
