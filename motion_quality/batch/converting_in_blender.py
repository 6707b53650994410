"""Make Loop and Root Motion on the files that Blender opens. Each call replaces the open scene."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..blender import inspection
from ..blender.cycles import converting as in_scene
from ..blender.io import clips, importers
from ..core.analysis.run import analyze
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.data.clip import Clip
from ..core.data.errors import InputError
from ..core.data.report import ClipReport
from ..formats import output, registry, transfer
from ..formats.companions import Destination
from ..formats.transfer import Origin
from . import blends, converting, imports, verifying
from .converting import Options, Plan


def blend_file(
    path: Path, selection: Selection, settings: Settings, options: Options, target: str | None
) -> list[ClipReport]:
    importers.load(path, selection.run_scripts, with_ui=True)
    return open_scenes(selection, settings, options, target)


def open_scenes(selection: Selection, settings: Settings, options: Options, target: str | None) -> list[ClipReport]:
    takes = clips.scene_takes(selection)
    results = converting.each_that_can(
        takes, lambda e: in_scene.convert_take(clips.scene_of(e.rig), e, settings, options)
    )
    reports = [
        converting.left_as_it_is(inspection.check_take(clips.scene_of(take.rig), take, settings), result)
        if isinstance(result, InputError)
        else result
        for take, result in zip(takes, results, strict=True)
    ]
    if target is None:
        return reports
    verifying.require_no_crash(reports, target)
    with output.drafting(target, ".blend") as draft:
        blends.save_copy(draft, target)
    return [replace(report, notes=(*report.notes, *blends.version_notes())) for report in reports]


def imported_file(
    path: Path, selection: Selection, settings: Settings, options: Options, destination: Destination | None
) -> list[ClipReport]:
    """A loop's curves are cut to its range first, and are then corrected as those of any fix are."""
    if registry.of(path).curves is None:
        raise converting.unwritable(path)
    sources = _sampled(path, selection, settings)
    if len({origin.animation for origin, _ in sources}) < len(sources):
        raise InputError("Several armatures share an animation here; choose one with --armature")
    results = converting.each_that_can(sources, lambda each: converting.planned(each[1], settings, options))
    plans = {at: each for at, each in enumerate(results) if isinstance(each, Plan)}
    with output.drafting(str(destination.path) if destination else None, path.suffix) as draft:
        file, before = imports.curves_of(path), sources
        for at, plan in plans.items():
            if plan.rows is not None:
                origin, clip = sources[at]
                times = (clip.frames[plan.rows] - origin.first_frame) / clip.fps
                file.cut(origin.animation, times, np.arange(len(times)) / clip.sample_rate)
        file.carry_companions(destination or Destination(draft, draft.parent))
        if any(plan.rows is not None for plan in plans.values()):
            file.write(draft)
            file, before = imports.curves_of(draft), _sampled(draft, selection, settings)
        for at, plan in plans.items():
            origin, clip = before[at]
            if len(clip.frames) != len(plan.clip.frames):
                raise verifying.NotAsReportedError(f"As written, '{clip.action}' would have other frames")
            wanted = replace(clip, positions=plan.clip.positions, rotations=plan.clip.rotations)
            transfer.transfer(file, origin, clip, wanted, plan.leg_length)
        file.write(draft)
        reports = [
            result.verified(clip)
            if isinstance(result, Plan)
            else converting.left_as_it_is(analyze(clip, for_action(settings, clip.action)), result)
            for result, (_, clip) in zip(results, _sampled(draft, selection, settings), strict=True)
        ]
        verifying.require_no_crash(reports, str(destination.path) if destination else None)
    return reports


def _sampled(path: Path, selection: Selection, settings: Settings) -> list[tuple[Origin, Clip]]:
    opened, found = importers.load(path), []
    for take in clips.takes_in(opened, selection):
        if take.origin is None:
            raise InputError("The clip cannot be told among the file's own curves")
        found.append(
            (take.origin, inspection.sampled(opened.scene, take, for_action(settings, inspection.action_of(take))))
        )
    return found
