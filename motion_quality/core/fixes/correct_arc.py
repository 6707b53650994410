"""Puts a body in flight on the arc that gravity gives."""

from __future__ import annotations

import numpy as np

from ..contact.tolerances import TOUCH_CM
from ..data.hit import Hit
from ..math import spans
from ..measures.flights import jumps, true_arc
from ..measures.visibility import PLAYBACK_HZ
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request, need_ground

HIGHEST_CM = 150.0  # an arc that needs more is slow motion, and no jump that could be made


def plan(subject: Subject, request: Request) -> Pose:
    need_ground(subject)
    span = request.hit.span
    flights = [jump.span for jump in subject.cached(jumps) if spans.shared(jump.span, span)]
    pose = Pose(subject, _from_ground_to_ground(subject, flights[0]) if request.is_flagged else span)
    path = subject.motion.center[pose.window]
    arc = true_arc(subject.motion, path)
    if (most := float(np.abs(arc - path)[:, 2].max())) > HIGHEST_CM:
        raise CannotFix(f"The jump would have to be {most:.0f} cm higher; speed the clip up instead")
    pose.shift_body(arc - path)
    pose.exact.update([*subject.body.spine, *(leg.foot for leg in subject.body.legs)])
    pose.remark = "kept the take-off and the landing"
    return pose


def _from_ground_to_ground(subject: Subject, flight: slice) -> slice:
    """Returns the span from take-off to landing. The flight was found in smoothed motion, so it is too long."""
    window = spans.clipped(spans.widened(flight, 1), len(subject.motion))
    lowest = subject.motion.positions[window][:, subject.motion.solid_bones, 2].min(axis=1)
    before, after = (
        np.logical_and.accumulate(side[1:] < side[0] + TOUCH_CM / 4).sum() for side in (lowest, lowest[::-1])
    )
    return slice(window.start + int(before), window.stop - int(after)) if before + after < len(lowest) / 2 else window


def _landing_cm(subject: Subject, hit: Hit) -> float:
    """Returns how far a body falls in the last frame of a true jump of this length, which the landing has to stop."""
    return subject.motion.gravity * spans.size(hit.span) / subject.motion.rate / 2 / PLAYBACK_HZ


FIX = Fix(
    id="correct_arc",
    label="Correct Arc",
    does="Put the body on a true arc between take-off and landing",
    method=(
        "Moves the whole body so that its center of mass falls at g and flies straight. Take-off and landing keep "
        "their place and time, so a slow jump gets higher. No joint turns."
    ),
    checks=("ballistic",),
    plan=plan,
    due_cm=_landing_cm,
    adds_up=False,
)
