"""Keeps a clip's Polish notes few. A supervisor gives the plainest first, and the next once those are done."""

from __future__ import annotations

from ..checks import CHECKS
from ..data.hit import Hit
from ..math import spans
from ..subject import Subject
from . import severity

MOST_NOTES = 4  # one for each Polish check, so that none that found something reads as passed


def listed(subject: Subject, hits: dict[str, list[Hit]]) -> tuple[dict[str, list[Hit]], tuple[str, ...]]:
    """Returns the hits by check without the slighter Polish notes, and a remark on those.

    What the settings raise is all listed. A note that repeats another check's finding, such as a knee's snap, is not.
    """
    polish = [CHECKS[check_id] for check_id in hits if CHECKS[check_id].group == "Polish"]
    others = [hit for check_id, found in hits.items() if CHECKS[check_id].group != "Polish" for hit in found]
    kept, ranked = dict(hits), []
    for check in polish:
        if hits[check.id] and severity.of(subject, check, hits[check.id][0]) == "info":
            notes = [hit for hit in hits[check.id] if not any(_repeats(hit, other) for other in others)]
            notes.sort(key=lambda hit: -hit.value)
            ranked += [((at > 0, -check.severity_ratio(hit.value)), check.id, hit) for at, hit in enumerate(notes)]
            kept[check.id] = []
    for _, check_id, hit in sorted(ranked, key=lambda entry: entry[0])[:MOST_NOTES]:
        kept[check_id].append(hit)
    unlisted = len(ranked) - MOST_NOTES
    counted = "1 slighter Polish note is" if unlisted == 1 else f"{unlisted} slighter Polish notes are"
    return kept, (f"{counted} not listed until these are fixed or ignored",) if unlisted > 0 else ()


def _repeats(note: Hit, other: Hit) -> bool:
    return (note.kind, note.bone) == (other.kind, other.bone) and spans.shared(note.span, other.span) > 0
