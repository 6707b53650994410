"""Applies fixes to a draft and analyzes it again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..analysis.run import Analysis
from ..checks.base import Check
from ..config.settings import Settings
from ..data.report import Repair
from ..fixes.base import CannotFix, Fix, Request
from ..posing.pose import Goals
from . import planning, verify
from .draft import Draft
from .verify import Attempt


class Session:
    def __init__(self, draft: Draft, settings: Settings, analysis: Analysis | None = None) -> None:
        """`analysis` is that of the draft as it stands, if there is one already."""
        self._draft = draft
        self.analysis = analysis or Analysis(draft.clip(), settings)
        self.kept: list[Repair] = []  # one for each of the draft's applied goals

    def fix(self, fix: Fix, check: Check, request: Request) -> Repair:
        """One fix that the user asked for, kept even if it does harm. Raises CannotFix."""
        attempt = self.attempt(fix, check, request, self.plan(fix, request))
        before, after = self.analysis, self._analyzed()
        outcome = verify.judge(attempt, before, after)
        if attempt.echoes and outcome.harm:
            self._draft.undo()
            raise CannotFix(verify.written_up(attempt, outcome, before, after, is_kept=False).message)
        self.analysis = after
        self.kept.append(verify.written_up(attempt, outcome, before, after, is_kept=True))
        return self.kept[-1]

    def plan(self, fix: Fix, request: Request) -> Goals:
        return planning.goals_for(self.analysis.subject, fix, request)

    def attempt(self, fix: Fix, check: Check, request: Request, goals: Goals) -> Attempt:
        return Attempt(fix, check, request, goals, self._draft.apply(goals, self.analysis.subject.body.leg_length))

    def keep_good(self, attempts: Sequence[Attempt]) -> dict[Attempt, Repair]:
        """Judges the attempts since the last analysis together, and takes back those that do not hold."""
        before, repairs = self.analysis, dict[Attempt, Repair]()
        while attempts:
            after = self._analyzed()
            outcomes = {attempt: verify.judge(attempt, before, after) for attempt in attempts}
            repairs |= {a: verify.written_up(a, each, before, after, each.is_good) for a, each in outcomes.items()}
            first_bad = next((at for at, attempt in enumerate(attempts) if not outcomes[attempt].is_good), None)
            if first_bad is None:
                self.analysis = after
                self.kept += [repairs[attempt] for attempt in attempts]
                break
            for _ in attempts[first_bad:]:
                self._draft.undo()
            attempts = [
                *attempts[:first_bad],
                *self._again([a for a in attempts[first_bad:] if outcomes[a].is_good], repairs),
            ]
        return repairs

    def _again(self, attempts: list[Attempt], repairs: dict[Attempt, Repair]) -> list[Attempt]:
        applied = []
        for attempt in attempts:
            try:
                self._draft.apply(attempt.goals, self.analysis.subject.body.leg_length)
                applied.append(attempt)
            except CannotFix as reason:
                repairs[attempt] = replace(repairs[attempt], status="refused", message=str(reason))
        return applied

    def _analyzed(self) -> Analysis:
        subject = self.analysis.subject
        settings = replace(subject.settings, profile=subject.profile.id)
        return Analysis(self._draft.clip(), settings, subject.body, self.analysis.settled)
