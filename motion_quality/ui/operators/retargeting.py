"""Retarget, and the pairing that it uses. The active armature is the character."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...blender.io import clips
from ...blender.retarget import retargeting
from ...blender.sampling import siblings
from ...blender.storage import stored_pairs
from ...core.data.errors import InputError
from ...core.data.report import ClipReport
from ...core.repair.steps import Steps
from ...core.subject import Subject
from ..state import current, options, running, workspace
from . import project
from .common import named, unless
from .editing import Editing
from .stepping import Stepping

_ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}


def source_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """The armature that is chosen in the panel, or else the other selected one, or the only other animated one."""
    rig = workspace.active_rig(context)
    assert context.scene
    if (chosen := context.scene.objects.get(options.of(context).retarget_source)) and chosen != rig:
        return workspace.rig_of(chosen)
    others = [other for other in workspace.characters(context.scene) if other != rig]
    others = [other for other in others if other.select_get()] or others
    return others[0] if len(others) == 1 else None


def retargeted(context: bpy.types.Context, sources: Iterable[Subject]) -> Steps[list[ClipReport]]:
    """Puts the takes on the active character, and shows the findings of the last. If it fails, it adds no action."""
    (scene, rig), sources = current.target(context), list(sources)
    retargeter = retargeting.Retargeter(scene, rig, project.ruled())
    after, reports = yield from retargeter.retargeted(sources)
    current.publish(context, after, reports[-1])
    return reports


class _OfSource:
    source: StringProperty(name="Source", description="The armature with the take", **_ONCE)
    action: StringProperty(name="Action", description="The source's action, instead of what it plays", **_ONCE)

    def take(self, context: bpy.types.Context) -> clips.Take:
        if not (rig := named("armature", self.source, bpy.data.objects) or source_rig(context)):
            raise InputError("Choose the source, or select it and then the character")
        return clips.take_of(rig, named("action", self.action, bpy.data.actions))[1]


class MOTION_QUALITY_OT_retarget(Stepping, _OfSource):
    bl_idname = "motion_quality.retarget"
    bl_label = "Retarget"
    bl_description = "Put the source's take on the active character as a new action, with its contacts kept"
    verb = "Retargeting"

    poll = unless(running.why_not_ready)

    all_actions: BoolProperty(name="All Actions", description="Take every action that fits the source", **_ONCE)

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        (_, rig), takes = current.target(context), [self.take(context)]
        if self.all_actions:
            takes = [clips.Take(takes[0].rig, track) for track in siblings.tracks_of(takes[0].rig)] or takes
        reports = yield from retargeted(context, (retargeting.source_of(take, rig, project.ruled()) for take in takes))
        self.report({"INFO"}, outcome(reports))
        return {"FINISHED"}


def outcome(reports: list[ClipReport]) -> str:
    assert reports[-1].conversion
    if len(reports) > 1:
        return f"Made {len(reports)} actions; '{reports[-1].action}' plays"
    return ". ".join([f"Made '{reports[-1].action}'", reports[-1].conversion.message, *reports[-1].notes])


class MOTION_QUALITY_OT_pair_bones(Editing, _OfSource):
    bl_idname = "motion_quality.pair_bones"
    bl_label = "Show Pairing"
    bl_description = "List which bone of the source each bone of the character follows, so that you can correct it"

    poll = unless(running.why_not_ready)

    def edit(self, context: bpy.types.Context) -> None:
        scene, rig = current.target(context)
        source = retargeting.source_of(self.take(context), rig, project.ruled())
        retargeting.Retargeter(scene, rig, project.ruled()).pair(source)
        workspace.redraw()


class MOTION_QUALITY_OT_reset_pairing(Editing):
    bl_idname = "motion_quality.reset_pairing"
    bl_label = "Reset Pairing"
    bl_description = "Take back your corrections of the listed pairing"

    poll = unless(running.why_not_ready)

    def edit(self, context: bpy.types.Context) -> None:
        for pair in stored_pairs.listed(current.target(context)[1]):
            pair.source = pair.found
