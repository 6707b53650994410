"""Puts a hand back on what it holds."""

from __future__ import annotations

import numpy as np

from ..math import quaternion, signals, spans
from ..math.arrays import Floats, length
from ..posing import touching
from ..posing.pose import Pose
from ..subject import Subject
from ..touch import anchors, grips
from ..touch.grips import Grip
from .base import CannotFix, Fix, Request, blended

LEAD_S = 1.0  # a hand that creeps off takes this long to show
SET_OUT_CM = 0.5  # a palm that is nearer to its place has not begun to slip
FIRM_RAD = np.radians(8)  # a hand that turns less on what it holds, while it is in place, is not meant to turn on it


def plan(subject: Subject, request: Request) -> Pose:
    hit, names = request.hit, subject.clip.skeleton.names
    arms = {arm.end_bone: arm for arm in subject.body.arms if set(arm.bones).intersection(hit.bones)}
    held = [
        grip
        for grip in grips.find(subject)
        if grip.hand in arms and spans.shared(grip.span, hit.span) and hit.other in (None, grip.anchor.name)
    ]
    if not held:
        raise CannotFix("No selected hand has a grip on these frames; add one under Grips")
    pinned = {grip: _span(subject, request, grip) for grip in held}
    pose, worst = Pose(subject, blended(subject, spans.hull(pinned.values()), request.tuning.blend)[0]), 0.0
    for grip, span in pinned.items():
        window, fade = blended(subject, span, request.tuning.blend)
        weights = np.zeros(len(pose))
        weights[spans.shifted(window, -pose.window.start)] = fade
        shifts, turns = (correction * weights[:, None] for correction in _corrections(pose, grip))
        left = touching.move_palm(pose, arms[grip.hand], shifts, turns)
        worst = max(worst, float(left[spans.shifted(span, -pose.window.start)].max()))
        if worst > touching.MOST_MISSED_CM:
            raise CannotFix(f"The grip is out of reach: '{names[grip.hand]}' would stay {worst:.0f} cm short of it")
    pose.remark = f"holds the grip within {worst:.1f} cm"
    return pose


def _span(subject: Subject, request: Request, grip: Grip) -> slice:
    """Returns the samples to pin. They start where the hand sets out, which is earlier than its finding."""
    is_pinned = spans.to_mask([request.hit.span], len(subject.motion))[grip.span]
    if request.is_flagged:
        near = spans.to_mask([spans.widened(request.hit.span, subject.motion.samples(LEAD_S))], len(subject.motion))
        is_pinned = is_pinned | (near[grip.span] & (grips.slips(subject, grip) > SET_OUT_CM))
    pinned = (spans.shifted(run, grip.span.start) for run in spans.runs(is_pinned))
    return spans.hull(run for run in pinned if spans.shared(run, request.hit.span))


def _corrections(pose: Pose, grip: Grip) -> tuple[Floats, Floats]:
    """Returns the (n, 3) shifts of the palm and turns of the hand.

    Beyond the grip they keep their value at its ends.
    """
    subject, shifts = pose.subject, grips.misses(pose.subject, grip)
    frame = grip.anchor.placed(anchors.world_of(subject.motion, grip.span), grip.span)[1]
    on_anchor = quaternion.multiply(quaternion.inverse(frame), subject.motion.rotations[grip.span, grip.hand])
    sound, turns = on_anchor[length(shifts) <= max(grips.IN_PLACE_CM / 2, length(shifts).min())], np.zeros(shifts.shape)
    usual = quaternion.usual(sound)
    if grip.anchor.kind == "prop" and np.median(quaternion.angle_between(sound, usual)) < FIRM_RAD:
        back = quaternion.to_rotation_vector(quaternion.multiply(usual, quaternion.inverse(on_anchor)))
        # A hand that is in its place may turn there as it likes.
        turns = quaternion.rotate(frame, back) * signals.ease(length(shifts), 0, grips.IN_PLACE_CM)[:, None]
    rows = np.clip(np.arange(pose.window.start, pose.window.stop) - grip.span.start, 0, len(shifts) - 1)
    return shifts[rows], turns[rows]


FIX = Fix(
    id="pin_grip",
    label="Pin Grip",
    does="Keep the hand at the place that it took on what it holds",
    method=(
        "Moves the palm back to its place on the prop, the other hand or the partner's hand, by IK of that arm alone. "
        "On a prop, a hand that has left its place also gets back the rotation that it had there. It refuses if the "
        "arm would stay more than 3 cm short."
    ),
    checks=("lost_grip",),
    plan=plan,
    adds_up=False,
    keeps_touches=False,
)
