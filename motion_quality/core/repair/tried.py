"""Remembers what a run of Fix All has tried, so that it repeats neither a failure nor a fix that does not last."""

from __future__ import annotations

from dataclasses import dataclass

from ..analysis import matching
from ..checks.base import Check
from ..data.hit import Hit
from ..data.report import Repair
from ..fixes.base import Fix
from ..math.arrays import Mask

MOST_RETURNS = 2  # a finding that is back this often after its fix is being put back by another fix


@dataclass(frozen=True)
class Task:
    check: Check
    hit: Hit
    fix: Fix


class Tried:
    def __init__(self) -> None:
        self._failed: list[tuple[Task, Repair]] = []
        self._applied: list[Task] = []

    def add(self, task: Task, repair: Repair) -> None:
        if repair.status == "applied":
            self._applied.append(task)
        else:
            self._failed.append((task, repair))

    def failure(self, task: Task) -> Repair | None:
        """Returns why the task failed, or None if it is yet to be tried."""
        return next((repair for failed, repair in self._failed if _is_same(task, failed)), None)

    def keeps_returning(self, task: Task) -> bool:
        """Returns whether the finding was fixed before, and is back at about the size that it had then."""
        earlier = (applied.hit.value for applied in self._applied if _is_same(task, applied))
        return sum(not matching.is_clearly_worse(task.check, was, task.hit.value) for was in earlier) >= MOST_RETURNS

    def forget_failures(self, changed: Mask) -> None:
        """Lets the fixes be tried again that failed on any of the (N,) changed samples."""
        self._failed = [(task, repair) for task, repair in self._failed if not changed[task.hit.span].any()]


def _is_same(task: Task, other: Task) -> bool:
    if task.fix is not other.fix or task.check is not other.check:
        return False
    return task.fix.is_whole or matching.is_same(task.hit, other.hit)
