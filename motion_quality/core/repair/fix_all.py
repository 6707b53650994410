"""Fix All: each finding's best fix, causes before symptoms, in rounds that one analysis each verifies."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .. import fixes
from ..analysis import matching
from ..checks import enabled
from ..checks.base import Check
from ..data.hit import DOUBTFUL, Hit
from ..data.report import Repair
from ..fixes.base import BLENDS_S, Fix, Request, Tuning
from ..math import spans
from ..math.arrays import Mask
from . import messages
from .session import Session
from .verify import Attempt

MOST_SWEEPS = 8  # over all findings; it ends sooner, once a sweep changes nothing
MOST_ROUNDS = 40  # of one fix in a sweep; findings seldom lie a tenth as deep on each other
FOLLOW_UP_S = 0.3  # a run that was narrowed fixes what turns up only this near to what it was asked for
APART_S = 0.2  # a finding this near to another's fix may have changed with it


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
        self._session, self._scope, self._tuning = session, scope, tuning
        subject = session.analysis.subject
        named = (subject.settings.only or ()) if scope.checks is None else scope.checks
        wanted = (each for each in enabled(subject.settings) if scope.checks is None or each.id in named)
        notes = {check for check, severity in (subject.settings.severities or {}).items() if severity == "info"}
        self._checks = [
            each for each in wanted if each.id in named or not (each.changes_performance or each.id in notes)
        ]
        self._range = subject.clip.span(*scope.frames) if scope.frames else slice(0, len(subject.motion))
        self._spent: list[_Task] = []  # applied in part; fixing what they leave would overrule the strength
        self._failed: dict[tuple[object, ...], tuple[_Task, Repair]] = {}
        self._region: Mask = np.ones(len(subject.motion), bool)
        if scope != Scope() or subject.settings.only is not None:
            margin = subject.motion.samples(FOLLOW_UP_S)
            near = (spans.widened(hit.span, margin) for _, hit in self._findings(self._checks))
            self._region = spans.to_mask(near, len(self._region))

    def run(self, progress: Callable[[float], None]) -> list[Repair]:
        already = len(self._session.kept)
        for sweep in range(MOST_SWEEPS):
            changed = np.zeros(len(self._region), bool)
            for at, fix in enumerate(fixes.FIXES.values()):
                progress(1 - 0.25**sweep * (1 - 0.75 * at / len(fixes.FIXES)))
                for _ in range(MOST_ROUNDS):
                    if not (waiting := self._waiting(fix)):
                        break
                    changed |= self._round(waiting)
            if not changed.any():
                break
            self._session.settle()
            if sweep < MOST_SWEEPS - 1:
                self._forget_failures(changed)
        return [*self._session.kept[already:], *self._reasons(), *self._doubts()]

    def _forget_failures(self, changed: Mask) -> None:
        """A fix may work now that the motion under it has changed."""
        self._failed = {key: each for key, each in self._failed.items() if not changed[each[0].hit.span].any()}

    def _chosen(self, checks: Iterable[Check]) -> Iterator[tuple[Check, Hit]]:
        """The open findings within the scope, cut to its frames."""
        analysis = self._session.analysis
        skeleton, top = analysis.subject.clip.skeleton, analysis.subject.body.tree.members[0]
        for check in checks:
            for hit in analysis.open_hits(check):
                named = {skeleton.names[bone] for bone in (hit.bones if hit.bone is not None else (top,))}
                span = slice(max(hit.span.start, self._range.start), min(hit.span.stop, self._range.stop))
                if spans.size(span) > 0 and (self._scope.bones is None or named.intersection(self._scope.bones)):
                    yield check, hit if hit.is_sudden else replace(hit, span=span)

    def _findings(self, checks: Iterable[Check]) -> Iterator[tuple[Check, Hit]]:
        """Those that are still to be fixed."""
        for check, hit in self._chosen(checks):
            spent = (task.hit for task in self._spent if task.check is check and spans.shared(task.hit.span, hit.span))
            is_spent = any(matching.concerns_same_bones(hit, each) for each in spent)
            is_due = not hit.is_note and not is_spent and self._region[hit.span].any()
            if is_due and not self._session.analysis.is_blocked(check, hit):
                yield check, hit

    def _options(self, check: Check, hit: Hit) -> list[_Task]:
        """In the order in which they are tried. What moves the rest of the clip is only ever a first choice."""
        offered = fixes.offered(self._session.analysis.subject, check.id, hit)
        is_narrowed = self._scope.frames is not None or self._scope.bones is not None
        suited = [fix for at, fix in enumerate(offered) if fix.is_local or (at == 0 and not is_narrowed)]
        blends = dict.fromkeys((self._tuning.blend, BLENDS_S[1], max(self._tuning.blend / 2, BLENDS_S[0])))
        has_blend = spans.size(hit.span) < len(self._region)
        return [
            _Task(check, hit, fix, replace(self._tuning, blend=blend))
            for fix in suited
            for blend in (blends if fix.is_local and has_blend else [self._tuning.blend])
        ]

    def _waiting(self, fix: Fix) -> list[list[_Task]]:
        """The untried options of each finding whose next option is this fix or an earlier one."""
        findings = self._findings(each for each in self._checks if each.id in fix.checks)
        untried = ([task for task in self._options(*each) if task.key not in self._failed] for each in findings)
        order = list(fixes.FIXES.values())
        return sorted(
            (tasks for tasks in untried if tasks and order.index(tasks[0].fix) <= order.index(fix)),
            key=lambda tasks: self._urgency(tasks[0]),
        )

    def _urgency(self, task: _Task) -> tuple[int, float]:
        """The worst comes first, but a bone's own fault comes before that of the bones that it carries."""
        depths = (len(self._session.analysis.subject.body.tree.lineage(bone)) for bone in task.hit.bones)
        return min(depths, default=0) if task.check.group == "Time" else 0, -task.check.severity_ratio(task.hit.value)

    def _round(self, waiting: list[list[_Task]]) -> Mask:
        """Gives each finding its first harmless option, and keeps those that help. Returns the changed samples."""
        attempts = dict[Attempt, list[_Task]]()
        for tasks in waiting:
            if any(self._must_wait(tasks[0], attempt) for attempt in attempts):
                continue
            blends = [each for each in tasks if each.fix is tasks[0].fix]
            for at, task in enumerate(blends):
                outcome = self._session.attempt(task.fix, task.check, Request(task.hit, task.tuning))
                if isinstance(outcome, Attempt):
                    attempts[outcome] = blends[at:]
                    break
                self._failed[task.key] = task, outcome
        changed = np.zeros(len(self._region), bool)
        for attempt, repair in self._session.keep_good().items():
            if repair.status != "applied":
                # Another blend can avoid harm, but seldom makes a fix help.
                self._failed |= {task.key: (task, repair) for task in attempts[attempt]}
                continue
            changed |= attempt.changed
            if self._tuning.strength < 1:
                self._spent.append(attempts[attempt][0])
        return changed

    def _must_wait(self, task: _Task, pending: Attempt) -> bool:
        """Whether a pending fix may have changed the finding, which then has to be found again."""
        subject, bones = self._session.analysis.subject, set(task.hit.bones)
        if not pending.changed[spans.widened(task.hit.span, subject.motion.samples(APART_S))].any():
            return False
        is_same_event = task.hit.is_sudden and spans.shared(task.hit.span, pending.request.hit.span)
        if task.check.group in ("Time", "Data") and not is_same_event:
            # These judge a bone's own motion, whatever carries it.
            return not bones.isdisjoint(pending.request.hit.bones) or not pending.fix.is_local
        # Whether a foot has to hold still depends on the others.
        is_footwork = task.check.group == "Contact" and any(leg.foot in bones for leg in subject.body.legs)
        return is_footwork or not bones or not bones.isdisjoint(pending.goals.bones)

    def _reasons(self) -> Iterator[Repair]:
        for check, hit in self._findings(self._checks):
            tried = (self._failed.get(task.key) for task in self._options(check, hit))
            if first := next((each for each in tried if each), None):
                yield first[1]

    def _doubts(self) -> Iterator[Repair]:
        for check, hit in self._chosen(self._checks):
            if hit.confidence < DOUBTFUL and (options := self._options(check, replace(hit, is_note=False))):
                yield messages.doubted(self._session.analysis, check, hit, options[0].fix)
