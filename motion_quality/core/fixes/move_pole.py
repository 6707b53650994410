"""Moves a pole along with its limb, so that the limb never passes it."""

from __future__ import annotations

from ..data.cures import PoleMove
from ..data.hit import Hit
from ..math import spans
from ..math.arrays import unit
from ..measures import swivels
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request


def _flip(subject: Subject, hit: Hit) -> swivels.Flip | None:
    flips = (flip for flip in subject.cached(swivels.find) if hit.bone in flip.limb.bones)
    return next((flip for flip in flips if spans.shared(flip.span, hit.span)), None)


def plan(subject: Subject, request: Request) -> Pose:
    if not (flip := _flip(subject, request.hit)):
        raise CannotFix("No limb passes its pole here")
    motion, pose = subject.motion, Pose(subject, flip.span)
    pose.cure = PoleMove(
        flip.pole,
        motion.to_clip_points(motion.positions[flip.span, flip.limb.root]),
        unit(motion.to_clip_points(swivels.line_of(motion, flip.limb)[flip.span])),
        flip.turns,
        pose.inside(motion.samples(swivels.LEAD_S)),
    )
    pose.exact.update(flip.limb.bones)
    pose.remark = f"moved the pole '{flip.pole.name}'"
    return pose


FIX = Fix(
    id="move_pole",
    label="Move Pole",
    does="Move the pole along with the limb, so that the knee or elbow stays on its side",
    method=(
        "Takes the pole round the limb to where the joint pointed before the flip, and keeps it clear of the limb's "
        "line. The hand or foot stays on its path, and no other control is keyed."
    ),
    checks=("pole_flip", "pop"),
    plan=plan,
    rank=lambda subject, _check, hit: -1 if not hit.faults and _flip(subject, hit) else None,
    takes_range=False,
    is_comparable=False,
)
