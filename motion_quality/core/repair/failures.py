"""Remembers the fixes that failed in a run of Fix All, so that it does not try them again and again."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..checks.base import Check
from ..data.hit import Hit
from ..data.report import Repair
from ..fixes.base import Fix
from ..math import spans
from .verify import Attempt

MOST_TRIES = 2  # what fails again after the motion under it has changed seldom works a third time
SAME_SHARE = 0.02  # of a finding's value; if the change left that as it was, it did not reach the defect
SAME_TIME_SHARE = 0.6  # of their joint span; an edit nearby moves the ends of a finding


@dataclass(frozen=True)
class Task:
    check: Check
    hit: Hit
    fix: Fix


@dataclass
class _Entry:
    hit: Hit
    repair: Repair
    tries: int = 1
    is_outdated: bool = False  # another fix has moved its bones since
    is_open: bool = False  # to another try


class Failures:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, str, int | None], list[_Entry]] = {}

    def add(self, task: Task, repair: Repair) -> None:
        own = self._own(task)
        if earlier := self._find(task):
            own.remove(earlier)
        own.append(_Entry(task.hit, repair, earlier.tries + 1 if earlier else 1))

    def reason(self, task: Task) -> Repair | None:
        """Why the task failed; None if it is yet to be tried."""
        entry = self._find(task)
        if not entry or (entry.is_open and not math.isclose(task.hit.value, entry.hit.value, rel_tol=SAME_SHARE)):
            return None
        return entry.repair

    def note_change(self, attempt: Attempt) -> None:
        moved = set(attempt.goals.bones)
        for entry in (entry for own in self._entries.values() for entry in own):
            if attempt.changed[entry.hit.span].any() and not moved.isdisjoint(entry.hit.bones or moved):
                entry.is_outdated = True

    def reopen(self) -> None:
        """A fix may work now that the motion under it has changed."""
        for entry in (entry for own in self._entries.values() for entry in own):
            entry.is_open = entry.is_outdated and entry.tries < MOST_TRIES

    def _own(self, task: Task) -> list[_Entry]:
        return self._entries.setdefault((task.fix.id, task.check.id, None if task.fix.is_whole else task.hit.bone), [])

    def _find(self, task: Task) -> _Entry | None:
        span = task.hit.span
        if task.fix.is_whole:
            return next(iter(self._own(task)), None)
        for entry in self._own(task):
            if spans.shared(entry.hit.span, span) >= SAME_TIME_SHARE * spans.size(spans.hull((entry.hit.span, span))):
                return entry
        return None
