"""Applies fixes to a draft, measures their harm, and keeps the analysis up to date."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_

from ..analysis.run import Analysis
from ..checks.base import Check
from ..config.settings import Settings
from ..data.expected import Expected
from ..data.report import Repair
from ..fixes.base import CannotFix, Fix, Request
from ..math import spans
from ..math.arrays import Mask
from ..posing.pose import Goals
from ..subject import Subject
from . import editable, harm, messages, planning, verify
from .draft import Draft
from .harm import Harm, acceleration, distance, flight, footing, joining, parting
from .harm.model import Change, worst_first
from .harm.origin import Origin
from .steps import Steps, within
from .verify import Attempt

MOST_SPARINGS = 3  # times that a fix is taken back from where it does harm; each can uncover another place
LEAST_SPARED_S = 1.0  # of a finding; sparing frames of a shorter one would leave it as it is


@dataclass(frozen=True)
class Failure:
    repair: Repair
    harms: Sequence[Harm] = ()  # the worst first; none if the fix could not be made


class Session:
    def __init__(self, draft: Draft, settings: Settings, analysis: Analysis | None = None) -> None:
        """Starts a session. `analysis` is that of the draft as it stands, if there is one already."""
        self._draft = draft
        self.analysis = analysis or Analysis(draft.clip(), settings)
        self.kept: list[Repair] = []  # one for each of the draft's applied goals
        self.pending: list[Attempt] = []  # applied since the analysis, and not yet judged by it
        self._origin = Origin.of(self.analysis.subject)
        self._spoiled: dict[str, list[slice]] = {}  # by fix, where an attempt of it gave a pose a new finding

    def expect(self, contacts: tuple[Expected, ...]) -> None:
        """Has all later analyses look for these contacts of a reference."""
        self.analysis = self.analysis.expecting(contacts)
        self._origin = Origin.of(self.analysis.subject)

    def fixing(self, fix: Fix, check: Check, request: Request) -> Steps[Repair]:
        """Applies one fix that the user asked for, and keeps it even if it does harm. Raises CannotFix."""
        before = self.analysis
        attempt = yield from self._attempted(fix, check, request)
        after = before.updated(self._draft.clip())
        verdict = verify.judge(attempt, before, after)
        if attempt.echoes and verdict.harm:
            self._draft.undo()
            raise CannotFix(messages.written_up(attempt, verdict, before, is_kept=False).message)
        self._accept([attempt], after)
        self.kept.append(messages.written_up(attempt, verdict, before, is_kept=True))
        return self.kept[-1]

    def applying_unless_harmful(self, goals: Goals, standard: Subject, unsound: Mask) -> Steps[list[Harm]]:
        """Applies goals that belong to no finding. If they do harm, takes them back and returns that harm.

        `standard` and `unsound` are as in `harm.find`. The caller adds the entry to `kept`. Raises CannotFix.
        """
        before = self.analysis
        yield from self._draft.applying(goals, before.subject.body.leg_length)
        clip = self._draft.clip()
        if harms := harm.find(standard, clip, goals.span, unsound):
            self._draft.undo()
            return harms
        self.analysis = before.updated(clip)
        self._origin = Origin.of(self.analysis.subject)
        return []

    def attempting(self, fix: Fix, check: Check, request: Request) -> Steps[Attempt | Failure]:
        """Applies a fix and leaves it pending. If it cannot be made, or does harm, returns why instead."""
        try:
            attempt = yield from self._attempted(fix, check, request)
        except CannotFix as reason:
            return Failure(messages.refused(self.analysis, check, request.hit, fix, str(reason)))
        if attempt.harms:
            self._draft.undo()
            verdict = verify.rejected(attempt, self.analysis)
            return Failure(messages.written_up(attempt, verdict, self.analysis, is_kept=False), attempt.harms)
        self.pending.append(attempt)
        return attempt

    def keeping_good(self) -> Steps[dict[Attempt, Repair]]:
        """Judges the pending attempts by one analysis, and takes back those that fail.

        An attempt that is worth making again gets no entry: one that was planned on top of a failed one, or one
        that can leave out the frames where it failed.
        """
        before, failed = self.analysis, dict[Attempt, Repair]()
        while self.pending:
            after = before.updated(self._draft.clip())
            verdicts: dict[Attempt, verify.Verdict] = {}
            for attempt in self.pending:
                yield len(verdicts) / len(self.pending)
                verdicts[attempt] = verify.judge(attempt, before, after)
            repairs = {
                attempt: messages.written_up(attempt, verdict, before, verdict.is_good)
                for attempt, verdict in verdicts.items()
            }
            if bad := [attempt for attempt in self.pending if not verdicts[attempt].is_good]:
                for attempt in bad:
                    if not self._can_spare(attempt, verdicts[attempt].spoiled):
                        failed[attempt] = repairs[attempt]
                yield from within(self._take_back(bad), 1, 1)
            else:
                self._accept(self.pending, after)
                self.kept += repairs.values()
                self.pending = []
                return failed | repairs
        return failed

    def forget_spoiled(self) -> None:
        """Lets each fix try again the frames that it has learned to leave out, as it would in a new session."""
        self._spoiled = {}

    def _attempted(self, fix: Fix, check: Check, request: Request) -> Steps[Attempt]:
        """Applies the fix in the least harmful way that it has."""
        subject = self._posed()
        pose = planning.pose_for(subject, fix, request)
        can_skip, known = self._can_skip(fix, request), self._spoiled.get(fix.id)
        goals = planning.spared(pose, known) if can_skip and known else None
        best = yield from self._applied(subject, fix, check, request, goals or planning.goals_of(pose, fix))
        if best.harms and fix.second_plan and not pose.is_last_resort:
            with suppress(CannotFix):
                second = planning.goals_for(subject, replace(fix, plan=fix.second_plan), request)
                best = yield from self._better(best, subject, second)
        for _ in range(MOST_SPARINGS if can_skip else 0):
            if not best.harms or not (goals := planning.spared(pose, [found.span for found in best.harms])):
                break
            earlier = best
            best = yield from self._better(best, subject, goals)
            if best is earlier:
                break
        if not self._draft.is_hand_keyed or not editable.applies(best):
            return best
        applying = partial(self._applied, subject, fix, check, request)
        return (yield from editable.instead_of(best, self._draft, self.analysis, applying))

    def _can_skip(self, fix: Fix, request: Request) -> bool:
        return fix.can_skip and spans.size(request.hit.span) >= self.analysis.subject.motion.samples(LEAST_SPARED_S)

    def _can_spare(self, attempt: Attempt, places: tuple[slice, ...]) -> bool:
        """Notes the places, and says whether any is new to a fix that can leave it out."""
        if not self._can_skip(attempt.fix, attempt.request):
            return False
        known = self._spoiled.setdefault(attempt.fix.id, [])
        new = [place for place in places if not any(spans.shared(place, earlier) for earlier in known)]
        known += new
        return bool(new)

    def _better(self, applied: Attempt, subject: Subject, goals: Goals) -> Steps[Attempt]:
        """Replaces the applied attempt by these goals, if they do less harm."""
        self._draft.undo()
        with suppress(CannotFix):
            other = yield from self._applied(subject, applied.fix, applied.check, applied.request, goals)
            if sum(found.excess for found in other.harms) < sum(found.excess for found in applied.harms):
                return other
            self._draft.undo()
        yield from self._draft.applying(applied.goals, subject.body.leg_length)
        return applied

    def _posed(self) -> Subject:
        """Returns the analyzed subject with the pending attempts' poses, but with its contacts from before them."""
        subject = self.analysis.subject
        return subject.reposed(replace(self._draft.clip(), expected=subject.clip.expected)) if self.pending else subject

    def _applied(self, subject: Subject, fix: Fix, check: Check, request: Request, goals: Goals) -> Steps[Attempt]:
        changed = yield from self._draft.applying(goals, subject.body.leg_length)
        elsewhere = changed & ~spans.to_mask([goals.span], len(changed))
        mended = verify.defects_of(subject, fix, request.hit, elsewhere)
        defects = reduce(or_, (attempt.mended for attempt in self.pending), mended)
        alone = Change.of(subject, self._draft.clip(), spans.hull(spans.runs(changed)), defects)
        change = alone if subject is self.analysis.subject else alone.since(self.analysis.subject, defects)
        moved, echoes = messages.most_moved(alone, check, goals), not goals.cure and bool(elsewhere.any())
        attempt = Attempt(fix, check, request, goals, changed, mended, [], *moved, echoes=echoes)
        if not fix.is_comparable:
            return attempt
        harms: list[Harm] = [
            *acceleration.worsened(change),
            *footing.worsened(change),
            *flight.worsened(change),
            *distance.worsened(alone, goals.bones, verify.defect_cm(check, request, alone), not fix.is_local),
        ]
        if request.hit.kind != "stray":  # a calibration pose is no join, although other takes have it too
            harms += joining.worsened(alone, request.ends, request.tuning.strength)
        if intent := planning.intent_of(subject, fix, request):
            harms += parting.worsened(alone, intent)
        harms = worst_first([*harms, *self._origin.worsened(change)] if fix.can_skip or not harms else harms)
        if goals.travel is not None:  # a path's turns only fall on other footfalls, which are planted next
            harms = [found for found in harms if found.kind != "slide"]
        elif request.hit.cause and check.id == "foot_slide":  # and so are the feet that slid before the travel changed
            harms = [found for found in harms if found.kind != "slide" or found.before < footing.TRAVEL_CM]
        return replace(attempt, harms=harms)

    def _accept(self, attempts: Sequence[Attempt], after: Analysis) -> None:
        if all(attempt.fix.is_comparable for attempt in attempts):
            defects = reduce(or_, (attempt.mended for attempt in attempts), self._origin.defects)
            self._origin = replace(self._origin, defects=defects)
        else:
            self._origin = Origin.of(after.subject)
        self.analysis = after

    def _take_back(self, bad: list[Attempt]) -> Steps[None]:
        """Undoes these and all after them, then applies again those that do not build on what is gone."""
        first = self.pending.index(bad[0])
        later, gone = self.pending[first:], list[Attempt]()
        del self.pending[first:]
        for _ in later:
            self._draft.undo()
        for attempt in later:
            if attempt in bad or any(attempt.overlaps(undone) for undone in gone):
                gone.append(attempt)
                continue
            try:
                yield from self._draft.applying(attempt.goals, self.analysis.subject.body.leg_length)
                self.pending.append(attempt)
            except CannotFix:
                gone.append(attempt)
