"""Turns a request into goals. In a loop, a fix goes on across the seam."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..checks import CHECKS, foot_slide
from ..fixes.base import CannotFix, Fix, Request
from ..math import signals, spans
from ..math.arrays import Floats, Ints, Mask, length
from ..measures import joins
from ..motion.blocking import held_steps, moving_bones
from ..motion.cycle import Cycle
from ..posing import sparing, touching
from ..posing.pose import Goals, Pose
from ..subject import Subject
from ..touch.keeping import Intent
from . import verify

UNROLLED_S = 1.0  # on each side; a lock and its blend reach no further past the seam
SPARING_S = 0.1  # over which a fix fades out before frames that it leaves alone
LEAST_KEPT_SHARE = 0.5  # of a fix's frames; one that does harm on more is wrong
MOST_FADED_SHARE = 0.25  # of a short clip, over which a fix fades out toward a shared pose
ROUNDING = 1e-6  # cm or radians; a bone that changes by less was only carried along
SPARED_REMARK = "left out the frames where it would do harm"


def goals_for(subject: Subject, fix: Fix, request: Request) -> Goals:
    """Returns the poses that the fix wants. Raises CannotFix."""
    return goals_of(pose_for(subject, fix, request), fix)


def pose_for(subject: Subject, fix: Fix, request: Request) -> Pose:
    """Returns the fix's plan at the requested strength. Raises CannotFix."""
    if not request.is_flagged and not fix.takes_range:
        raise CannotFix(f"{fix.label} works on a finding, and not on a range")
    if subject.clip.has_more_laps and fix.checks[0] == foot_slide.CHECK.id:
        raise CannotFix(
            "Only some laps of this carried cycle were checked, and fixing those would make the others jump"
        )
    request = replace(request, limit=CHECKS[fix.checks[0]].limit_for(subject))
    pose = fix.plan(subject, request)
    if pose.cure:
        pose.strength, pose.is_exact = min(request.tuning.strength, 1), request.tuning.is_exact
        return pose
    at_end = pose.window.start == 0 or pose.window.stop == len(subject.motion)
    if fix.is_local and at_end and request.prop is None and not pose.mends and (cycle := subject.cycle):
        pose = _looped(subject, fix, request, cycle)
    if not pose.mends and (intent := intent_of(subject, fix, request)):
        touching.keep_touches(pose, subject, intent)
    if fix.is_local and not pose.mends and request.hit.kind != "stray":
        _meet_ends(pose, request.ends)
        hold_joins(pose, request.tuning.blend, request.ends)
    pose.is_per_lap &= CHECKS[fix.checks[0]].group == "Contact"  # any other fault is the cycle's own, on every lap
    if fix.is_comparable:
        scale(pose, request.tuning.strength)
    return pose


def intent_of(subject: Subject, fix: Fix, request: Request) -> Intent | None:
    """Returns which touches the fix has to keep, or None if it sets them itself, as a pin does."""
    check, hit = CHECKS[fix.checks[0]], request.hit
    if not fix.keeps_touches or hit.faults or (check.group == "Contact" and not request.is_flagged):
        return None
    leads = [] if check.reads_own_motion else [a.end_bone for a in subject.body.arms if set(a.bones) & set(hit.bones)]
    # A chosen range is bridged or replaced because the user holds it for wrong, unless it is only smoothed.
    is_replaced = not request.is_flagged and check.reads_own_motion and not fix.can_skip
    unsound = verify.defects_of(subject, fix, hit).unsound | spans.to_mask(
        [hit.span] * is_replaced, len(subject.motion)
    )
    if "seam" in check.traits:
        return Intent(np.zeros(len(unsound), bool), closes_loop=True)
    return Intent(unsound, keeps_claps=not is_replaced, smooths=check.reads_own_motion, leads=leads)


def hold_joins(pose: Pose, fade_s: float, but: Collection[int] = ()) -> None:
    """Fades the pose's changes out toward each end of the clip that another action shares, if they reach that end."""
    subject, window = pose.subject, pose.window
    changes = pose.changes(1)
    ends = [join.sample for join in subject.cached(joins.find) if window.start <= join.sample < window.stop]
    ends = [end for end in ends if end not in but]
    moved = [
        end for end in ends if any(np.abs(change[end - window.start]).max() > ROUNDING for change in changes.values())
    ]
    if moved:
        seconds = min(fade_s, MOST_FADED_SHARE * len(subject.motion) / subject.motion.rate)
        weight = sparing.away_from(subject, [slice(end, end + 1) for end in moved], seconds)[window, None]
        pose.apply({bone: change * weight for bone, change in changes.items()})


def _meet_ends(pose: Pose, ends: Mapping[int, Mapping[int, Floats]]) -> None:
    """Gives the pose these changes at the clip's ends. What that adds fades out across it, but not in a loop."""
    for end, wanted in ends.items():
        row, changes, none = end - pose.window.start, pose.changes(1), np.zeros((len(pose), 6))
        away = np.zeros(len(pose)) if pose.subject.cycle else np.abs(np.arange(len(pose)) - row)
        weight = 1 - signals.ease(away, 0, max(len(pose) - 1, 1))[:, None]
        for bone in {*changes, *wanted}:
            change = changes.get(bone, none)
            changes[bone] = change + weight * (wanted.get(bone, 0) - change[row])
        pose.apply(changes)


def scale(pose: Pose, strength: float) -> None:
    """Leaves this share of the pose's changes, and keeps stepped blocking stepped."""
    if strength < 1 or pose.subject.blocking[pose.window].any():
        rows, is_whole = _held_rows(pose.subject, pose.window)
        pose.apply(
            {bone: np.where(is_whole[:, None], change[rows], 0) for bone, change in pose.changes(strength).items()}
        )


def goals_of(pose: Pose, fix: Fix) -> Goals:
    if goals := pose.goals():
        return goals
    raise CannotFix(f"{fix.label} finds nothing to change here")


def spared(pose: Pose, places: list[slice]) -> Goals | None:
    """Takes the pose's changes back at these samples. Returns None if that would leave too little of them."""
    at, reach = np.arange(pose.window.start, pose.window.stop), pose.subject.motion.samples(SPARING_S, 3)
    apart = np.min([np.maximum(place.start - at, at - place.stop + 1) for place in places], axis=0)
    weight = signals.ease(apart, reach / 3, reach * 4 / 3)
    if pose.mends or weight.mean() < LEAST_KEPT_SHARE:
        return None
    pose.apply({bone: change * weight[:, None] for bone, change in pose.changes(1).items()})
    if SPARED_REMARK not in pose.remark:
        pose.remark = "; ".join(filter(None, [pose.remark, SPARED_REMARK]))
    return pose.goals()


def _held_rows(subject: Subject, window: slice) -> tuple[Ints, Mask]:
    """Returns the row whose change each sample takes, and whether it may change at all.

    In stepped blocking, a pose takes the change of its middle sample for as long as it is held. One that is held
    beyond the window stays as it is, or it would need a new key.
    """
    count = len(subject.motion)
    rows, is_whole = np.arange(count), np.ones(count, bool)
    if subject.blocking[window].any():
        for run in spans.runs(held_steps(moving_bones(subject.local_motion)) & subject.blocking[1:]):
            if window.start <= run.start and run.stop < window.stop:
                rows[run.start : run.stop + 1] = (run.start + run.stop) // 2
            else:
                is_whole[run.start : run.stop + 1] = False
    return rows[window] - window.start, is_whole[window]


def _looped(subject: Subject, fix: Fix, request: Request, cycle: Cycle) -> Pose:
    longer, offset = subject.cached(Subject.unrolled, cycle, UNROLLED_S)
    hit = replace(request.hit, span=spans.shifted(request.hit.span, offset))
    planned = fix.plan(longer, replace(request, hit=hit))
    pose = Pose(subject, slice(0, len(subject.motion)))
    pose.exact, pose.loose, pose.remark = planned.exact, planned.loose, planned.remark
    pose.is_last_resort = planned.is_last_resort
    # A change that runs to the end of the unrolled clip, as the lock of a foot that never lifts does, has no fade.
    is_endless = planned.window.stop == len(longer.motion)
    start, period = planned.window.start, cycle.period
    changes = {
        bone: _folded(change, start, period, is_endless) if fix.adds_up else _largest(change, start, period)
        for bone, change in planned.changes(1).items()
    }
    pose.apply({bone: change[np.arange(len(pose)) % cycle.period] for bone, change in changes.items()})
    return pose


def _folded(change: Floats, start: int, period: int, is_endless: bool) -> Floats:
    """Adds up the changes that all laps make to each sample of one lap."""
    if is_endless and len(change) > period:
        change = change[:period] - np.outer(np.arange(period) / period, change[period] - change[0])
    folded = np.zeros((period, change.shape[1]))
    np.add.at(folded, (start + np.arange(len(change))) % period, change)
    return folded


def _largest(change: Floats, start: int, period: int) -> Floats:
    """Takes the largest change that any lap makes to each sample of one lap."""
    result, rising = np.zeros((period, change.shape[1])), np.argsort(length(change), kind="stable")
    result[(start + rising) % period] = change[rising]
    return result
