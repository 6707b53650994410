"""The Analyze Action button."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import bpy

from ...blender import inspection
from ...blender.animation import playback
from ...blender.io.clips import Take
from ...blender.sampling.sampler import Sampler, accompanied
from ...core import checks
from ...core.analysis.run import Analysis
from ...core.data.errors import InputError
from ...core.data.report import ClipReport, has_crash
from ...core.repair.steps import within
from ...formats.reports.report_text import tally
from ..state import results, watch, workspace
from . import project

PORTION_S = 0.15  # of work between redraws; Esc still feels prompt
SAMPLING_SHARE = 0.7  # of the progress bar; the checks take the rest


class Run:
    """One analysis, done in portions. Between them the user may undo, or delete the rig."""

    verb = "Analyzing"

    def __init__(self, scene: bpy.types.Scene, rig: bpy.types.Object) -> None:
        self._settings = project.settings(scene, rig)
        if not checks.enabled(self._settings):
            raise InputError("Every check is switched off")
        self._scene_uid, self._key = scene.session_uid, results.key_of(rig)
        self._fingerprint = results.fingerprint_now(scene, rig)
        self._sampler = Sampler(scene, rig)
        self._steps = self._work()
        self.progress, self._portion = 0.0, PORTION_S
        self.report: ClipReport | None = None

    def advance(self, seconds: float) -> None:
        deadline, self._portion = time.perf_counter() + seconds, seconds
        while self.report is None and time.perf_counter() < deadline:
            self.progress = next(self._steps)

    def _target(self) -> tuple[bpy.types.Scene, bpy.types.Object]:
        scene, rig = (
            workspace.by_uid(bpy.data.scenes, self._scene_uid),
            workspace.by_uid(bpy.data.objects, self._key[0]),
        )
        if not scene or not rig or results.key_of(rig) != self._key:
            raise InputError("The armature or its action was removed during the analysis")
        return scene, rig

    def _work(self) -> Iterator[float]:
        while self._sampler.progress < 1:
            self._sampler.advance(*self._target(), seconds=self._portion)
            yield SAMPLING_SHARE * self._sampler.progress
        alone = self._sampler.clip(*self._target(), self._settings)
        clip = yield from within(accompanied(self._target, None, alone, self._portion), SAMPLING_SHARE, SAMPLING_SHARE)
        analysis = Analysis(clip, self._settings)
        for done in analysis.steps():
            yield SAMPLING_SHARE + (1 - SAMPLING_SHARE) * done
        scene, rig = self._target()
        self.report = inspection.reported(scene, Take(rig, None), analysis)
        results.remember(rig, self._key, self.report, self._fingerprint, analysis)
        if self._portion < float("inf"):  # the user may have edited between two portions
            results.keys_changed()
        watch.recheck()
        yield 1.0


class Portioned(Protocol):
    """Work that a modal operator does between redraws."""

    verb: str
    progress: float


@dataclass(frozen=True)
class _Running:
    run: Portioned
    timer: bpy.types.Timer


_running: list[_Running] = []


def progress() -> float | None:
    """Of the analysis or the clean-up under way, if there is one."""
    return _running[0].run.progress if _running else None


def activity() -> str:
    """What is under way, such as "Analyzing"."""
    return _running[0].run.verb


def begin(context: bpy.types.Context, operator: bpy.types.Operator, run: Portioned) -> None:
    assert context.window_manager
    _running.append(_Running(run, context.window_manager.event_timer_add(0.01, window=context.window)))
    context.window_manager.modal_handler_add(operator)


def stop() -> None:
    while _running:
        assert bpy.context.window_manager
        bpy.context.window_manager.event_timer_remove(_running.pop().timer)
    workspace.redraw()


def why_not(context: bpy.types.Context) -> str | None:
    rig = workspace.active_rig(context)
    if rig is None:
        return "Select an armature, or a mesh that it deforms"
    if rig.mode == "EDIT":
        return "Leave Edit Mode first"
    return "Wait for the running work, or cancel it with Esc" if _running else playback.why_not_animated(rig)


class MOTION_QUALITY_OT_analyze(bpy.types.Operator):
    bl_idname = "motion_quality.analyze"
    bl_label = "Analyze Action"
    bl_description = "Find sliding, penetration, jitter and other defects in the active character's animation"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return workspace.unless(cls, why_not(context))

    def execute(self, context: bpy.types.Context) -> set[Any]:
        return self._advanced(context, float("inf"))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        status = self._advanced(context, PORTION_S)
        if "RUNNING_MODAL" in status:
            begin(context, self, self._run)
        return status

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type not in ("TIMER", "ESC"):
            return {"PASS_THROUGH"}
        status = {"CANCELLED"}
        try:
            if event.type == "ESC":
                self.report({"INFO"}, "Analysis canceled")
            else:
                status = self._advanced(context, PORTION_S)
        finally:
            if "RUNNING_MODAL" not in status:
                stop()
        return status

    def cancel(self, _context: bpy.types.Context) -> None:
        stop()

    def _advanced(self, context: bpy.types.Context, seconds: float) -> set[Any]:
        try:
            if not _running:
                rig = workspace.active_rig(context)
                assert context.scene and rig
                self._run = Run(context.scene, rig)
            self._run.advance(seconds)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        workspace.redraw()
        if self._run.report is None:
            return {"RUNNING_MODAL"}
        report = self._run.report
        has_crashed = has_crash(report)
        self.report({"WARNING" if has_crashed else "INFO"}, f"{report.action}: {tally([report])}")
        return {"FINISHED"}


CLASSES = (MOTION_QUALITY_OT_analyze,)
