"""The files of an audit, and the joining of shards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.audit.ranges import Cutting
from ..core.audit.survey import Survey, survey
from ..core.data.errors import InputError
from ..core.data.report import FileReport
from ..formats import output
from ..formats.reports import report_csv, report_json
from ..formats.reports import survey as survey_forms
from ..formats.reports.html import library
from .reports import Reports

TRIMMED = "clean"  # the folder within an audit's
FILES = ("report.json", "clean_ranges.csv", "measurements.csv", "index.html")


def prepare(folder: Path) -> None:
    """Makes the audit's folder and tries writing to it, so that a wrong path fails before the work and not after."""
    with output.writing("audit", f"the folder {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        with output.replacing(folder / ".probe") as draft:
            draft.touch()
        (folder / ".probe").unlink(missing_ok=True)


def write(folder: Path, files: Sequence[FileReport], cutting: Cutting, shard: tuple[int, int] | None = None) -> Survey:
    seen = survey(files, cutting)
    with output.writing("audit", f"the folder {folder}"):
        output.write_text(folder / "report.json", json_chunks(files, shard, audit=survey_forms.to_dict(seen)))
        output.write_text(folder / "clean_ranges.csv", report_csv.ranges(seen.members))
        output.write_text(folder / "measurements.csv", report_csv.measurements(seen.measurements))
        output.write_text(folder / "index.html", library.chunks(files, seen))
    return seen


def json_chunks(files: Iterable[FileReport], shard: tuple[int, int] | None, **more: Any) -> Iterable[str]:
    """Returns the JSON report. Only a shard's has the excerpts, since it may be merged into a page."""
    if shard:
        return report_json.chunks(files, {"shard": list(shard)} | more)
    bare = (replace(file, clips=tuple(replace(clip, excerpts=()) for clip in file.clips)) for file in files)
    return report_json.chunks(bare, more)


def report_in(path: Path) -> Path:
    return path / "report.json" if path.is_dir() else path


def merged(paths: Iterable[Path]) -> Reports:
    """Joins saved reports. Raises InputError if a shard is missing, since its files would read as clean."""
    reports, shards = Reports(), set[tuple[int, int]]()
    for path in paths:
        files, more = report_json.read(report_in(path))
        match more.get("shard"):
            case [int(number), int(count)]:
                shards.add((number, count))
        for file in files:
            if reports.has(file.path):
                raise InputError(f"{file.path} is in more than one report, the second time in {path}")
            reports.add(file)
    for count in {count for _, count in shards}:
        if missing := next((number for number in range(1, count + 1) if (number, count) not in shards), None):
            raise InputError(f"The report of shard {missing}/{count} is missing")
    return reports
