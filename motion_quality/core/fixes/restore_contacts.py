"""Gives a clip back the contacts that its reference has."""

from __future__ import annotations

import numpy as np

from ..math import quaternion, signals, spans
from ..math.arrays import Floats, length
from ..posing import limb_ik, planting, touching
from ..posing.pose import Pose
from ..subject import Subject
from ..touch import anchors, losses
from ..touch.losses import Loss
from .base import CannotFix, Fix, Request, blended


def plan(subject: Subject, request: Request) -> Pose:
    hit = request.hit
    window, fade = blended(subject, hit.span, request.tuning.blend)
    chosen = [e for e in losses.find(subject, window) if e.limb.end_bone in hit.bones and e.expected.kind == hit.kind]
    if not (lost := [loss for loss in chosen if spans.shared(loss.span, hit.span)]):
        raise CannotFix("The reference has no contact here; compare the clip with it first")
    pose, limb, count = Pose(subject, window), lost[0].limb, len(subject.motion)
    # The blend must not loosen the contacts before and after this one.
    at = np.arange(window.start, window.stop)
    is_other = spans.to_mask((loss.span for loss in chosen if loss not in lost), count)[window]
    shifts, turns = (_spread(at, lost, name, is_other) * fade[:, None] for name in ("shifts", "turns"))
    if hit.kind == "planted":
        left = _plant(pose, lost[0], shifts, turns, fade)
    else:
        anchor = anchors.named(subject, limb.end_bone, hit.other, hit.other_bone) if hit.kind == "hand" else None
        other = next((arm for arm in subject.body.arms if anchor and arm.end_bone == anchor.carrier), None)
        left = touching.move_palm(pose, limb, shifts / 2 if other else shifts)
        left = left + touching.move_palm(pose, other, -shifts / 2) if other else left
    if (worst := float(left[fade == 1].max())) > touching.MOST_MISSED_CM:
        raise CannotFix(f"The contact is out of reach: the limb would stay {worst:.0f} cm short of it")
    return pose


def _spread(at: np.ndarray, lost: list[Loss], name: str, is_other: np.ndarray) -> Floats:
    """Returns (n, 3) corrections that keep their last value beyond the losses, and ease to zero at other contacts."""
    known = np.concatenate([np.arange(loss.span.start, loss.span.stop) for loss in lost])
    parts = [np.zeros(loss.shifts.shape) if getattr(loss, name) is None else getattr(loss, name) for loss in lost]
    values = signals.interpolated(at, known, np.concatenate(parts))
    if not is_other.any():
        return values
    here, there = (np.abs(at[:, None] - samples).min(axis=1) for samples in (known[[0, -1]], at[is_other]))
    here = np.where((at >= known[0]) & (at <= known[-1]), 0, here)
    return values * (1 - signals.ease(here / np.maximum(here + there, 1), 0, 1, is_gentle=True))[:, None]


def _plant(pose: Pose, loss: Loss, shifts: Floats, turns: Floats, fade: Floats) -> Floats:
    """Turns the foot or hand about the planted joint, and moves that. Returns the (n,) cm that it misses by."""
    limb, legs = loss.limb, [leg.limb for leg in pose.subject.body.legs]
    joint, (end, rotation) = pose.world(loss.bone)[0], pose.world(limb.end_bone)
    turn = quaternion.from_rotation_vector(turns)
    goal = joint + shifts + quaternion.rotate(turn, limb_ik.end_of(pose, limb) - joint)
    if limb.end < len(limb.chain):
        pose.set_world(limb.end_bone, end, quaternion.multiply(turn, rotation))
    if limb in legs:
        planting.place_feet(pose, {legs.index(limb): goal}, {legs.index(limb): fade}, fade)
    for _ in range(touching.ROUNDS - (limb in legs)):
        limb_ik.reach(pose, limb, goal)
    return length(goal - limb_ik.end_of(pose, limb))


FIX = Fix(
    id="restore_contacts",
    label="Restore Contacts",
    does="Take the lost contact or touch from the reference",
    method=(
        "A planted toe or hand gets the path and the turning that it has in the reference, at the place where it "
        "stands now; the hips come down if the leg cannot reach. Two hands each go half of the way that puts them as "
        "they are in the reference, and a hand on a prop or on the body goes all of it. Limbs follow by IK."
    ),
    checks=("lost_contact",),
    plan=plan,
    adds_up=False,
    takes_range=False,
    keeps_touches=False,
)
