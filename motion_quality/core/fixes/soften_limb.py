"""Keeps a bend in a knee or an elbow that pops."""

from __future__ import annotations

from functools import partial

from ..measures import locks
from ..posing import softening
from ..posing.pose import Pose
from ..subject import Subject
from .base import Fix, Request, blended


def plan(subject: Subject, request: Request, lowers_hips: bool = True) -> Pose:
    window, fade = blended(subject, request.hit.span, request.tuning.blend)
    pose, limb = Pose(subject, window), locks.limb_of(subject, request.hit.bones[0])
    softening.soften(pose, limb, fade, lowers_hips)
    pose.is_last_resort = subject.body.tree.members[0] not in pose.edited
    return pose


FIX = Fix(
    id="soften_limb",
    label="Soften Limb",
    does="Keep a slight bend in the knee or elbow, by lowering the hips or bringing the hand or foot in",
    method=(
        "Keeps about 25 degrees of bend where the limb was straight, and eases into that. Over a planted foot the "
        "hips come down; any other foot or hand comes toward the body. The over-reached pose is the defect, so on "
        "hand-keyed curves its key moves."
    ),
    checks=("limb_pop",),
    plan=plan,
    second_plan=partial(plan, lowers_hips=False),
    adds_up=False,
    takes_range=False,
)
