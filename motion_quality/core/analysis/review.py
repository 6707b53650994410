"""Puts a review into a report: the notes, and which findings are marked as done."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..checks import CHECKS
from ..data.annotations import ReviewMark
from ..data.report import ClipReport, Finding, ReviewNote, plain_frame
from . import matching
from .matching import Occurrence


def applied(report: ClipReport, marks: Sequence[ReviewMark]) -> ClipReport:
    """The report with these marks, which are in scene time, in place of any that it had."""
    notes = (
        ReviewNote(
            id=each.id,
            bone=each.bone,
            frame_start=plain_frame(each.frame_start),
            frame_end=plain_frame(each.frame_end),
            text=each.text,
            done=each.done,
        )
        for each in marks
        if each.kind == "note"
    )
    verdicts = ((each, bool(done_marks(report, each, marks))) for each in report.findings)
    return replace(
        report,
        findings=tuple(each if each.done == done else replace(each, done=done) for each, done in verdicts),
        review_notes=tuple(sorted(notes, key=lambda each: (each.frame_start, each.frame_end))),
    )


def done_marks(report: ClipReport, finding: Finding, marks: Sequence[ReviewMark]) -> list[ReviewMark]:
    """The marks that call this finding done. Like an ignored one, it is open again once it is clearly worse."""
    done = [mark for mark in marks if (mark.kind, mark.check, mark.bone) == ("done", finding.check, finding.bone)]
    if not done or finding.check not in CHECKS:
        return []
    found = Occurrence(finding.bone, finding.bones, finding.frame_start, finding.frame_end, finding.value)
    check, slack = CHECKS[finding.check], matching.SLACK_S * report.fps
    marked = ((mark, Occurrence(mark.bone, (), mark.frame_start, mark.frame_end, mark.value)) for mark in done)
    return [mark for mark, occurrence in marked if matching.is_known(check, found, [occurrence], slack)]
