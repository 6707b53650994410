"""Analyzes every action of a character, or every character of the scene. The Clips list and the library show them."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import bpy

from ...batch import jobs
from ...blender import inspection
from ...blender.io import clips
from ...blender.io.clips import Take
from ...core.config.selection import Selection
from ...core.config.settings import Settings
from ...core.data.report import ClipReport, FileReport
from ...core.repair.steps import Steps, within
from ..state import clip_list, current, running, workspace
from . import clip_sets, library, project
from .common import unless
from .stepping import Stepping

log = logging.getLogger(__name__)

Job = tuple[str, Callable[[], Steps[ClipReport]]]  # a clip's name, and its analysis


def _of_take(scene: bpy.types.Scene, take: Take, given: Settings) -> Steps[ClipReport]:
    settings, notes = inspection.settings_for(scene, take, given)
    analysis = yield from inspection.analyzing(lambda: (scene, take.rig), take, settings, running.PORTION_S)
    report = inspection.reported(scene, take, analysis)
    clip_list.remember(scene, take.rig, take.tracks[0], clip_list.Summary.of(analysis.subject, report))
    return replace(report, notes=(*report.notes, *notes))


class _AnalyzingMany(Stepping):
    verb = "Analyzing"
    bl_options = set()

    def listed(self, context: bpy.types.Context, every: list[Job], is_scene: bool) -> Steps[set[Any]]:
        """One clip's failure does not stop the others. After Esc, the clips that were finished stay listed."""
        files = list[FileReport]()
        try:
            for at, (name, work) in enumerate(every):
                try:
                    report = yield from within(work(), at / len(every), (at + 1) / len(every))
                    files.append(FileReport(path=bpy.data.filepath, clips=(report,)))
                except Exception as error:
                    log.debug("Analyzing %s failed", name, exc_info=True)
                    files.append(FileReport(path=name, error=jobs.cause_of(error)))
        finally:
            summary = library.show(context, files, is_scene=is_scene, canceled=len(every) - len(files))
        self.report({"INFO"}, summary)
        return {"FINISHED"}


def _why_no_characters(context: bpy.types.Context) -> str | None:
    if running.runs or context.mode == "EDIT_ARMATURE":
        return "Leave Edit Mode, and wait for the running work"
    return None if context.scene and workspace.characters(context.scene) else "The scene has no animated armature"


class MOTION_QUALITY_OT_analyze_all(_AnalyzingMany):
    bl_idname = "motion_quality.analyze_all"
    bl_label = "Analyze All"
    bl_description = "Analyze every action that fits the active character, and show the worst finding of each"

    poll = unless(clip_sets.why_no_clips)

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        scene, rig = current.target(context)
        takes, settings = clips.scene_takes(Selection(rig.name, all_actions=True)), project.ruled()
        every: list[Job] = [(inspection.action_of(take), partial(_of_take, scene, take, settings)) for take in takes]
        return (yield from self.listed(context, every, is_scene=False))


class MOTION_QUALITY_OT_analyze_scene(_AnalyzingMany):
    bl_idname = "motion_quality.analyze_scene"
    bl_label = "Whole Scene"
    bl_description = "Analyze every animated character of the scene, and list all findings under Clips > Library"

    poll = unless(_why_no_characters)

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        assert context.scene
        rigs = workspace.characters(context.scene)
        every: list[Job] = [(rig.name, partial(current.analyzing, context.scene, rig)) for rig in rigs]
        return (yield from self.listed(context, every, is_scene=True))
