"""Remembers what a run of Fix All has tried, so that it repeats neither a failure nor a fix that does not last."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..analysis import matching
from ..checks.base import Check
from ..data.hit import Hit
from ..data.report import Repair
from ..fixes.base import Fix
from ..math.arrays import Mask
from .harm import Harm

MOST_RETURNS = 2  # a finding that is back this often after its fix is being put back by another fix


@dataclass(frozen=True)
class Task:
    check: Check
    hit: Hit
    fix: Fix


@dataclass(frozen=True)
class _Failed:
    task: Task
    repair: Repair
    obstacles: list[
        tuple[int | None, slice]
    ]  # the bones and samples that it failed on, and that are still as they were


class Tried:
    def __init__(self) -> None:
        self._failed: list[_Failed] = []
        self._applied: list[Task] = []

    def add(self, task: Task, repair: Repair, harms: Sequence[Harm] = ()) -> None:
        if repair.status == "applied":
            self._applied.append(task)
        else:
            obstacles: list[tuple[int | None, slice]] = [(harm.bone, harm.span) for harm in harms]
            self._failed.append(_Failed(task, repair, obstacles or [(None, task.hit.span)]))

    def failure(self, task: Task) -> Repair | None:
        """Returns why the task failed, or None if it is yet to be tried."""
        return next((failed.repair for failed in self._failed if _is_same(task, failed.task)), None)

    def keeps_returning(self, task: Task) -> bool:
        """Returns whether the finding was fixed before, and is back at about the size that it had then."""
        earlier = (applied.hit.value for applied in self._applied if _is_same(task, applied))
        return sum(not matching.is_clearly_worse(task.check, was, task.hit.value) for was in earlier) >= MOST_RETURNS

    def note_change(self, bones: Collection[int], near: Mask) -> None:
        """Notes that these bones have moved on or near the (N,) samples."""
        for failed in self._failed:
            failed.obstacles[:] = [
                (bone, span) for bone, span in failed.obstacles if bone not in (None, *bones) or not near[span].any()
            ]

    def forget_outdated(self) -> None:
        """Lets a fix be tried again if all that it failed on has changed since."""
        self._failed = [failed for failed in self._failed if failed.obstacles]


def _is_same(task: Task, other: Task) -> bool:
    if task.fix is not other.fix or task.check is not other.check:
        return False
    return task.fix.is_whole or matching.is_same(task.hit, other.hit)
