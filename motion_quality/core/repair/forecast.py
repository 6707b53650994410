"""Chooses between Fix All and Clean Up Take, and tells from a report what the choice will leave."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .. import checks
from ..config.profiles import PROFILES
from ..data.report import ClipReport, Finding, Repair

# Local fixes blend over 0.3 s on each side, so at one a second they run into each other and rewrite the take anyway.
DENSE_PER_S = 1.0
LEAST_DENSE = 5  # defects; fewer are a few defects, however short the take
MENDED_POSES = ("joint_limit", "twist", "self_penetration")  # by a clean-up

Reason = Literal["question", "blocked", "tool", "no_fix", "performance", "failed"]


@dataclass(frozen=True)
class Forecast:
    """The warnings and errors of a report, by their indices: those that will be tried, and why the others stay."""

    is_clean_up: bool
    tried: tuple[int, ...]
    left: dict[int, Reason]


def of(report: ClipReport, is_cleaned: bool = False) -> Forecast:
    """A take that `is_cleaned` already gets local fixes for what that left."""
    is_clean_up = not is_cleaned and _is_wrong_throughout(report)
    reasons = {
        at: _why_left(report, finding, is_clean_up)
        for at, finding in enumerate(report.findings)
        if finding.severity != "info"
    }
    tried = tuple(at for at, reason in reasons.items() if reason is None)
    return Forecast(is_clean_up, tried, {at: reason for at, reason in reasons.items() if reason})


def _is_wrong_throughout(report: ClipReport) -> bool:
    """Whether it is capture that is noisy or drifts as a whole, or is dense with defects. Keyed motion never is."""
    if report.profile not in PROFILES or PROFILES[report.profile].is_keyframed:
        return False
    defects = [finding for finding in report.findings if finding.severity != "info" and finding.fixes]
    if any(finding.check in checks.having("shaking") and not checks.is_local(report, finding) for finding in defects):
        return True
    if any(finding.cause == "height_drift" for finding in defects):
        return True
    defects = [finding for finding in defects if finding.check not in MENDED_POSES]
    count = sum(_why_left(report, finding, is_clean_up=True) is None for finding in defects)
    return count >= max(LEAST_DENSE, DENSE_PER_S * (report.frame_end - report.frame_start) / report.fps)


def _why_left(report: ClipReport, finding: Finding, is_clean_up: bool) -> Reason | None:
    check = checks.CHECKS.get(finding.check)
    if finding.symptom_of in _blocking_causes():
        return "blocked"
    if not finding.fixes or not check:
        return "question" if finding.answers else "tool" if finding.tools else "no_fix"
    if check.changes_performance and not (is_clean_up and check.id in MENDED_POSES):
        return "performance"
    return "failed" if not is_clean_up and failures(report, finding) else None


def _blocking_causes() -> set[str]:
    return {cause.id for check in checks.CHECKS.values() for cause in check.blocking_causes}


def failures(report: ClipReport, finding: Finding) -> list[Repair]:
    """Returns the fixes of this finding that the last run dropped or refused."""
    place = finding.check, finding.bone, finding.frame_start
    return [
        repair
        for repair in report.repairs
        if repair.status != "applied" and (repair.check, repair.bone, repair.frame_start) == place
    ]
