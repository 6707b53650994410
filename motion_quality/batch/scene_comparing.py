"""Compares what is in the running Blender. Files and exports are handled in a second one, on a copy of the scene."""

from __future__ import annotations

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
from ..core.data.errors import InputError
from .comparing import CompareJob, Source
from .worker import Worker


def takes(
    reference: tuple[bpy.types.Scene, Take],
    candidate: tuple[bpy.types.Scene, Take],
    settings: Settings,
    with_curves: bool,
) -> Compared:
    first = comparing.side_of(*reference, settings)
    return compare(first, comparing.side_of(*candidate, first.with_same_profile(settings)), with_curves)


def with_file(path: Path, action: str | None, rig: bpy.types.Object, settings: Settings) -> Compared:
    with _copy(rig) as (copy, folder):
        return _in_worker(CompareJob(Source(str(path), Selection(action=action)), copy, settings, True), folder)


def with_export(
    rig: bpy.types.Object, file_format: str, options: dict[str, Any] | None, settings: Settings, with_curves: bool
) -> Compared:
    if (suffix := exporters.SUFFIXES.get(file_format.upper())) is None:
        raise InputError(f"The format must be one of {', '.join(exporters.SUFFIXES)}, not '{file_format}'")
    options = exporters.last_options(bpy.context, suffix) if options is None else options
    options = {name: sorted(value) if isinstance(value, set) else value for name, value in options.items()}
    with _copy(rig) as (copy, folder):
        exported = Source(str(folder / f"export{suffix}"), Selection(), options)
        return _in_worker(CompareJob(copy, exported, settings, with_curves), folder)


@contextmanager
def _copy(rig: bpy.types.Object) -> Iterator[tuple[Source, Path]]:
    if reason := playback.why_not_animated(rig):
        raise InputError(reason)
    if bpy.context.scene not in rig.users_scene:
        raise InputError(f"'{rig.name}' is not in the open scene")
    with TemporaryDirectory() as folder:
        path = Path(folder, "scene.blend")
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, relative_remap=True, compress=False)
        except RuntimeError as error:
            raise InputError(f"A copy of the scene cannot be written: {str(error).strip()}") from error
        yield Source(str(path), Selection(armature=rig.name)), Path(folder)


def _in_worker(job: CompareJob, folder: Path) -> Compared:
    job = replace(job, figures_path=str(folder / "figures.npz"))
    with closing(Worker()) as worker:
        return Compared(worker.compare(job), job.figures(), job.expected())
