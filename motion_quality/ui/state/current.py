"""Keeps the findings current while an operator changes the animation or its marks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy

from ...blender import inspection
from ...blender.io.clips import Take
from ...blender.rig import attribution, bone_selection
from ...blender.storage import stored_marks
from ...core import checks
from ...core.analysis.run import Analysis
from ...core.config.settings import Settings
from ...core.data.clip import Clip
from ...core.data.errors import InputError
from ...core.data.report import ClipReport
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..operators import project
from . import results, running, watch, workspace
from .results import Result


def target(context: bpy.types.Context) -> tuple[bpy.types.Scene, bpy.types.Object]:
    rig = workspace.active_rig(context)
    assert context.scene and rig
    return context.scene, rig


def result(context: bpy.types.Context) -> Result | None:
    """The active rig's result, if there is one that fits the scene as it is now."""
    results.clear_cache()
    results.recheck(*target(context))
    shown = results.shown(context)
    return shown if shown and not shown.is_stale else None


def analysis(context: bpy.types.Context) -> Analysis:
    known = result(context)
    if known and known.analysis:
        return known.analysis
    scene, rig = target(context)
    return inspection.analyzed(scene, Take(rig, None), project.settings(scene, rig))


def settings_to_check(scene: bpy.types.Scene, rig: bpy.types.Object) -> Settings:
    """Raises InputError if the settings leave nothing to check."""
    settings = project.settings(scene, rig)
    if not checks.enabled(settings):
        raise InputError("Every check is switched off")
    return settings


def analyzing(scene: bpy.types.Scene, rig: bpy.types.Object, seconds: float | None = None) -> Steps[ClipReport]:
    """Analyzes the rig as it plays, and shows the findings. Between the steps the user may edit, undo or delete it."""
    settings, digest = settings_to_check(scene, rig), results.fingerprint_now(scene, rig)
    scene_uid, key = scene.session_uid, results.key_of(rig)

    def found_again() -> tuple[bpy.types.Scene, bpy.types.Object]:
        scene, rig = workspace.by_uid(bpy.data.scenes, scene_uid), workspace.by_uid(bpy.data.objects, key[0])
        if not scene or not rig or results.key_of(rig) != key:
            raise InputError("The armature or its action was removed during the analysis")
        return scene, rig

    played = yield from inspection.analyzing(found_again, Take(rig, None), settings, seconds or running.PORTION_S)
    scene, rig = found_again()
    report = inspection.reported(scene, Take(rig, None), played)
    results.remember(rig, key, report, digest, played)
    watch.recheck()
    workspace.redraw()
    return report


def selected_bones(context: bpy.types.Context, subject: Subject, frames: tuple[float, float]) -> set[str]:
    """The selected bones, and the body's bones that the selected controls pose in the middle of these frames."""
    scene, rig = target(context)
    return attribution.posed_by(scene, Take(rig, None), subject, bone_selection.selected(rig), sum(frames) / 2)


def publish(context: bpy.types.Context, played: Analysis, report: ClipReport | None = None) -> Result:
    scene, rig = target(context)
    report = report or inspection.reported(scene, Take(rig, None), played)
    shown = results.remember(rig, results.key_of(rig), report, results.fingerprint_now(scene, rig), played)
    watch.recheck()
    workspace.redraw()
    return shown


def updated(context: bpy.types.Context) -> Result:
    """Returns the active rig's result, after an analysis if it has no current one."""
    return result(context) or publish(context, analysis(context))


def measured(context: bpy.types.Context) -> ClipReport:
    """The report on show, with the measurements that a fix in a long clip leaves for later."""
    shown = results.required(context)
    if shown.report.measurements is None and shown.report.body and shown.analysis:
        shown.report = replace(shown.report, measurements=shown.analysis.measurements())
    return shown.report


def refresh(context: bpy.types.Context) -> None:
    """Analyzes again after a change of keys, if the action was analyzed before."""
    if results.shown(context):
        updated(context)
    workspace.redraw()


@contextmanager
def remarking(context: bpy.types.Context) -> Iterator[Clip]:
    """Wraps a change of marks, after which the findings are updated without sampling the poses again."""
    (scene, rig), played = target(context), analysis(context).subject.clip
    yield played
    played = replace(played, marks=stored_marks.in_scene(rig, None, played.frames))
    publish(context, Analysis(played, project.settings(scene, rig)))


def chosen_frames(scene: bpy.types.Scene) -> tuple[int, int] | None:
    return (scene.frame_preview_start, scene.frame_preview_end) if scene.use_preview_range else None
