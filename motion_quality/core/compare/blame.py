"""Sorts findings into those that the candidate introduced, inherited and removed."""

from __future__ import annotations

from dataclasses import replace

from .. import checks
from ..analysis import matching
from ..analysis.matching import Occurrence
from ..analysis.run import Analysis
from ..checks.base import Check, Hit
from ..data.report import Finding
from ..math import spans
from ..subject import Subject
from .pairing import Pairing

Sorted = tuple[list[Finding], list[Finding], list[Finding]]  # introduced, inherited, removed


def sort(reference: Analysis, candidate: Analysis, pairing: Pairing, offset: float) -> Sorted:
    """Returns the introduced, inherited and removed findings.

    `offset` is how many seconds into the reference the candidate starts.
    """
    introduced, inherited, removed = (list[Finding]() for _ in range(3))
    forwards = dict(zip(pairing.reference, pairing.candidate, strict=True))
    backwards = dict(zip(pairing.candidate, pairing.reference, strict=True))
    for check in checks.enabled(candidate.subject.settings):
        for hit in candidate.open_hits(check):
            there = _carried(hit, candidate.subject, reference.subject, backwards, offset)
            (inherited if there and _was_there(check, there, reference) else introduced).append(
                candidate.finding(check, hit)
            )
        for hit in reference.open_hits(check):
            there = _carried(hit, reference.subject, candidate.subject, forwards, -offset)
            if candidate.has_run(check) and not (there and _is_still_there(there, check, candidate)):
                removed.append(reference.finding(check, hit))
    return introduced, inherited, removed


def _carried(hit: Hit, source: Subject, target: Subject, bones: dict[int, int], offset: float) -> Hit | None:
    """Maps a hit to the other clip's samples and bones. Returns None if that clip does not cover its time."""

    def sample(source_sample: int) -> int:
        return round((source_sample / source.motion.rate + offset) * target.motion.rate)

    def bone(source_bone: int) -> int | None:
        """Returns the matching bone, or that of the nearest ancestor that both clips have."""
        return next((bones[ancestor] for ancestor in source.body.tree.lineage(source_bone) if ancestor in bones), None)

    span = spans.clipped(slice(sample(hit.span.start), sample(hit.span.stop - 1) + 1), len(target.motion))
    if spans.size(span) <= 0:
        return None
    carried = tuple(dict.fromkeys(matched for matched in map(bone, hit.bones) if matched is not None))
    return replace(
        hit, bone=None if hit.bone is None else bone(hit.bone), span=span, worst=span.start, bones=carried, faults=()
    )


def _is_still_there(hit: Hit, check: Check, candidate: Analysis) -> bool:
    """Returns whether the candidate has this hit too, and as more than a note unless it was one."""
    return any(
        matching.overlaps(hit, other) and (hit.is_note or not other.is_note) for other in candidate.detected(check)
    )


def _was_there(check: Check, hit: Hit, reference: Analysis) -> bool:
    subject = reference.subject
    earlier = map(Occurrence.of, reference.detected(check))
    if matching.is_known(check, Occurrence.of(hit), earlier, subject.motion.samples(matching.SLACK_S)):
        return True
    # Just under its limit, the reference had all but the same defect.
    is_measurable = reference.has_run(check) and check.unit == "cm" and check.group != "Time" and hit.bones
    return bool(is_measurable and not matching.is_clearly_worse(check, hit.value, check.measure(subject, hit)))
