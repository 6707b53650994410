"""Holds a planted foot or hand where it is, or pins a limb to a prop."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..body.limbs import Limb
from ..config.ignores import ignored_samples
from ..math import quaternion, signals, spans
from ..math.arrays import Mask, length
from ..measures import joins
from ..posing import body_targets, contact_targets, limb_ik, solver, supports
from ..posing.pose import Pose
from ..posing.supports import Support
from ..posing.targets import Target
from ..subject import Subject
from .base import BLENDS_S, CannotFix, Fix, Request, blended

WANDER_CM_S = (15.0, 35.0)  # outside the finding, slower motion is held too; faster is a shuffle or the lift-off
MARGIN_S = 0.05  # a slide starts and ends this long outside its finding
SMOOTHING_S = 0.015  # Gaussian sigma of a pin's correction
STEP_CM = 2.0  # an unweighted foot that moves less only rocks
MISSED_CM = 0.3  # a limb that holds its end less well needs the body's help
BODY_CM = 0.3  # a smaller move of the body is not worth a word
MOST_BODY_CM = 15.0  # a body that is moved further was never performed so
MOST_MISSED_CM = 3.0  # further from its place, a hand or foot plainly does not hold it
MOST_LEFT_SHARE = 0.15  # of a long slide; a fix that leaves so little of it is still worth having
MOST_PINNED_CM = 8.0  # between two poses that must stay; pivoting on heel and ball covers no more unseen


@dataclass(frozen=True, eq=False)
class _Hold:
    support: Support
    slide: slice
    span: slice  # from where the limb is held, to its lift-off or its next small step
    steps: list[slice]  # the small steps within its contact


def plan(subject: Subject, request: Request, needs_body: bool = False) -> Pose:
    body, hit = subject.body, request.hit
    limbs = [limb for limb in body.limbs if set(hit.bones).intersection(limb.bones)]
    if not limbs:
        raise CannotFix("Select a bone of a leg or an arm")
    held = [] if request.prop else [support for support in supports.find(subject) if support.limb in limbs]
    held = [support for support in held if support.part == "foot" or (support.part == "hand" and request.is_flagged)]
    if held:
        pose = _locked(subject, request, [_hold(subject, request, support) for support in held], needs_body)
    else:
        pose = Pose(subject, blended(subject, hit.span, request.tuning.blend)[0])
    for limb in limbs:
        if limb not in [support.limb for support in held]:
            _pin(pose, limb, request)
    return pose


def _hold(subject: Subject, request: Request, support: Support) -> _Hold:
    slide = request.hit.span
    contact = spans.hull([slide, *(run for run in spans.runs(support.is_touching) if spans.shared(run, slide))])
    start = max(contact.start, slide.start - subject.motion.samples(request.tuning.blend / 2))
    steps = _small_steps(subject, support, contact)
    stop = min((step.start for step in steps if step.start >= slide.stop), default=contact.stop)
    return _Hold(support, slide, slice(start, stop), steps)


def _small_steps(subject: Subject, support: Support, within: slice) -> list[slice]:
    """Returns the spans in which the limb is unweighted and moved, without leaving the ground."""
    steps, is_touching = [], support.is_touching[within]
    for run in spans.runs(~support.is_bearing[within]):
        if run.start > 0 and run.stop < len(is_touching) and is_touching[run].all():
            slip = support.slip[spans.shifted(run, within.start)]
            moving = np.flatnonzero(length(slip) * subject.motion.rate > WANDER_CM_S[0])
            if len(moving) and length(np.cumsum(slip, axis=0)).max() > STEP_CM:
                steps.append(spans.shifted(slice(int(moving[0]) + 1, int(moving[-1]) + 1), within.start + run.start))
    return steps


def _locked(subject: Subject, request: Request, holds: list[_Hold], needs_body: bool) -> Pose:
    """Returns a pose that holds the limbs still.

    If they cannot do so alone, they may land elsewhere, and the body and the other limbs help.
    """
    motion, limbs = subject.motion, [hold.support.limb for hold in holds if hold.support.limb]
    held = spans.hull(hold.span for hold in holds)
    stop = held.stop + math.floor(request.tuning.blend * motion.rate)
    if not needs_body:
        pose, free = _around(subject, slice(held.start + bool(held.start), stop))
        alone = solver.Freedom(limbs=limbs, travel=solver.LOCKED, height=solver.LOCKED, free=free)
        problem = solver.Problem(pose, [target for hold in holds for target in _targets(pose, hold)], alone)
        if problem.pinned_slide() <= MOST_PINNED_CM:
            solution = problem.solved()
            if solution.slide < MISSED_CM and not solution.is_at_limit:
                return pose

    earliest = request.hit.span.start - math.floor(BLENDS_S[1] * motion.rate)
    pose, free = _around(subject, slice(max(earliest, 0), stop))
    every, pose.is_last_resort = supports.find(subject), True
    targets = [target for hold in holds for target in _targets(pose, hold)]
    for other in (support for support in every if support not in [hold.support for hold in holds]):
        targets += contact_targets.keeping(subject, other, pose.window)
    limbs, always = supports.limbs_of(every, pose.window), np.ones(len(motion), bool)
    if not subject.is_hand_keyed:
        targets += body_targets.steady(pose, limbs, [(motion, always)], ~always)
    problem = solver.Problem(
        pose, targets, solver.Freedom(limbs=limbs, travel=solver.RELUCTANT, height=solver.RELUCTANT, free=free)
    )
    if (pinned := problem.pinned_slide()) > MOST_PINNED_CM:
        raise CannotFix(
            f"The target is out of reach: a pose that must stay is {pinned:.0f} cm away, with no step between"
        )
    solution = problem.solved()
    moved = float(length(solution.shift).max())
    if moved > MOST_BODY_CM:
        raise CannotFix(f"The target is out of reach: the hips would have to move {moved:.0f} cm")
    if solution.slide > max(MOST_MISSED_CM, MOST_LEFT_SHARE * request.hit.value):
        raise CannotFix(f"The target is out of reach: {solution.slide:.0f} cm of slide would be left")
    if moved > BODY_CM:
        pose.remark = f"moved the hips by {moved:.1f} cm"
    return pose


def _around(subject: Subject, span: slice) -> tuple[Pose, Mask]:
    """Returns what `solver.around` does, with a pose that another action shares held as it is."""
    pose, free = solver.around(subject, span)
    shared = [join.sample for join in subject.cached(joins.find)]
    return pose, free & ~np.isin(np.arange(pose.window.start, pose.window.stop), shared)


def _targets(pose: Pose, hold: _Hold) -> list[Target]:
    subject, support, window = pose.subject, hold.support, pose.window
    rate, slip = subject.motion.rate, support.slip[window.start : window.stop - 1]
    at, margin = np.arange(window.start, window.stop - 1) + 0.5, MARGIN_S * rate
    flagged = 1 - signals.ease(np.maximum(hold.slide.start - at, at - hold.slide.stop + 1), margin / 2, 2 * margin)
    slow = 1 - signals.ease(length(subject.motion.smooth(slip)) * rate, *WANDER_CM_S)
    slow *= signals.ease(at, hold.span.start - 1, hold.slide.start)
    slow[ignored_samples(subject.clip, subject.settings, "foot_slide", support.bone)[window][:-1]] = 0
    shares = np.where((at > hold.span.start) & (at < hold.span.stop - 1), np.maximum(flagged, slow), 0)

    is_held = spans.to_mask([hold.span], window.stop)[window]
    is_down = support.is_touching[window] | is_held
    firmness = is_down.astype(float)
    # The foot returns to its own path in its next step, however small that is.
    firmness[spans.to_mask(hold.steps, window.stop)[window] & ~is_held] = 0
    errors, nothing = slip * shares[:, None], np.zeros(len(pose))
    offsets = -np.cumsum(np.pad(errors, ((1, 0), (0, 0))), axis=0) * is_held[:, None]
    return [
        *contact_targets.holding(subject, support, window, errors, shares, firmness),
        *contact_targets.placing(support, window, offsets, firmness),
        *contact_targets.standing(support, window, nothing, is_down.astype(float)),
        *contact_targets.above_ground(support, window, nothing),
    ]


def _pin(pose: Pose, limb: Limb, request: Request) -> None:
    """Holds the limb's end as it is on the range's first frame, relative to the prop if there is one."""
    motion, span = pose.subject.motion, request.hit.span
    position, rotation = limb_ik.end_of(pose, limb), pose.world(limb.end_bone)[1]
    origin, frame = np.zeros(position.shape), np.tile(quaternion.IDENTITY, (len(pose), 1))
    if request.prop:
        origin, frame = motion.from_clip_space(*(track[pose.window] for track in request.prop))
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
    if shortfall > MOST_MISSED_CM:
        raise CannotFix(f"The target is out of reach: '{name}' would stay {shortfall:.0f} cm short of it")


FIX = Fix(
    id="lock_foot",
    takes_prop=True,
    label="Lock Foot",
    does="Hold the planted point of the foot until it lifts off, or pin a hand",
    method=(
        "Cancels the travel of the point that the foot stands on: heel, then ball, then toe. The foot keeps its "
        "roll, and returns to its own path in its next step, even a small one. The leg follows with the least and "
        "smoothest change, and its knee keeps at least half of its last 16 degrees of bend. If the leg cannot "
        "reach, the foot lands further along its slide and the hips move, by 15 cm at most, while the other "
        "contacts stay. A selected hand keeps the place and rotation that it has on the first frame of the range, "
        "in the world or on a prop."
    ),
    checks=("foot_slide",),
    plan=plan,
    second_plan=partial(plan, needs_body=True),
    rank=lambda _subject, _check, hit: None if hit.bone is None else 1,
    needs_bones=True,
)
