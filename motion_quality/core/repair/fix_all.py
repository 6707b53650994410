"""Fix All: each finding's best fix, causes before symptoms, in rounds that one analysis each verifies."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import fixes
from ..analysis import matching
from ..checks import enabled, having
from ..checks.base import Check
from ..data.hit import DOUBTFUL, Hit
from ..data.report import Repair
from ..fixes.base import BLENDS_S, Fix, Request, Tuning
from ..math import spans
from ..math.arrays import Mask
from . import messages
from .session import Failure, Session
from .steps import Steps, within
from .tried import Task, Tried
from .verify import Attempt

MOST_SWEEPS = 12  # over all findings; it ends sooner, once a sweep changes nothing
MOST_ROUNDS = 40  # of one fix in a sweep; findings seldom lie a tenth as deep on each other
FOLLOW_UP_S = 0.3  # a run that was narrowed fixes what turns up only this near to what it was asked for
BLEND_GAIN_SHARE = 0.55  # of a harm: the most that another blend takes away, as a jolt falls with its square
RETRY_S = 0.8  # a failed fix is tried again after a change this near: its blend, and what its harm is compared with
APART_S = 0.2  # a finding this near to another's fix may have changed with it
RETURNS = "Other fixes keep bringing this finding back"


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which findings to fix. A field left at None does not narrow them, but leaves out pose and physics."""

    checks: Collection[str] | None = None
    bones: Collection[str] | None = None  # at fault
    frames: tuple[float, float] | None = None


def fix_all(session: Session, scope: Scope, tuning: Tuning) -> Steps[list[Repair]]:
    """Returns the fixes that were applied, in order, followed by a reason for each finding that is left."""
    return _Run(session, scope, tuning).run()


class _Run:
    def __init__(self, session: Session, scope: Scope, tuning: Tuning) -> None:
        self._session, self._scope, self._tuning = session, scope, tuning
        subject = session.analysis.subject
        named = (subject.settings.only or ()) if scope.checks is None else scope.checks
        wanted = (check for check in enabled(subject.settings) if scope.checks is None or check.id in named)
        notes = {check for check, severity in (subject.settings.severities or {}).items() if severity == "info"}
        self._checks = [
            check for check in wanted if check.id in named or not (check.changes_performance or check.id in notes)
        ]
        raised = set(subject.settings.severities or ()) - notes
        self._with_notes = {*named, *raised}.intersection(having("fixed_when_named"))
        self._range = subject.clip.span(*scope.frames) if scope.frames else slice(0, len(subject.motion))
        self._spent: list[Task] = []  # applied in part; fixing what they leave would overrule the strength
        self._tried = Tried()
        self._order = fixes.in_order(subject)
        self._region: Mask = np.ones(len(subject.motion), bool)
        if scope != Scope() or subject.settings.only is not None:
            margin = subject.motion.samples(FOLLOW_UP_S)
            near = (spans.widened(hit.span, margin) for _, hit in self._findings(self._checks))
            self._region = spans.to_mask(near, len(self._region))

    def run(self) -> Steps[list[Repair]]:
        already = len(self._session.kept)
        for sweep in range(MOST_SWEEPS):
            kept = len(self._session.kept)
            for at, fix in enumerate(self._order):
                start, end = (1 - 0.25**sweep * (1 - 0.75 * index / len(fixes.FIXES)) for index in (at, at + 1))
                for _ in range(MOST_ROUNDS):
                    yield start
                    if not (tasks := self._waiting(fix)):
                        break
                    reached = start + 0.75 * (end - start)
                    yield from within(self._round(tasks), start, reached)
                    start = reached
            if len(self._session.kept) == kept:
                break
            self._session.forget_spoiled()
            self._tried.forget_outdated()
        return [*self._session.kept[already:], *self._reasons(), *self._doubts()]

    def _chosen(self, checks: Iterable[Check]) -> Iterator[tuple[Check, Hit]]:
        """Yields the open findings within the scope, cut to its frames."""
        analysis = self._session.analysis
        skeleton, top = analysis.subject.clip.skeleton, analysis.subject.body.tree.members[0]
        for check in checks:
            for hit in analysis.open_hits(check):
                named = {skeleton.names[bone] for bone in (hit.bones if hit.bone is not None else (top,))}
                span = slice(max(hit.span.start, self._range.start), min(hit.span.stop, self._range.stop))
                if spans.size(span) > 0 and (self._scope.bones is None or named.intersection(self._scope.bones)):
                    yield check, hit if hit.is_sudden else replace(hit, span=span)

    def _findings(self, checks: Iterable[Check]) -> Iterator[tuple[Check, Hit]]:
        """Yields the findings that are still to be fixed."""
        for check, hit in self._chosen(checks):
            is_spent = any(task.check is check and matching.overlaps(task.hit, hit) for task in self._spent)
            is_due = (not hit.is_note or check.id in self._with_notes) and not is_spent and self._region[hit.span].any()
            if is_due and not self._session.analysis.is_blocked(check, hit):
                yield check, hit

    def _options(self, check: Check, hit: Hit) -> list[Task]:
        """Returns the finding's fixes in the order to try. One that moves the rest of the clip is never a fallback."""
        offered = fixes.offered(self._session.analysis.subject, check.id, hit)
        is_narrowed = self._scope.frames is not None or self._scope.bones is not None
        suited = (fix for at, fix in enumerate(offered) if fix.is_local or (at == 0 and not is_narrowed))
        return [Task(check, hit, fix) for fix in suited]

    def _waiting(self, fix: Fix) -> list[Task]:
        """Returns each finding's first untried fix, if that is this fix or one that comes earlier in the order."""
        checks = [check for check in self._checks if check.id in fix.checks]
        findings = self._findings(checks)
        untried = (
            next((t for t in self._options(*finding) if not self._tried.failure(t)), None) for finding in findings
        )
        order = self._order
        return sorted(
            (task for task in untried if task and order.index(task.fix) <= order.index(fix)), key=self._urgency
        )

    def _urgency(self, task: Task) -> tuple[int, float]:
        """Returns a sort key: a parent's glitch before its children's, and otherwise the worst first."""
        depths = (len(self._session.analysis.subject.body.tree.lineage(bone)) for bone in task.hit.bones)
        return min(depths, default=0) if task.check.group == "Time" else 0, -task.check.severity_ratio(task.hit.value)

    def _round(self, tasks: list[Task]) -> Steps[None]:
        """Applies the tasks that do no harm, and keeps those that one analysis then shows to have helped."""
        attempts = dict[Attempt, Task]()
        for at, task in enumerate(tasks):
            if not any(self._must_wait(task, attempt) for attempt in attempts):
                outcome = yield from within(self._attempt(task), at / len(tasks), (at + 1) / len(tasks))
                if isinstance(outcome, Attempt):
                    attempts[outcome] = task
                else:
                    self._tried.add(task, outcome.repair, outcome.harms)
        judged = yield from within(self._session.keeping_good(), 1, 1)
        for attempt, repair in judged.items():
            self._tried.add(attempts[attempt], repair)
            if repair.status != "applied":
                continue
            reach = self._session.analysis.subject.motion.samples(RETRY_S)
            self._tried.note_change(attempt.goals.bones, spans.dilated(attempt.changed, reach))
            if self._tuning.strength < 1:
                self._spent.append(attempts[attempt])

    def _attempt(self, task: Task) -> Steps[Attempt | Failure]:
        """Tries the fix. If it narrowly does harm within its blend, tries once more with a longer or shorter blend."""
        if self._tried.keeps_returning(task):
            return Failure(messages.refused(self._session.analysis, task.check, task.hit, task.fix, RETURNS))
        first = yield from self._session.attempting(task.fix, task.check, Request(task.hit, self._tuning))
        if isinstance(first, Attempt) or not first.harms or not task.fix.is_local:
            return first
        harm = first.harms[0]
        is_inside = task.hit.span.start <= harm.worst < task.hit.span.stop
        blend = BLENDS_S[1] if harm.kind == "jolt" else max(self._tuning.blend / 2, BLENDS_S[0])
        is_near_miss = harm.kind != "distance" and harm.excess < BLEND_GAIN_SHARE * harm.after
        if (is_inside and not task.hit.is_sudden) or not is_near_miss or blend == self._tuning.blend:
            return first
        request = Request(task.hit, replace(self._tuning, blend=blend))
        second = yield from self._session.attempting(task.fix, task.check, request)
        return second if isinstance(second, Attempt) else first

    def _must_wait(self, task: Task, pending: Attempt) -> bool:
        """Returns whether a pending fix may have changed the finding, which then has to be found again."""
        subject, bones = self._session.analysis.subject, set(task.hit.bones)
        if not pending.changed[spans.widened(task.hit.span, subject.motion.samples(APART_S))].any():
            return False
        is_same_event = task.hit.is_sudden and spans.shared(task.hit.span, pending.request.hit.span)
        if task.check.reads_own_motion and not is_same_event:
            return not bones.isdisjoint(pending.request.hit.bones) or not pending.fix.is_local
        # Whether a foot has to hold still depends on the others.
        is_footwork = task.check.group == "Contact" and any(leg.foot in bones for leg in subject.body.legs)
        return is_footwork or not bones or not bones.isdisjoint(pending.goals.bones)

    def _reasons(self) -> Iterator[Repair]:
        for check, hit in self._findings(self._checks):
            tried = (self._tried.failure(task) for task in self._options(check, hit))
            if first := next((repair for repair in tried if repair), None):
                yield replace(first, **self._session.analysis.place(check, hit))

    def _doubts(self) -> Iterator[Repair]:
        for check, hit in self._chosen(self._checks):
            if hit.confidence < DOUBTFUL and (options := self._options(check, replace(hit, is_note=False))):
                yield messages.doubted(self._session.analysis, check, hit, options[0].fix)
