"""A comparison for people to read."""

from __future__ import annotations

from ...core.checks import is_customary
from ...core.compare.report import QUANTITIES, Comparison, Difference
from ...core.data.report import ClipReport, Finding, with_unit
from .report_text import WHOLE_BODY, aligned, counted, frame_range, printable, unchecked, with_limit


def dumps(comparison: Comparison) -> str:
    lines = [f"{role}: {played(clip)}" for role, clip in sides(comparison).items()]
    lines += aligned([(label.lower(), text) for label, text in summary(comparison).items()], "  ")
    rows: list[tuple[str, ...]] = [
        (
            origin,
            finding.severity,
            frame_range(finding),
            finding.check,
            finding.bone or WHOLE_BODY.lower(),
            with_limit(finding),
        )
        for origin, findings in by_origin(comparison).items()
        for finding in findings
    ]
    lines += aligned(rows, "  ")
    lines += [f"  note: {note}" for note in all_notes(comparison)]
    return "".join(printable(line).rstrip() + "\n" for line in (*lines, "", verdict(comparison)))


def sides(comparison: Comparison) -> dict[str, ClipReport]:
    return {"reference": comparison.reference, "candidate": comparison.candidate}


def by_origin(comparison: Comparison) -> dict[str, tuple[Finding, ...]]:
    """A note that most clips get is listed only if the two differ in it."""
    inherited = tuple(finding for finding in comparison.inherited if not is_customary(finding))
    return {"introduced": comparison.introduced, "inherited": inherited, "removed": comparison.removed}


def played(clip: ClipReport) -> str:
    return f"{clip.armature} > {clip.action}, frames {frame_range(clip)} at {clip.sample_rate:g} Hz"


def amount(value: float, unit: str) -> str:
    return with_unit(f"{value:,.{2 if value < 10 else 0}f}", unit)


def summary(comparison: Comparison) -> dict[str, str]:
    def worst(difference: Difference, unit: str) -> str:
        return (
            f"{amount(difference.max, unit)} on {difference.worst_bone} at frame {difference.worst_frame:g}"
            if difference.max
            else "no difference"
        )

    rows = {
        name.title(): (f"mean {amount(difference.mean, QUANTITIES[name])}, up to " if difference.max else "")
        + worst(difference, QUANTITIES[name])
        for name, difference in comparison.differences.items()
    }
    return rows | ({"Detail Lost": f"up to {worst(lost, 'cm')}"} if (lost := comparison.detail_lost) else {})


def all_notes(comparison: Comparison) -> list[str]:
    """Returns the notes, led by the checks that did not run and so could blame nothing."""
    gaps = (
        f"{', '.join(checks)} {status} on the {role}: {reason}"
        for role, clip in sides(comparison).items()
        for (status, reason), checks in unchecked(clip).items()
    )
    return [*gaps, *comparison.notes]


def verdict(comparison: Comparison) -> str:
    """A summary such as "2 defects introduced, 1 inherited, 0 removed". Notes do not count."""
    first, *others = (
        sum(finding.severity != "info" for finding in findings) for findings in by_origin(comparison).values()
    )
    return f"{counted(first, 'defect')} introduced, {others[0]} inherited, {others[1]} removed"
