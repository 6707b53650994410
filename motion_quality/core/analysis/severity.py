"""The one rule that turns a defect's size and length into its severity. Checks only measure."""

from __future__ import annotations

from dataclasses import replace

from ..checks.base import Check
from ..data.hit import DOUBTFUL, Hit
from ..data.report import Severity
from ..math import spans
from ..math.arrays import TINY
from ..subject import Subject

CLEAR_EXCESS = 0.15  # of the limit; a measurement is good to about this, so more counts however briefly it lasts
LASTING_S = 0.4  # the eye needs about this long to find a slight defect; a longer one counts however slight it is


def is_plain(subject: Subject, check: Check, hit: Hit) -> bool:
    """Returns whether a defect is large against the figure's height as well as its legs."""
    return check.severity_ratio(hit.value / check.figure_scale(subject) ** 2) >= 1


def _lasting_share(subject: Subject, hit: Hit) -> float:
    return min(spans.size(hit.span) / min(subject.motion.samples(LASTING_S), len(subject.motion)), 1)


def weighed(subject: Subject, check: Check, hit: Hit) -> Hit:
    """Returns the hit with its final confidence, which rises with its size and its length.

    A check's own doubt lowers the severity by one step, so a plain defect is never a note.
    """
    if hit.is_note:
        return hit
    if is_plain(subject, check, hit):
        return replace(hit, confidence=max(hit.confidence, DOUBTFUL), is_mild=hit.is_mild or hit.confidence < DOUBTFUL)
    limit, confidence = check.limit_for(subject), hit.confidence
    if limit:
        times = limit / max(hit.value, TINY) if check.lower_is_worse else hit.value / limit
        evidence = max(times - 1, 0) / CLEAR_EXCESS + _lasting_share(subject, hit)
        confidence = min(confidence, 1 - DOUBTFUL**evidence)
    return replace(hit, confidence=confidence, is_note=confidence < DOUBTFUL)


def of(subject: Subject, check: Check, hit: Hit) -> Severity:
    """Returns the severity of a weighed hit, or the one that the settings give its check."""
    if chosen := (subject.settings.severities or {}).get(check.id):
        return chosen
    if hit.is_note:
        return "info"
    seen = check.seen_size(subject, hit.value, _lasting_share(subject, hit))
    return "error" if is_plain(subject, check, replace(hit, value=seen)) and not hit.is_mild else "warning"
