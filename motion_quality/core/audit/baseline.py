"""Findings that were accepted, so that only new ones fail a gate."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..analysis import matching
from ..checks import CHECKS
from ..data.report import ClipReport, Finding, Severity


@dataclass(frozen=True, kw_only=True)
class Known:
    """An accepted finding. Its times are seconds from the clip's start, so they survive a new rate or first frame."""

    check: str
    severity: Severity
    bone: str | None
    start: float
    end: float
    value: float


@dataclass(frozen=True, kw_only=True)
class Entry:
    armature: str
    action: str
    profile: str
    game_share: float | None = None
    findings: tuple[Known, ...]


def entry_for(clip: ClipReport, earlier: Entry | None) -> Entry:
    """Accepts the clip's findings, and keeps the earlier ones of any check that did not run."""
    ran = {check for check, result in clip.checks.items() if result.status != "crashed"}
    kept = [each for each in (earlier.findings if earlier else ()) if each.check not in ran]
    own = [_known(clip, each) for each in (*clip.findings, *clip.accepted)]
    findings = tuple(sorted(kept + own, key=lambda each: (each.start, each.check, each.bone or "")))
    return Entry(
        armature=clip.armature, action=clip.action, profile=clip.profile, game_share=clip.game_share, findings=findings
    )


def applied(clip: ClipReport, entry: Entry) -> ClipReport:
    """Sets aside the findings that the entry accepts. Each accepts only one, so a second slide beside it is new."""
    left, new, accepted = list(entry.findings), list[Finding](), list[Finding]()
    for each in clip.findings:
        own = _known(clip, each)
        fitting = (
            known
            for known in left
            if known.check == own.check
            and matching.is_known(
                CHECKS[own.check], _occurrence(own, each.bones), [_occurrence(known)], matching.SLACK_S
            )
        )
        if known := min(
            fitting, key=lambda known: (known.bone != own.bone, abs(known.start - own.start)), default=None
        ):
            left.remove(known)
        (accepted if known else new).append(each)
    return replace(clip, findings=tuple(new), accepted=tuple(accepted))


def _known(clip: ClipReport, finding: Finding) -> Known:
    start, end = (round((each - clip.frame_start) / clip.fps, 3) for each in (finding.frame_start, finding.frame_end))
    return Known(
        check=finding.check, severity=finding.severity, bone=finding.bone, start=start, end=end, value=finding.value
    )


def _occurrence(known: Known, bones: tuple[str, ...] = ()) -> matching.Occurrence:
    return matching.Occurrence(known.bone, bones, known.start, known.end, known.value, known.severity == "info")
