"""Checks or fixes many files."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..core import checks
from ..core.comparing.report import Comparison
from ..core.repair.order import Order
from ..core.report import SEVERITIES, FileReport, Severity
from ..core.selection import Selection
from ..core.settings import Settings
from . import inputs, outputs
from .jobs import Job, guarded

CLEAN, FOUND, FAILED = 0, 1, 2


def check_paths(
    paths: Iterable[str | os.PathLike[str]],
    selection: Selection,
    settings: Settings,
    in_blender: Callable[[Job], FileReport],
) -> list[FileReport]:
    checks.enabled(settings)  # a misspelt check is the call's fault, not each file's
    return [_report(each, Job(str(each.path), selection, settings), in_blender) for each in inputs.find(paths)]


def _report(source: inputs.Input, job: Job, in_blender: Callable[[Job], FileReport]) -> FileReport:
    if source.problem:
        return FileReport(path=job.path, error=source.problem)
    return in_blender(job) if job.needs_blender else job.run()


def fix_paths(
    paths: Iterable[str | os.PathLike[str]],
    selection: Selection,
    settings: Settings,
    order: Order,
    target: str | os.PathLike[str] | None,
    in_blender: Callable[[Job], FileReport],
) -> list[FileReport]:
    """Writes nothing if `target` is None."""
    checks.enabled(settings)
    reports = []
    for each, path in outputs.paired(list(paths), target):
        job = Job(str(each.path), selection, settings, replace(order, output=str(path) if path else None))
        report = _report(each, job, in_blender)
        is_written = path and not each.problem and (report.error is None or outputs.copy(each.path, path))
        reports.append(replace(report, output=str(path) if is_written else None))
    return reports


def fix_open_scene(selection: Selection, settings: Settings, order: Order, target: str | None) -> FileReport:
    from ..blender import inspection
    from . import fixing

    name, scene = inspection.open_scene()
    if target is not None:
        source = Path(name).with_suffix(".blend")
        is_file = Path(target).suffix.lower() in inputs.SUFFIXES
        target = str(outputs.single(source, Path(target) if is_file else Path(target, source.name)))
    report = guarded(name, lambda: fixing.fix_scene(scene, selection, settings, replace(order, output=target)))
    return replace(report, output=None if report.error else target)


def exit_status(files: Sequence[FileReport], fail_on: Severity, frames: Sequence[float] | None = None) -> int:
    """Only findings that reach into `frames` count."""
    clips = [clip for file in files for clip in file.clips]
    if any(file.error for file in files) or any(r.status == "crashed" for c in clips for r in c.checks.values()):
        return FAILED
    failing = SEVERITIES[SEVERITIES.index(fail_on) :]
    start, end = frames or (-math.inf, math.inf)
    findings = (each for clip in clips for each in clip.findings if each.frame_end >= start and each.frame_start <= end)
    return FOUND if any(finding.severity in failing for finding in findings) else CLEAN


def comparison_status(comparison: Comparison, fail_on: Severity) -> int:
    """Only what the candidate introduced counts."""
    clips = replace(comparison.reference, findings=()), replace(comparison.candidate, findings=comparison.introduced)
    return exit_status([FileReport(path="", clips=clips)], fail_on)
