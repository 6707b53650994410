"""Whether a finding was seen before. Ignores, baselines, comparisons and the proof of a fix all ask this."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..checks.base import Check
from ..config import ignores
from ..data.hit import Hit
from ..data.report import Finding
from ..data.timing import SAME_KEY_FRAMES
from ..math import spans
from ..subject import Subject

SAME_TIME_SHARE = 0.5  # of a finding that must lie within the earlier ones
SAME_VALUE_SHARE = 0.05  # by which an excerpt's value may differ from the whole clip's
CLEARLY_WORSE = 1.3  # times the earlier value; measuring again after an edit nearby changes it by less
SLACK_S = 0.1  # how far the ends of a finding move when it is measured again


@dataclass(frozen=True)
class Occurrence:
    """What the matcher needs of a finding. Bones may be indices or names, and times samples or seconds."""

    bone: Hashable | None  # None for the whole body
    bones: tuple[Hashable, ...]
    start: float
    end: float
    value: float | None  # None matches any value
    is_note: bool = False

    @classmethod
    def of(cls, hit: Hit) -> Occurrence:
        return cls(hit.bone, hit.bones, hit.span.start, hit.span.stop, hit.value, hit.is_note)


class Place(NamedTuple):
    """What and where a finding is, as the user sees it."""

    check: str
    bone: str | None
    frame_start: float
    frame_end: float

    @classmethod
    def of(cls, finding: Finding) -> Place:
        return cls(finding.check, finding.bone, finding.frame_start, finding.frame_end)


def concerns_same_bones(first: Hit | Occurrence, second: Hit | Occurrence) -> bool:
    if first.bone is None or second.bone is None:
        return True
    return first.bone in (second.bone, *second.bones) or second.bone in first.bones


def overlaps(first: Hit, second: Hit) -> bool:
    """Returns whether two hits of one check share a bone and a sample."""
    return concerns_same_bones(first, second) and spans.shared(first.span, second.span) > 0


def is_same(first: Hit, second: Hit) -> bool:
    """Returns whether two hits of one check are one defect, whose ends an edit nearby may have moved."""
    longer = max(spans.size(first.span), spans.size(second.span))
    return first.bone == second.bone and spans.shared(first.span, second.span) >= SAME_TIME_SHARE * longer


def is_remnant(left: Hit, hit: Hit) -> bool:
    """Returns whether `left` is what remains of `hit`, and not a neighbor or a finding of the whole body."""
    shorter = min(spans.size(left.span), spans.size(hit.span))
    is_wider = left.bone is None and hit.bone is not None
    return not is_wider and spans.shared(left.span, hit.span) >= SAME_TIME_SHARE * shorter


def closest(shown: Place, places: Iterable[Place]) -> int | None:
    """Returns the index of the place of the same check and bone that shares the most frames with the one shown."""
    shared = {
        index: min(place.frame_end, shown.frame_end) - max(place.frame_start, shown.frame_start)
        for index, place in enumerate(places)
        if (place.check, place.bone) == (shown.check, shown.bone)
    }
    return max((index for index in shared if shared[index] > -SAME_KEY_FRAMES), key=shared.__getitem__, default=None)


def is_clearly_worse(check: Check, value: float, earlier: float) -> bool:
    return value * CLEARLY_WORSE < earlier if check.lower_is_worse else value > CLEARLY_WORSE * earlier


def is_known(check: Check, finding: Occurrence, earlier: Iterable[Occurrence], slack: float) -> bool:
    """Returns whether earlier findings of the same check, each widened by `slack`, cover most of this one's time."""
    covers = sorted(
        (max(old.start - slack, finding.start), min(old.end + slack, finding.end))
        for old in earlier
        if old.start - slack <= finding.end and old.end + slack >= finding.start and _is_no_worse(check, finding, old)
    )
    covered, reached = 0.0, finding.start
    for start, end in covers:
        covered += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return bool(covers) and covered >= SAME_TIME_SHARE * (finding.end - finding.start)


def _is_no_worse(check: Check, finding: Occurrence, earlier: Occurrence) -> bool:
    """Returns whether the earlier finding covers this one.

    It does not if this one has spread to the whole body, is no longer a note, or has clearly grown.
    """
    if not concerns_same_bones(finding, earlier) or (finding.bone is None and earlier.bone is not None):
        return False
    if earlier.is_note and not finding.is_note:
        return False
    return finding.value is None or earlier.value is None or not is_clearly_worse(check, finding.value, earlier.value)


def agree(first: Sequence[Finding], second: Sequence[Finding]) -> bool:
    """Returns whether two sorted lists hold the very same findings, as two analyses of the same poses should."""
    return len(first) == len(second) and all(
        (Place.of(one), one.severity) == (Place.of(other), other.severity)
        and math.isclose(one.value, other.value, rel_tol=SAME_VALUE_SHARE)
        for one, other in zip(first, second, strict=True)
    )


def is_ignored(subject: Subject, check: Check, hit: Hit) -> bool:
    """Returns whether the user has ignored the hit.

    A mark ignores the finding as it was when it was marked, and a setting ignores all within its frames.
    """
    clip, occurrence = subject.clip, Occurrence.of(hit)
    marked = (Occurrence(bone, (), span.start, span.stop, value) for bone, span, value in ignores.marks(clip, check.id))
    ruled = (
        Occurrence(None, (), span.start, span.stop, None)
        for span, _ in ignores.rules(clip, subject.settings, check.id, hit.bone)
    )
    return is_known(check, occurrence, marked, subject.motion.samples(SLACK_S)) or is_known(check, occurrence, ruled, 0)


def reason_to_ignore(subject: Subject, check: Check, hit: Hit) -> str | None:
    """Returns the reason for ignoring the hit: that of the latest mark on it, or else that of a setting."""
    clip = subject.clip
    bone = None if hit.bone is None else clip.skeleton.names[hit.bone]
    named = Occurrence(bone, tuple(clip.skeleton.names[index] for index in hit.bones), 0, 0, None)
    for mark in reversed(clip.marks):
        if mark.check == check.id and mark.reason:
            span = clip.span(mark.frame_start, mark.frame_end)
            if spans.shared(span, hit.span) > 0 and concerns_same_bones(named, Occurrence(mark.bone, (), 0, 0, None)):
                return mark.reason
    rules = ignores.rules(clip, subject.settings, check.id, hit.bone)
    return next((reason for span, reason in rules if reason and spans.shared(span, hit.span) > 0), None)
