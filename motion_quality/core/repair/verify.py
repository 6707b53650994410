"""The one rule that every fix must pass: it reduces its defect, and makes nothing else worse."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..analysis import matching
from ..analysis.run import Analysis
from ..body.up_and_scale import REFERENCE_LEG_CM
from ..checks.base import Check
from ..data.hit import DOUBTFUL, Hit
from ..fixes.base import Fix, Request
from ..math import spans
from ..math.arrays import TINY, Mask, length
from ..posing.pose import Goals
from ..subject import Subject
from .harm import Harm, acceleration, shape
from .harm.model import Change, Defects

BETTER_SHARE = 0.75  # of a defect, by size and length: what a fix may leave and still be worth its change
BLURRED_SHARE = 0.4  # of a jump; the motion around a pop is smaller than this, so more is what is left of the pop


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
    keying: str = ""  # what the user should know about the keys that a hand-keyed curve got
    is_inexact: bool = False  # the animator's own keys leave more of the defect than an exact fix
    echoes: bool = False  # the changed keys also play elsewhere

    def overlaps(self, other: Attempt) -> bool:
        """Returns whether both move one bone at one time."""
        return bool((self.changed & other.changed).any()) and not set(self.goals.bones).isdisjoint(other.goals.bones)


@dataclass(frozen=True)
class Verdict:
    before: float  # the check's value
    after: float | None  # None for a fix that was taken back before it was analyzed
    is_better: bool
    harm: str | None  # completes "It would"
    spoiled: tuple[slice, ...] = ()  # where the fix gives a pose a new finding
    remnant: slice | None = None  # what `after` was measured on, if only a lesser part of the finding is left
    is_found: bool = False  # the check still finds the defect

    @property
    def is_good(self) -> bool:
        return self.is_better and self.harm is None


def rejected(attempt: Attempt, before: Analysis) -> Verdict:
    """Returns the verdict on an attempt with harms, which takes no analysis."""
    return Verdict(attempt.request.hit.value, None, False, attempt.harms[0].described(before.subject))


def judge(attempt: Attempt, before: Analysis, after: Analysis) -> Verdict:
    is_judged = not attempt.harms and attempt.fix.is_comparable
    spoiled = list(shape.worsened(before, after, attempt.goals.bones, attempt.changed)) if is_judged else []
    harms = attempt.harms or spoiled
    return replace(
        progress(attempt, before, after),
        harm=harms[0].described(before.subject) if harms else None,
        spoiled=tuple(harm.span for harm in spoiled),
    )


def progress(attempt: Attempt, before: Analysis, after: Analysis) -> Verdict:
    """Returns what became of the attempt's own defect, without the slower search for harm."""
    check, hit = attempt.check, attempt.request.hit
    was, left = _findings(attempt, before), _findings(attempt, after)
    # A neighbor on the same bones, or the cause that leads the finding, is not this fix's to take away.
    others = _badness([found for found in was if found.bone != hit.bone and attempt.request.is_flagged], hit.span)
    allowed = others + _may_leave(attempt, BETTER_SHARE) * (_badness(was, hit.span) - others)
    is_less = _badness(left, hit.span) <= allowed
    old, new = check.measure(before.subject, hit), check.measure(after.subject, hit)
    is_hidden = bool(was) and not left and _is_only_blurred(attempt, old, new, after.subject)
    value = hit.value if attempt.request.is_flagged else old
    # A finding's value may count only what shows of a jump or a shake, so the plain measure is put on its scale.
    scale = value / old if old > TINY else 1.0
    remnants = [found for found in left if matching.is_remnant(found, hit)]
    remnant = spans.hull(remnant.span for remnant in remnants) if remnants else hit.span
    return Verdict(
        before=value,
        after=max((remnant.value for remnant in remnants), default=scale * new),
        is_better=is_less and not is_hidden and not after.has_crashed(check),
        harm=None,
        is_found=bool(left),
        remnant=remnant if spans.size(remnant) < matching.SAME_TIME_SHARE * spans.size(hit.span) else None,
    )


def defects_of(subject: Subject, fix: Fix, hit: Hit, echoes: Mask | bool = False) -> Defects:
    """Returns the samples that the finding marks as defective. `echoes` (N,) is where the same keys play again."""
    within, due = spans.to_mask([hit.span], len(subject.motion)) | echoes, fix.due_cm(subject, hit)
    is_sunk = "ground_penetration" in fix.checks  # its feet still stand where they should, only too deep
    return Defects(within & (hit.is_sudden or hit.kind == "stray" or (due > 0 and not is_sunk)), within * due)


def defect_cm(check: Check, request: Request, change: Change) -> float:
    """Returns about how far the defect displaces a joint, in cm, or infinity if that is unknown."""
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
    """Returns the hits that overlap the attempt's own, including doubtful ones and symptoms of other defects."""
    hit = attempt.request.hit
    return [
        found
        for found in analysis.detected(attempt.check)
        if matching.overlaps(found, hit)
        and found.kind == hit.kind
        and (found.is_note == hit.is_note or found.confidence < DOUBTFUL)
    ]


def _may_leave(attempt: Attempt, share: float) -> float:
    """Returns the share of its defect that the attempt may leave, if a fix at full strength may leave `share`."""
    return 1 - (1 - share) * min(attempt.request.tuning.strength, 1)


def _is_only_blurred(attempt: Attempt, old: float, new: float, after: Subject) -> bool:
    """Returns whether much of a jump is still there.

    Spread over a few samples, it escapes its check but not the viewer.
    """
    check, hit = attempt.check, attempt.request.hit
    if not hit.is_sudden or check.unit != "cm":
        return False
    return new > max(_may_leave(attempt, BLURRED_SHARE) * old, check.limit_for(after))


def _badness(hits: list[Hit], span: slice) -> float:
    return sum(hit.value * math.sqrt(spans.shared(hit.span, span)) for hit in hits)
