"""Reports for people to read."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...core.body.up_and_scale import REFERENCE_LEG_CM
from ...core.checks import CHECKS, is_customary
from ...core.checks.lost_contact import NO_REFERENCE
from ...core.data.annotations import Mark
from ...core.data.report import (
    ClipReport,
    Conversion,
    Figure,
    FileReport,
    Finding,
    Grip,
    LoopRange,
    Measurements,
    Repair,
    ReviewNote,
    symptoms_by_leader,
    with_unit,
)

WHOLE_BODY = "Whole Body"
SEVERITY_NOUNS = {"error": "Error", "warning": "Warning", "info": "Note"}
LENGTH_UNITS = ("cm", "mm")
PLAIN_SCALES = (0.8, 1.25)  # adults differ by this much, and within it a scaled length passes for the true one


def dumps(files: Sequence[FileReport]) -> str:
    return "".join(chunks(files))


def chunks(files: Sequence[FileReport]) -> Iterator[str]:
    for file in files:
        yield "".join(printable(line).rstrip() + "\n" for line in (*_file_lines(file), ""))
    yield totals(files) + "\n"


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a name from a file cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def aligned(rows: Sequence[Sequence[str]], indent: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)) for row in rows]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def frame_range(item: Finding | ClipReport | Repair | LoopRange | Grip | Mark | ReviewNote, decimals: int = 2) -> str:
    start, end = (f"{round(frame, decimals) + 0:.10g}" for frame in (item.frame_start, item.frame_end))
    return start if start == end else f"{start}{' to ' if item.frame_start < 0 else '-'}{end}"


def with_limit(finding: Finding) -> str:
    has_limit = finding.limit and finding.severity != "info"
    # A message in centimeters has no use for a limit in degrees.
    has_limit = has_limit and (finding.unit != "°" or "°" in finding.message)
    return finding.message + (f" (limit {with_unit(f'{finding.limit:g}', finding.unit)})" if has_limit else "")


def odd_scale(clip: ClipReport) -> float | None:
    """Returns the factor from the figure's own lengths to the reported ones, or None if it is an adult's size."""
    scale = REFERENCE_LEG_CM / clip.body.leg_cm if clip.body else 1.0
    return None if PLAIN_SCALES[0] <= scale <= PLAIN_SCALES[1] else scale


def scale_note(clip: ClipReport) -> str | None:
    if not clip.body or not (scale := odd_scale(clip)):
        return None
    if not clip.body.legs:
        return f"Lengths are scaled by {scale:.2g}, to an adult's size"
    return f"Lengths are scaled by {scale:.2g}, from {clip.body.leg_cm:.0f} cm legs to an adult's {REFERENCE_LEG_CM:g}"


def true_length(clip: ClipReport, finding: Finding) -> str | None:
    """Returns the finding's size on the figure itself, or None if it is no length or that is much the same."""
    if finding.unit not in LENGTH_UNITS or not (scale := odd_scale(clip)):
        return None
    length = finding.value / scale
    return f"{length:.2g} {finding.unit}" if length < 9.95 else f"{length:.0f} {finding.unit}"


def as_reviewed(item: Finding | ReviewNote) -> str:
    """A finding's message or a note's text, with what the review says of it."""
    if isinstance(item, ReviewNote):
        return item.text + (" [done]" if item.done else "")
    return with_limit(item) + (" [done]" if item.done else "") + (f" [reason: {item.reason}]" if item.reason else "")


def check_summary(clip: ClipReport) -> str:
    """A count of the checks by status, such as "4 passed, 2 skipped"."""
    counts = Counter(result.status for result in clip.checks.values())
    words = {"passed": "passed", "found": "with findings", "skipped": "skipped", "crashed": "crashed"}
    return ", ".join(f"{counts[status]} {word}" for status, word in words.items() if counts[status]) or "none ran"  # type: ignore[index]


def measured(figures: Measurements, with_published: bool) -> dict[str, str]:
    """The measurements that could be taken, as text by their labels."""
    slides = [footfall.slide_cm for footfall in figures.footfalls]
    rows: list[tuple[str, float | None, str]] = [
        ("Median Slide", statistics.median(slides) if slides else None, "{:.1f} cm"),
        ("Worst Slide", max(slides, default=None), "{:.1f} cm"),
        ("Deepest Penetration", figures.deepest_penetration_cm, "{:.1f} cm"),
        ("Worst Noise", max(figures.noise_mm.values(), default=None), "{:.1f} mm"),
        ("Effective Rate", figures.effective_sample_rate, "{:.4g} Hz"),
    ]
    if with_published:
        rows += [
            ("GMD Skate Ratio", figures.gmd_skate_ratio, "{:.3f}"),
            ("Kimodo Skate Ratio", figures.kimodo_skate_ratio, "{:.3f}"),
            ("PhysDiff Penetrate", figures.physdiff_penetrate_mm, "{:.1f} mm"),
            ("PhysDiff Float", figures.physdiff_float_mm, "{:.1f} mm"),
            ("EDGE PFC", figures.edge_pfc, "{:.3f}"),
            ("StableMotion Jitter", figures.stablemotion_jitter, "{:.2f}"),
        ]
    return {label: form.format(value) for label, value, form in rows if value is not None}


def listed(clip: ClipReport) -> list[Finding]:
    """Returns the findings that a list for people shows. The others are `customary_notes`."""
    return [finding for finding in clip.findings if not is_customary(finding)]


def customary_notes(clip: ClipReport) -> list[str]:
    """Returns the messages of the notes that most clips get, which belong with the measurements."""
    return [finding.message for finding in clip.findings if is_customary(finding)]


def unchecked(clip: ClipReport) -> dict[tuple[str, str], list[str]]:
    """Returns the ids of the checks that were skipped or crashed, by status and reason.

    Having no reference is the normal state, and saying so on every clip would bury the skips that matter.
    """
    by_reason: dict[tuple[str, str], list[str]] = {}
    for check, result in clip.checks.items():
        if result.reason and (result.required or result.reason != NO_REFERENCE):
            by_reason.setdefault((result.status, result.reason), []).append(check)
    return by_reason


def figure_cells(figure: Figure) -> tuple[str, str, str]:
    before, after = (f"{value:g} {figure.unit}".strip() for value in (figure.before, figure.after))
    return figure.label, before, after


def _clean_up_lines(repair: Repair) -> Iterator[str]:
    if repair.table:
        yield from aligned([("", "before", "after"), *map(figure_cells, repair.table)], "    ")
        yield from (f"    left: {line}" for line in repair.left or ["nothing"])


def _file_lines(file: FileReport) -> Iterator[str]:
    yield file.path + (f" -> {file.output}" if file.output else "")
    if file.error:
        yield f"  not inspected: {file.error}"
    elif not file.clips:
        yield "  no animation" + (f", so passed over: {file.note}" if file.note else "")
    for clip in file.clips:
        played = f"frames {frame_range(clip)} at {clip.sample_rate:g} Hz"
        yield f"  {clip.armature} > {clip.action}, {played}, profile {clip.profile}"
        yield from _conversion_lines(clip.conversion) if clip.conversion else ()
        rows: list[tuple[str, ...]] = [
            (r.status, frame_range(r), r.fix, r.bone or WHOLE_BODY.lower(), r.message) for r in clip.repairs
        ]
        rows += [*_finding_rows(listed(clip)), *_finding_rows(clip.ignored, "ignored")]
        rows += [
            ("review", frame_range(note), "note", note.bone or WHOLE_BODY.lower(), as_reviewed(note))
            for note in clip.review_notes
        ]
        yield from aligned(rows, "    ")
        yield from (line for repair in clip.repairs for line in _clean_up_lines(repair))
        yield from (f"    {status} {', '.join(ids)}: {reason}" for (status, reason), ids in unchecked(clip).items())
        if clip.body and clip.body.ground:
            yield f"    ground: {', '.join(clip.body.ground)}"
        yield from (f"    note: {note}" for note in clip.notes)
        if (scaled := scale_note(clip)) and any(finding.unit in LENGTH_UNITS for finding in clip.findings):
            yield f"    note: {scaled}"
        if clip.accepted:
            yield f"    baseline: {counted(len(clip.accepted), 'finding')} accepted"
        if clip.measurements:
            figures = measured(clip.measurements, with_published=False)
            yield "    measured: " + ", ".join(f"{label.lower()} {value}" for label, value in figures.items())
        yield from (f"    measured: {note}" for note in customary_notes(clip))
        yield f"    checks: {check_summary(clip)}"


def _conversion_lines(conversion: Conversion) -> Iterator[str]:
    yield f"    {conversion.message}"
    rows = [
        (
            f"rank {rank}",
            frame_range(loop) + (f" +{loop.added_frames:g}" if loop.added_frames else ""),
            f"seam {loop.seam_cm:.2f} cm",
            f"(pose {loop.pose_cm:.1f} cm, speed {loop.speed_cm_s:.0f} cm/s, turn {loop.turn_deg:.0f}°)",
        )
        for rank, loop in enumerate(conversion.ranges, 1)
    ]
    yield from aligned(rows, "      ")


def _finding_rows(findings: Sequence[Finding], status: str | None = None) -> Iterator[tuple[str, ...]]:
    """Each cause comes first, with its symptoms indented under it."""

    def row(finding: Finding, indent: str = "", more: str = "") -> tuple[str, ...]:
        bone = finding.bone or WHOLE_BODY.lower()
        return (
            indent + (status or finding.severity),
            frame_range(finding),
            finding.check,
            bone,
            as_reviewed(finding) + (f" [from the {finding.origin}]" if finding.origin else "") + more,
        )

    for leader, symptoms in symptoms_by_leader(findings).items():
        more = f"; and {len(symptoms)} more like it:"
        if findings[leader].cause:
            more = f"; this explains {counted(len(symptoms), 'finding')}:"
        yield row(findings[leader], more=more if symptoms else "")
        yield from (row(findings[at], indent="  ") for at in symptoms)


def skipped_contact_checks(clip: ClipReport) -> list[str]:
    skipped = (check for (status, _), checks in unchecked(clip).items() if status == "skipped" for check in checks)
    return [check for check in skipped if check in CHECKS and CHECKS[check].group == "Contact"]


def totals(files: Iterable[FileReport]) -> str:
    counts, repairs = Counter[str](), list[Repair]()
    for file in files:
        counts.update(_counts(file.clips), clips=len(file.clips), unread=int(file.error is not None))
        counts.update(passed_over=int(file.note is not None))
        repairs += (repair for clip in file.clips for repair in clip.repairs)
    found = _worded(counts, f" in {counted(counts['clips'], 'clip')}")
    if repairs:
        found = f"{repair_tally(repairs)}; left: {found}"
    if counts["passed_over"]:
        found += f"; {counted(counts['passed_over'], 'file')} without motion passed over"
    return f"{found}; {counted(counts['unread'], 'file')} not inspected" if counts["unread"] else found


def repair_tally(repairs: Sequence[Repair]) -> str:
    """A count of the fixes by status, such as "3 fixes applied, 1 dropped"."""
    counts = Counter[str](repair.status for repair in repairs)
    applied = f"{counts['applied']} {'fix' if counts['applied'] == 1 else 'fixes'} applied"
    return ", ".join([applied, *(f"{counts[status]} {status}" for status in ("dropped", "refused") if counts[status])])


def tally(clips: Sequence[ClipReport]) -> str:
    """A count of the findings, such as "1 error and 2 warnings; 3 checks skipped"."""
    return _worded(_counts(clips), "")


def _counts(clips: Sequence[ClipReport]) -> Counter[str]:
    counts = Counter[str](finding.severity for clip in clips for finding in clip.findings)
    counts.update(status for clip in clips for (status, _), checks in unchecked(clip).items() for _ in checks)
    counts.update("contact" for clip in clips for _ in skipped_contact_checks(clip))
    counts.update("required" for clip in clips for result in clip.checks.values() if result.required)
    counts.update("accepted" for clip in clips for finding in clip.accepted if finding.severity != "info")
    return counts


def _worded(counts: Counter[str], where: str) -> str:
    parts = [f"{counted(counts['error'], 'error')} and {counted(counts['warning'], 'warning')}{where}"]
    if counts["accepted"]:
        parts.append(f"{counts['accepted']} more accepted by the baseline")
    parts += [f"{counted(counts[status], 'check')} {status}" for status in ("skipped", "crashed") if counts[status]]
    if counts["contact"]:
        parts.append("contacts were not fully checked")
    if counts["required"]:
        parts.append(f"{counted(counts['required'], 'required check')} did not run")
    return "; ".join(parts)
