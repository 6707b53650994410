"""Holds a planted foot where it is, or a hand on a prop."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..body.limbs import Limb
from ..config.ignores import ignored_samples
from ..contact.soles import BALL, HEEL, TOE
from ..math import quaternion, signals, spans
from ..math.arrays import UP, Floats, dot, flat, length
from ..posing import limb_ik
from ..posing.pose import Pose
from ..subject import Subject
from .base import BLENDS_S, CannotFix, Fix, Request, blended

TILT_CM = (0.5, 2.0)  # as heel or toe tip goes this far below the ball, it becomes the planted point
SWIVEL_CM_S = (12.0, 30.0)  # as a flat foot's heel moves this fast against its ball, it may pivot on either
WANDER_CM_S = (15.0, 35.0)  # outside the finding, slower motion is held too; faster is a shuffle or the lift-off
MARGIN_S = 0.05  # a slide starts and ends this long outside its finding
SMOOTHING_S = 0.015  # Gaussian sigma of the correction
LEAST_SWING_S = 0.15  # to let go in, even if the foot lands again sooner
ANCHORS = (0.0, 0.35, 0.7, 1.0)  # where along its slide the foot may be held
ANCHOR_COST_CM = 0.6  # of hips lowered: what it is worth to keep the place where the foot landed
STEEPEST = 1.0  # rise over run; more is the edge of a stair, and no slope to follow
MOST_HAND_SHORTFALL_CM = 3.0  # further from the prop, a hand plainly does not hold it


@dataclass(frozen=True)
class _Hold:
    foot: int
    contact: slice
    span: slice  # within the contact: from where the foot is held, to its lift-off
    offsets: Floats  # (N, 3) for the whole clip: zero before the span, and constant after it


def plan(subject: Subject, request: Request) -> Pose:
    body, hit = subject.body, request.hit
    chosen = set(hit.bones)
    feet = [foot for foot, leg in enumerate(body.legs) if chosen.intersection(leg.limb.bones)]
    arms = [arm for arm in body.arms if chosen.intersection(arm.bones)]
    if not feet and not arms:
        raise CannotFix("Select a bone of a leg or an arm")
    if request.is_flagged and arms:
        return _held_hand(subject, request, arms[0])
    pinned = [*arms, *(body.legs[foot].limb for foot in feet if request.prop)]
    holds = [] if request.prop else [_hold(subject, request, foot) for foot in feet]
    reached = spans.hull([hit.span, *(hold.span for hold in holds)])
    # The foot may have to land elsewhere, for which its swing gets all the time that a fix may take.
    earliest = hit.span.start - math.floor(BLENDS_S[1] * subject.motion.rate)
    late, fade_out = blended(subject, reached, request.tuning.blend)
    window = slice(max(earliest, 0), late.stop)
    at = np.arange(window.start, window.stop)
    fade = np.where(
        at < reached.start,
        signals.ease(at, earliest, reached.start),
        np.interp(at, range(late.start, late.stop), fade_out),
    )

    pose = Pose(subject, window)
    if holds:
        weights = {hold.foot: spans.to_mask([hold.contact], window.stop)[window].astype(float) for hold in holds}
        goals = {hold.foot: _goal(pose, request, hold, weights[hold.foot], earliest) for hold in holds}
        limb_ik.place_feet(pose, goals, weights, fade)
    for limb in pinned:
        _pin(pose, limb, request)
    return pose


def _hold(subject: Subject, request: Request, foot: int) -> _Hold:
    motion, span = subject.motion, request.hit.span
    touching = [each for each in _stays(subject, foot) if spans.shared(each, span)]
    contact = spans.hull([span, *touching])
    lead = motion.samples(request.tuning.blend / 2)
    held = slice(max(contact.start, span.start - lead), contact.stop)

    slip = planted_point_slip(subject, foot)
    at, margin = np.arange(len(motion)), MARGIN_S * motion.rate
    flagged = 1 - signals.ease(np.maximum(span.start - at, at - span.stop + 1), margin / 2, 2 * margin)
    slow = (1 - signals.ease(length(slip), *WANDER_CM_S)) * signals.ease(at, span.start - lead - 1, span.start)
    weight = np.maximum(
        flagged, slow * ~ignored_samples(subject.clip, subject.settings, "foot_slide", subject.body.legs[foot].foot)
    )
    steps = -slip * (weight * spans.to_mask([held], len(motion)))[:, None] / motion.rate
    offsets = np.cumsum(steps, axis=0) - steps / 2
    return _Hold(foot, contact, held, motion.smooth(offsets - offsets[0], SMOOTHING_S))


def _stays(subject: Subject, foot: int) -> list[slice]:
    return [each.span for each in subject.footfalls if each.limb == foot]


def planted_point_slip(subject: Subject, foot: int) -> Floats:
    """(N, 3) velocity over the ground of the point that the foot stands on: heel, then ball, then toe tip."""
    sole = subject.soles[foot]
    heights, velocities = sole.heights, flat(sole.velocities - subject.ground.velocity)
    ball = velocities[:, BALL]
    to_heel, to_toe = velocities[:, HEEL] - ball, velocities[:, TOE] - ball
    on_heel, on_toe = (signals.ease(heights[:, BALL] - heights[:, part], *TILT_CM) for part in (HEEL, TOE))
    is_flat = 1 - signals.ease(heights[:, HEEL] - heights[:, BALL], *TILT_CM)
    slowest = np.clip(-dot(ball, to_heel) / np.maximum(dot(to_heel, to_heel), SWIVEL_CM_S[0]), 0, 1)
    on_heel = np.maximum(on_heel, is_flat * slowest * signals.ease(length(to_heel), *SWIVEL_CM_S))
    return ball + on_heel[:, None] * to_heel + (on_toe * (1 - on_heel))[:, None] * to_toe


def _goal(pose: Pose, request: Request, hold: _Hold, weight: Floats, earliest: int) -> Floats:
    """(n, 3) for the ankle. The foot lands elsewhere only if that spares the hips."""
    subject, motion = pose.subject, pose.subject.motion
    others = [each for each in _stays(subject, hold.foot) if not spans.shared(each, hold.contact)]
    blend, least = motion.samples(request.tuning.blend), motion.samples(LEAST_SWING_S)
    landing = min((span.start for span in others if span.start >= hold.contact.stop), default=np.inf)
    leaving = max((span.stop for span in others if span.stop <= hold.contact.start), default=-np.inf)
    at, last, first = np.arange(pose.window.start, pose.window.stop), hold.contact.stop - 1, hold.contact.start
    let_go = 1 - signals.ease(at, last, last + min(blend, max(landing - last, least)))
    swing = min(blend, first - leaving, first - earliest)
    arrive = signals.ease(at, first - swing, first) if first else np.ones(len(at))

    ankle, offsets = limb_ik.end_of(pose, subject.body.legs[hold.foot].limb), hold.offsets[pose.window]
    anchors = ANCHORS if swing >= least or (first == 0 and earliest <= 0) else ANCHORS[:1]
    options = {a: ankle + (offsets - a * np.outer(arrive, hold.offsets[-1])) * let_go[:, None] for a in anchors}

    def cost(anchor: float) -> float:
        return (
            float(limb_ik.hips_drop(pose, {hold.foot: options[anchor]}, {hold.foot: weight}).max())
            + ANCHOR_COST_CM * anchor
        )

    goal = options[min(options, key=cost)]
    if subject.terrain.surfaces:
        # On a slope, the place where the foot is held is higher or lower than where it slid to.
        ball = subject.soles[hold.foot].points[pose.window, BALL]
        was, now = subject.terrain.under(np.stack([ball, ball + goal - ankle], axis=1), pose.window).heights.T
        rise = np.where(np.abs(now - was) < STEEPEST * length(goal - ankle), now - was, 0)
        goal = goal + motion.smooth(rise, SMOOTHING_S)[:, None] * UP
    return goal


def _held_hand(subject: Subject, request: Request, arm: Limb) -> Pose:
    """A hand that bears the body stays until it lifts."""
    span, motion = request.hit.span, subject.motion
    lean = max(
        (each for each in subject.leans if each.bone == arm.end_bone), key=lambda each: spans.shared(each.span, span)
    )
    window, fade = blended(subject, spans.hull([span, slice(span.start, lean.span.stop)]), request.tuning.blend)
    slip = np.zeros((len(motion), 3))
    slip[lean.span] = lean.loaded_slip
    slip[~spans.to_mask([span], len(motion))] = 0
    offsets = motion.smooth(-np.cumsum(slip, axis=0) / motion.rate + slip / motion.rate / 2, SMOOTHING_S)[window]
    pose = Pose(subject, window)
    limb_ik.reach(pose, arm, limb_ik.end_of(pose, arm) + offsets * fade[:, None])
    return pose


def _pin(pose: Pose, limb: Limb, request: Request) -> None:
    """The limb's end keeps the place and rotation that it has on the range's first frame, on the prop if any."""
    motion, span = pose.subject.motion, request.hit.span
    position, rotation = limb_ik.end_of(pose, limb), pose.world(limb.end_bone)[1]
    origin, frame = np.zeros(position.shape), np.tile(quaternion.IDENTITY, (len(pose), 1))
    if request.prop:
        origin, frame = motion.from_clip_space(*(each[pose.window] for each in request.prop))
    first, last = span.start - pose.window.start, span.stop - 1 - pose.window.start
    place = origin + quaternion.rotate(frame, quaternion.unrotate(frame[first], position[first] - origin[first]))
    grip = quaternion.multiply(frame, quaternion.multiply(quaternion.inverse(frame[first]), rotation[first]))
    turn = quaternion.to_rotation_vector(quaternion.multiply(grip, quaternion.inverse(rotation)))

    # Outside the range the correction runs out from its value and speed at the ends.
    at, blend = np.arange(len(pose)), motion.samples(request.tuning.blend)
    corrections = np.concatenate([place - position, turn], axis=1)[np.clip(at, first, last)]
    corrections *= 1 - signals.ease(at, last, last + blend)[:, None]
    corrections = motion.smooth(corrections, SMOOTHING_S)
    turned = quaternion.multiply(quaternion.from_rotation_vector(corrections[:, 3:]), rotation)
    shortfall = float(np.abs(limb_ik.reach(pose, limb, position + corrections[:, :3], turned))[first : last + 1].max())
    name = pose.subject.clip.skeleton.names[limb.end_bone]
    pose.remark = f"holds '{name}' within {shortfall:.1f} cm of its place"
    if shortfall > MOST_HAND_SHORTFALL_CM:
        raise CannotFix(f"The target is out of reach: '{name}' would stay {shortfall:.0f} cm short of it")


FIX = Fix(
    id="lock_foot",
    label="Lock Foot",
    does="Hold the planted point of the foot until it lifts off, or pin a hand",
    method=(
        "Cancels the travel of the point that the foot stands on: heel, then ball, then toe. The foot keeps its "
        "roll, and returns to its own path in the next swing. The leg follows by two-bone IK in the knee's own "
        "plane and keeps at least half of its last 16 degrees of bend. If the foot cannot reach, it lands "
        "further along its slide; failing that, the hips come down, by 8 cm at most. A selected hand keeps the "
        "place and rotation that it has on the first frame of the range, in the world or on a prop."
    ),
    checks=("foot_slide",),
    plan=plan,
    needs_bones=True,
)
