"""Fix All: each finding's best fix, causes before symptoms, in batches of fixes that do not touch each other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import fixes
from ..analysis import matching
from ..checks import enabled
from ..checks.base import Check, Hit
from ..data.report import Repair
from ..fixes.base import BLENDS_S, CannotFix, Fix, Request, Tuning
from ..math import spans
from ..math.arrays import Mask
from .session import Session
from .verify import NEAR_S, Attempt

MOST_SWEEPS = 8  # over all findings; it ends sooner, once a sweep changes nothing
MOST_TRIES = 40  # rounds of one fix in a sweep; findings seldom lie a tenth as deep on each other
FOLLOW_UP_S = 0.3  # a run that was narrowed fixes what turns up only this near to what it was asked for


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which findings to fix. A field left at None does not narrow them, but leaves out pose and physics."""

    checks: Collection[str] | None = None
    bones: Collection[str] | None = None  # at fault
    frames: tuple[float, float] | None = None


@dataclass(frozen=True)
class _Task:
    check: Check
    hit: Hit
    fix: Fix
    tuning: Tuning

    @property
    def key(self) -> tuple[object, ...]:
        return self.fix.id, self.tuning, self.check.id, self.hit.bone, self.hit.span.start, self.hit.span.stop


def fix_all(session: Session, scope: Scope, tuning: Tuning, progress: Callable[[float], None]) -> list[Repair]:
    """The fixes that were applied, in their order, then why each finding that is left stayed."""
    return _Run(session, scope, tuning).run(progress)


class _Run:
    def __init__(self, session: Session, scope: Scope, tuning: Tuning) -> None:
        self._workshop, self._scope, self._tuning = session, scope, tuning
        subject = session.analysis.subject
        named = (subject.settings.only or ()) if scope.checks is None else scope.checks
        wanted = (each for each in enabled(subject.settings) if scope.checks is None or each.id in named)
        notes = {check for check, severity in (subject.settings.severities or {}).items() if severity == "info"}
        self._checks = [
            each for each in wanted if each.id in named or not (each.changes_performance or each.id in notes)
        ]
        self._range = subject.clip.span(*scope.frames) if scope.frames else slice(0, len(subject.motion))
        self._spent: list[_Task] = []  # applied in part; fixing what they leave would overrule the strength
        self._region: Mask = np.ones(len(subject.motion), bool)
        if scope != Scope() or subject.settings.only is not None:
            margin = subject.motion.samples(FOLLOW_UP_S)
            near = (spans.widened(hit.span, margin) for _, hit in self._findings())
            self._region = spans.to_mask(near, len(self._region))
        self._failed: dict[tuple[object, ...], tuple[_Task, Repair]] = {}

    def run(self, progress: Callable[[float], None]) -> list[Repair]:
        already = len(self._workshop.kept)
        for sweep in range(MOST_SWEEPS):
            changed = np.zeros(len(self._region), bool)
            for at, fix in enumerate(fixes.FIXES.values()):
                progress(1 - 0.25**sweep * (1 - 0.75 * at / len(fixes.FIXES)))
                for _ in range(MOST_TRIES):
                    if not (tasks := self._tasks(fix)):
                        break
                    changed |= self._round(tasks)
            if not changed.any():
                break
            if sweep < MOST_SWEEPS - 1:
                margin = self._workshop.analysis.subject.motion.samples(2 * BLENDS_S[1])
                self._failed = {
                    k: v for k, v in self._failed.items() if not changed[spans.widened(v[0].hit.span, margin)].any()
                }
        return [*self._workshop.kept[already:], *self._reasons()]

    def _findings(self) -> Iterator[tuple[Check, Hit]]:
        analysis = self._workshop.analysis
        skeleton, top = analysis.subject.clip.skeleton, analysis.subject.body.tree.members[0]
        for check in self._checks:
            for hit in analysis.open_hits(check):
                named = {skeleton.names[bone] for bone in (hit.bones if hit.bone is not None else (top,))}
                span = slice(max(hit.span.start, self._range.start), min(hit.span.stop, self._range.stop))
                is_chosen = self._scope.bones is None or named.intersection(self._scope.bones)
                if is_chosen and spans.size(span) > 0 and self._region[span].any() and not self._is_settled(check, hit):
                    yield check, hit if hit.is_sudden else replace(hit, span=span)

    def _is_settled(self, check: Check, hit: Hit) -> bool:
        spent = (task.hit for task in self._spent if task.check is check and spans.shared(task.hit.span, hit.span))
        return hit.is_note or any(matching.concerns_same_bones(hit, each) for each in spent)

    def _options(self, check: Check, hit: Hit) -> list[_Task]:
        """In the order in which they are tried. What moves the rest of the clip is only ever a first choice."""
        offered = fixes.offered(self._workshop.analysis.subject, check.id, hit)
        is_narrowed = self._scope.frames is not None or self._scope.bones is not None
        suited = [fix for at, fix in enumerate(offered) if fix.is_local or (at == 0 and not is_narrowed)]
        blends = dict.fromkeys((self._tuning.blend, BLENDS_S[1], max(self._tuning.blend / 2, BLENDS_S[0])))
        return [
            _Task(check, hit, fix, replace(self._tuning, blend=blend))
            for fix in suited
            for blend in (blends if fix.is_local else [self._tuning.blend])
        ]

    def _tasks(self, fix: Fix) -> list[_Task]:
        """Each finding's next option, if that is this fix; the worst first."""
        findings = (each for each in self._findings() if each[0].id in fix.checks)
        untried = (next((t for t in self._options(*each) if t.key not in self._failed), None) for each in findings)
        return sorted(
            (task for task in untried if task and task.fix is fix),
            key=lambda task: -task.check.severity_ratio(task.hit.value),
        )

    def _round(self, tasks: list[_Task]) -> Mask:
        session, attempts = self._workshop, dict[Attempt, _Task]()
        for task in tasks:
            if any(self._touches(attempt, task.hit.span, task.hit.bones) for attempt in attempts):
                continue
            request = Request(task.hit, task.tuning)
            try:
                goals = session.plan(task.fix, request)
                if not any(self._touches(attempt, goals.span, goals.bones) for attempt in attempts):
                    attempts[session.attempt(task.fix, task.check, request, goals)] = task
            except CannotFix as reason:
                place = session.analysis.place(task.check, task.hit)
                self._failed[task.key] = task, Repair(**place, fix=task.fix.id, status="refused", message=str(reason))
        changed = np.zeros(len(self._region), bool)
        for attempt, repair in session.keep_good(list(attempts)).items():
            if repair.status != "applied":
                self._failed[attempts[attempt].key] = attempts[attempt], repair
                continue
            changed |= attempt.changed
            if self._tuning.strength < 1:
                self._spent.append(attempts[attempt])
        return changed

    def _touches(self, attempt: Attempt, span: slice, bones: Collection[int]) -> bool:
        subject = self._workshop.analysis.subject
        if not attempt.changed[spans.widened(span, 2 * subject.motion.samples(NEAR_S))].any():
            return False
        # Whether a foot has to hold still depends on the others.
        is_footwork = attempt.check.group == "Contact" and any(leg.foot in bones for leg in subject.body.legs)
        return is_footwork or not set(attempt.goals.bones).isdisjoint(bones)

    def _reasons(self) -> Iterator[Repair]:
        for check, hit in self._findings():
            tried = (self._failed.get(task.key) for task in self._options(check, hit))
            if first := next((each for each in tried if each), None):
                yield first[1]
