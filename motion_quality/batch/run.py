"""Checks many files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence

from ..core import checks
from ..core.report import SEVERITIES, FileReport, Severity
from ..core.selection import Selection
from ..core.settings import Settings
from . import inputs
from .jobs import Job

CLEAN, FOUND, FAILED = 0, 1, 2


def check_paths(
    paths: Iterable[str | os.PathLike[str]],
    selection: Selection,
    settings: Settings,
    in_blender: Callable[[Job], FileReport],
) -> list[FileReport]:
    checks.enabled(settings)  # a misspelt check is the call's fault, not each file's
    reports = []
    for each in inputs.find(paths):
        job = Job(str(each.path), selection, settings)
        if each.problem:
            reports.append(FileReport(path=job.path, error=each.problem))
        else:
            reports.append(in_blender(job) if job.needs_blender else job.run())
    return reports


def exit_status(files: Sequence[FileReport], fail_on: Severity) -> int:
    clips = [clip for file in files for clip in file.clips]
    if any(file.error for file in files) or any(r.status == "crashed" for c in clips for r in c.checks.values()):
        return FAILED
    failing = SEVERITIES[SEVERITIES.index(fail_on) :]
    return FOUND if any(finding.severity in failing for clip in clips for finding in clip.findings) else CLEAN
