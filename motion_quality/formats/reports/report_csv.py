"""Findings, clean ranges and measurements as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator

from ...core.audit import figures
from ...core.audit.survey import Member
from ...core.data.report import FileReport
from .report_text import printable, unchecked

_PLACE = ("bone", "control", "frame_start", "frame_end", "frame_worst")
COLUMNS = (
    "path",
    "armature",
    "action",
    "status",
    "check",
    "severity",
    *_PLACE,
    "value",
    "limit",
    "unit",
    "message",
    "confidence",
    "cause",
    "symptom_of",
    "done",
    "reason",
)
RANGE_COLUMNS = ("path", "armature", "action", "frame_start", "frame_end")
FORMULA_STARTS = ("=", "+", "-", "@")


def chunks(files: Iterable[FileReport]) -> Iterator[str]:
    yield _line(COLUMNS)
    for file in files:
        yield "".join(_line(row.get(column) for column in COLUMNS) for row in _rows(file))


def ranges(members: Iterable[Member]) -> Iterator[str]:
    yield _line(RANGE_COLUMNS)
    yield from (
        _line((member.path, member.armature, member.action, *frames))
        for member in members
        for frames in member.cut.ranges
    )


def measurements(rows: Iterable[figures.Row]) -> Iterator[str]:
    names = (*figures.OWN, *figures.PUBLISHED)
    yield _line(("folder", "clips", "seconds", *names, *(f"{name}_sd" for name in names)))
    for row in rows:
        found = [row.figures.get(name) for name in names]
        means, spreads = [figure and figure.mean for figure in found], [figure and figure.sd for figure in found]
        yield _line((row.folder, row.clips, round(row.seconds, 3), *means, *spreads))


def _rows(file: FileReport) -> Iterator[dict[str, object]]:
    """A file's rows. Each file and clip gets at least one, and so does each check that did not run."""
    if not file.clips:
        status = "unread" if file.error else "no animation"
        yield {"path": file.path, "status": status, "message": file.error or file.note}
    for clip in file.clips:
        kinds = {"found": clip.findings, "accepted": clip.accepted, "ignored": clip.ignored}
        rows = [vars(finding) | {"status": status} for status, findings in kinds.items() for finding in findings]
        rows += [
            {"check": check, "status": status, "message": reason}
            for (status, reason), checks in unchecked(clip).items()
            for check in checks
        ]
        notes = [vars(note) | {"status": "review note", "message": note.text} for note in clip.review_notes]
        for row in (rows or [{"status": "passed"}]) + notes:
            yield {"path": file.path, "armature": clip.armature, "action": clip.action} | row


def _line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def _inert(cell: str) -> str:
    """Quotes a cell that a spreadsheet would run as a formula. In some languages a semicolon starts a cell."""
    parts = printable(cell).split(";")
    return ";".join(f"'{part}" if part.lstrip().startswith(FORMULA_STARTS) else part for part in parts)
