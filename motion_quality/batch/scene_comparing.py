"""Compares what is in the running Blender. Files and exports are handled in a second one, on a copy of the scene."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy

from ..blender import comparing
from ..blender.animation import playback
from ..blender.io import exporters
from ..blender.io.clips import Take
from ..core.compare.compare import Compared, compare
from ..core.config.selection import Selection
from ..core.config.settings import Settings
from ..core.cycles.options import ExportOptions
from ..core.data.errors import InputError
from ..core.data.report import FileReport
from ..core.repair.options import FixOptions
from ..core.repair.steps import Steps
from . import child, outputs
from .comparing import CompareJob, Source
from .jobs import Job
from .worker import Worker

EXPORT_S = 1.0  # about what a clip takes; the second Blender tells no progress, so the bar goes by this


def takes(
    reference: tuple[bpy.types.Scene, Take],
    candidate: tuple[bpy.types.Scene, Take],
    settings: Settings,
    with_curves: bool,
) -> Compared:
    first = comparing.side_of(*reference, settings)
    return compare(first, comparing.side_of(*candidate, first.with_same_profile(settings)), with_curves)


def with_file(path: Path, action: str | None, rig: bpy.types.Object, settings: Settings) -> Compared:
    if reason := playback.why_not_animated(rig):
        raise InputError(reason)
    with _copy(rig) as (copy, folder):
        return _in_worker(CompareJob(Source(str(path), Selection(action=action)), copy, settings, True), folder)


def with_export(
    rig: bpy.types.Object, file_format: str, options: dict[str, Any] | None, settings: Settings, with_curves: bool
) -> Compared:
    if (suffix := exporters.SUFFIXES.get(file_format.upper())) is None:
        raise InputError(f"The format must be one of {', '.join(exporters.SUFFIXES)}, not '{file_format}'")
    if reason := playback.why_not_animated(rig):
        raise InputError(reason)
    with _copy(rig) as (copy, folder):
        exported = Source(str(folder / f"export{suffix}"), Selection(), _given_or_last(options, suffix))
        return _in_worker(CompareJob(copy, exported, settings, with_curves), folder)


def exporting(rig: bpy.types.Object, path: Path, options: ExportOptions, settings: Settings) -> Steps[FileReport]:
    """Export Clips, which leaves the open scene as it is. Raises InputError."""
    target = outputs.for_export(path).absolute()
    options = replace(options, options=_given_or_last(options.options, target.suffix.lower()))
    preferences: Any = bpy.context.preferences
    is_trusted = preferences.filepaths.use_scripts_auto_execute and not bpy.app.autoexec_fail
    with _copy(rig) as (copy, _), closing(Worker()) as worker:
        job = Job(
            copy.path,
            replace(copy.selection, run_scripts=is_trusted),
            settings,
            FixOptions(export=options, output=str(target)),
        )
        waiting, started = worker.running(job, None), time.monotonic()
        expected_s = EXPORT_S * (2 + len(options.clips or ()))
        try:
            while True:
                child.wait([next(waiting)])
                yield 1 - math.exp((started - time.monotonic()) / expected_s)
        except StopIteration as end:
            report: FileReport = end.value.report
    if report.error:
        raise InputError(report.error)
    return replace(report, path=bpy.data.filepath)


def _given_or_last(options: dict[str, Any] | None, suffix: str) -> dict[str, Any]:
    options = exporters.last_options(bpy.context, suffix) if options is None else options
    return {name: sorted(value) if isinstance(value, set) else value for name, value in options.items()}


@contextmanager
def _copy(rig: bpy.types.Object) -> Iterator[tuple[Source, Path]]:
    if bpy.context.scene not in rig.users_scene:
        raise InputError(f"'{rig.name}' is not in the open scene")
    with saved_copy() as path:
        yield Source(str(path), Selection(armature=rig.name)), path.parent


@contextmanager
def saved_copy() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "scene.blend")
        unused = [action for action in bpy.data.actions if not action.users and not action.library]
        try:
            for action in unused:  # which saving would drop
                action.use_fake_user = True
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, relative_remap=True, compress=False)
        except RuntimeError as error:
            raise InputError(f"A copy of the scene cannot be written: {str(error).strip()}") from error
        finally:
            for action in unused:
                action.use_fake_user = False
        yield path


def _in_worker(job: CompareJob, folder: Path) -> Compared:
    job = replace(job, figures_path=str(folder / "figures.npz"))
    with closing(Worker()) as worker:
        return Compared(worker.compare(job), job.figures(), job.expected())
