"""The one rule by which every check's hits get their confidence, and doubtful ones become notes."""

from __future__ import annotations

from dataclasses import replace

from ..checks.base import Check
from ..data.hit import DOUBTFUL, Hit
from ..math import spans
from ..math.arrays import TINY
from ..subject import Subject

CLEAR_EXCESS = 0.15  # of the limit; a measurement is good to about this, so more counts however briefly it lasts
LASTING_S = 0.4  # the eye needs about this long to find a slight defect; a longer one counts however slight it is


def weighed(subject: Subject, check: Check, hit: Hit) -> Hit:
    """The hit with the lesser of its check's confidence and that which its size and length give."""
    limit, confidence = check.limit_for(subject), hit.confidence
    if limit and not hit.is_note and check.severity_ratio(hit.value) < 1:
        times = limit / max(hit.value, TINY) if check.lower_is_worse else hit.value / limit
        longest = min(subject.motion.samples(LASTING_S), len(subject.motion))
        evidence = max(times - 1, 0) / CLEAR_EXCESS + min(spans.size(hit.span) / longest, 1)
        confidence = min(confidence, 1 - DOUBTFUL**evidence)
    return replace(hit, confidence=confidence, is_note=hit.is_note or confidence < DOUBTFUL)
