"""Starts a loop at another of its frames, so that it is in step with its set."""

from __future__ import annotations

import numpy as np

from ..data.curves.model import Fault
from ..data.hit import Hit
from ..math import periodic, quaternion, spans
from ..measures import gait, gait_sets, joins, seam
from ..posing.pose import Pose
from ..subject import Subject
from .base import CannotFix, Fix, Request

STRAIGHT_DEG = 0.5  # a lap that turns by more cannot be started elsewhere by moving its keys


def rank(subject: Subject, _check: str, _hit: Hit) -> int | None:
    lap = subject.cached(seam.find)
    is_straight = np.degrees(quaternion.angle_between(lap.turn, quaternion.IDENTITY)) < STRAIGHT_DEG
    return 0 if is_straight and lap.is_closed else None  # an open seam would become a jump within the clip


def plan(subject: Subject, request: Request) -> Pose:
    clip, lag, steps = subject.clip, subject.cached(gait_sets.lag), subject.cached(gait.find)
    assert lag and steps
    count, period = len(clip.frames), steps.period
    if request.tuning.strength < 1:
        raise CannotFix("A phase is shifted whole, so it needs the full strength")
    if any(spans.size(clip.span(mark.frame_start, mark.frame_end)) < count for mark in clip.marks):
        raise CannotFix("The clip's marks would no longer fit its frames; remove them first")
    joined = (action for join in subject.cached(joins.find) for action in join.actions)
    if transition := next((action for action in joined if action not in lag.members), None):
        raise CannotFix(f"'{transition}' leads into or out of this loop's first pose, which would change")
    shift = round(lag.strides * period / steps.strides) % period
    pose, (laps, rows) = Pose(subject, slice(0, count)), np.divmod(np.arange(count) + shift, period)
    for bone in range(len(clip.skeleton.names)):
        position, rotation = pose.local(bone)
        travel = periodic.travel(position, period)
        pose.set_local(bone, position[rows] + np.outer(laps - shift / period, travel), rotation[rows])
    start, step = float(clip.frames[0]), clip.fps / clip.sample_rate
    pose.mends = (Fault("phase", None, "", start, start + period * step, shift * step),)
    pose.remark = f"it now starts on what was frame {clip.frames[shift]:g}, in step with '{lag.leader}'"
    return pose


FIX = Fix(
    id="shift_phase",
    label="Shift Phase",
    does="Start the loop on the frame at which it is in step with its set",
    method=(
        "Moves the keys of the loop's start to its end, by whole frames. No pose changes, and root motion starts where "
        "it did. A curve that has no key at the new start gets one."
    ),
    checks=("gait_phase",),
    plan=plan,
    rank=rank,
    is_local=False,
    is_comparable=False,
    takes_range=False,
)
