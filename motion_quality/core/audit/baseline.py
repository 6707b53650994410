"""Findings that were accepted, so that only new ones fail a gate."""

from __future__ import annotations

from collections.abc import Iterable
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


@dataclass(frozen=True)
class Acceptance:
    """What one run accepts in one clip."""

    entry: Entry
    checks: frozenset[str]  # those that ran

    @classmethod
    def of(cls, clip: ClipReport) -> Acceptance:
        findings = tuple(_known(clip, finding) for finding in (*clip.findings, *clip.accepted))
        names = {name: getattr(clip, name) for name in ("armature", "action", "profile", "game_share")}
        ran = frozenset(check for check, result in clip.checks.items() if result.status in ("passed", "found"))
        return cls(Entry(**names, findings=findings), ran)

    def over(self, entries: Iterable[Entry]) -> list[Entry]:
        """Returns a file's entries with this clip's replaced. The findings of a check that did not run are kept."""
        by_clip = {(entry.armature, entry.action): entry for entry in entries}
        key = self.entry.armature, self.entry.action
        kept = [known for known in by_clip[key].findings if known.check not in self.checks] if key in by_clip else []
        findings = sorted([*kept, *self.entry.findings], key=lambda known: (known.start, known.check, known.bone or ""))
        by_clip[key] = replace(self.entry, findings=tuple(findings))
        return [by_clip[key] for key in sorted(by_clip)]


def applied(clip: ClipReport, entry: Entry) -> ClipReport:
    """Sets aside the findings that the entry accepts. Each accepts only one, so a second slide beside it is new."""
    left, new, accepted = list(entry.findings), list[Finding](), list[Finding]()
    for finding in clip.findings:
        seen = _known(clip, finding)
        fitting = (
            known
            for known in left
            if known.check == seen.check
            and matching.is_known(
                CHECKS[seen.check], _occurrence(seen, finding.bones), [_occurrence(known)], matching.SLACK_S
            )
        )
        if known := min(
            fitting, key=lambda known: (known.bone != seen.bone, abs(known.start - seen.start)), default=None
        ):
            left.remove(known)
        (accepted if known else new).append(finding)
    return replace(clip, findings=tuple(new), accepted=tuple(accepted))


def _known(clip: ClipReport, finding: Finding) -> Known:
    start, end = (round((frame - clip.frame_start) / clip.fps, 3) for frame in (finding.frame_start, finding.frame_end))
    return Known(
        check=finding.check, severity=finding.severity, bone=finding.bone, start=start, end=end, value=finding.value
    )


def _occurrence(known: Known, bones: tuple[str, ...] = ()) -> matching.Occurrence:
    return matching.Occurrence(known.bone, bones, known.start, known.end, known.value, known.severity == "info")
