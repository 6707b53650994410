"""The one rule that every fix must pass: it reduces its defect, and makes nothing else worse."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..analysis import matching
from ..analysis.run import Analysis
from ..body.up_and_scale import REFERENCE_LEG_CM
from ..checks import CHECKS
from ..checks.base import Check
from ..data.hit import DOUBTFUL, Hit
from ..data.report import with_unit
from ..fixes.base import Fix, Request
from ..math import quaternion, spans
from ..math.arrays import Mask, length
from ..posing.pose import Goals
from ..subject import Subject
from .harm import Harm, acceleration
from .harm.model import Change, Defects

BETTER_SHARE = 0.75  # of a defect, by size and length: what a fix may leave and still be worth its change
CAUSED_SHARE = 0.5  # of a new finding's value, that the pose must have changed by for the fix to be its cause
# Accelerations and footing say nothing about the shape of a pose, so these checks' own values are its measures.
POSE_CHECKS = ("self_penetration", "joint_limit", "twist", "bone_stretch", "loop_seam")


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fix that was applied to the draft, and what the plain measures say of it."""

    fix: Fix
    check: Check
    request: Request
    goals: Goals
    changed: Mask  # the samples; more than the goals' span where an action repeats
    mended: Defects
    harms: list[Harm]  # the worst first
    moved_bone: int
    moved_cm: float

    @property
    def echoes(self) -> bool:
        """Whether the changed keys also play elsewhere."""
        return bool(np.delete(self.changed, self.goals.span).any())

    def overlaps(self, other: Attempt) -> bool:
        """Whether both move one bone at one time."""
        return bool((self.changed & other.changed).any()) and not set(self.goals.bones).isdisjoint(other.goals.bones)


@dataclass(frozen=True)
class Verdict:
    before: float  # the check's value
    after: float | None  # None for a fix that was taken back before it was analyzed
    is_better: bool
    harm: str | None  # completes "It would"

    @property
    def is_good(self) -> bool:
        return self.is_better and self.harm is None


def rejected(attempt: Attempt, before: Analysis) -> Verdict:
    """The verdict on an attempt with harms, which takes no analysis."""
    return Verdict(attempt.request.hit.value, None, False, attempt.harms[0].described(before.subject))


def judge(attempt: Attempt, before: Analysis, after: Analysis) -> Verdict:
    check, hit = attempt.check, attempt.request.hit
    was, left = _findings(attempt, before), _findings(attempt, after)
    share = 1 - (1 - BETTER_SHARE) * min(attempt.request.tuning.strength, 1)
    return Verdict(
        before=hit.value if attempt.request.is_flagged else check.measure(before.subject, hit),
        after=max(each.value for each in left) if left else check.measure(after.subject, hit),
        is_better=_badness(left, hit.span) <= share * _badness(was, hit.span) and not after.has_crashed(check),
        harm=attempt.harms[0].described(before.subject) if attempt.harms else _spoiled_pose(attempt, before, after),
    )


def defects_of(subject: Subject, fix: Fix, hit: Hit, echoes: Mask | bool = False) -> Defects:
    """What the finding says is wrong with the old poses. `echoes` (N,) is where the same keys play again."""
    within, due = spans.to_mask([hit.span], len(subject.motion)) | echoes, fix.due_cm(subject, hit)
    return Defects(within & (hit.is_sudden or hit.kind == "stray" or due > 0), within * due)


def defect_cm(check: Check, request: Request, change: Change) -> float:
    """About how far the defect puts a joint from where it belongs. It is infinite where that is unknown."""
    hit = request.hit
    if not request.is_flagged or hit.faults:
        return math.inf
    if check.unit == "cm":
        return hit.value if math.isinf(hit.max_effect_cm) else max(hit.value, hit.max_effect_cm)
    if check.unit == "°":
        return math.radians(hit.value + check.limit) * REFERENCE_LEG_CM
    if check.unit == "s":  # lost time is as large as the way that the body goes in it
        return hit.value * float(length(np.diff(change.points[1], axis=0)).max(initial=0)) * change.old.rate
    return acceleration.largest(change) if check.group == "Data" else math.inf


def _findings(attempt: Attempt, analysis: Analysis) -> list[Hit]:
    """What there is of the attempt's finding, even as a doubtful note or as another defect's symptom."""
    hit = attempt.request.hit
    return [
        each
        for each in analysis.detected(attempt.check)
        if spans.shared(each.span, hit.span)
        and matching.concerns_same_bones(each, hit)
        and each.kind == hit.kind
        and (each.is_note == hit.is_note or each.confidence < DOUBTFUL)
    ]


def _badness(hits: list[Hit], span: slice) -> float:
    return sum(each.value * math.sqrt(spans.shared(each.span, span)) for each in hits)


def _spoiled_pose(attempt: Attempt, before: Analysis, after: Analysis) -> str | None:
    """A finding on the moved bones whose value the fix itself raised by more than the check's limit."""
    moved = set(attempt.goals.bones)
    for check in (CHECKS[each] for each in POSE_CHECKS if each != attempt.check.id):
        if after.has_crashed(check) and not before.has_crashed(check):
            return f"keep {check.label} from being checked"
        for hit in after.open_hits(check):
            if hit.is_note or moved.isdisjoint(hit.bones) or not attempt.changed[hit.span].any():
                continue
            earlier = (each.value for each in before.detected(check) if spans.shared(each.span, hit.span))
            least = hit.value - check.limit_for(after.subject)
            if max(earlier, default=0) >= least or not before.has_run(check):
                continue
            if check.measure(before.subject, hit) < least and _can_have_caused(
                check, hit, before.subject, after.subject
            ):
                bone = "the whole body" if hit.bone is None else after.subject.clip.skeleton.names[hit.bone]
                size = with_unit(f"{hit.value:.3g}", check.unit)
                return f"add {check.label} of {size} on {bone} at frame {after.frame(hit.worst):g}"
    return None


def _can_have_caused(check: Check, hit: Hit, before: Subject, after: Subject) -> bool:
    """Whether the pose changed as much as the finding is large. If not, the check's estimate of the body did."""
    rows, bones = slice(hit.worst, hit.worst + 1), list(before.body.main_bones)
    if check.unit == "°":
        turns = quaternion.angle_between(before.motion.rotations[rows, bones], after.motion.rotations[rows, bones])
        return bool(np.degrees(turns).max() > CAUSED_SHARE * hit.value)
    moves = length(after.motion.positions[rows, bones] - before.motion.positions[rows, bones])
    return bool(moves.max() > CAUSED_SHARE * hit.value)
