"""Findings as timeline markers, for those who open the file without the extension."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...blender import registration
from ..overlay import bars
from ..state import current, options, results, rows, workspace
from ..state.results import Result
from .common import unless


def ours(scene: bpy.types.Scene) -> list[bpy.types.TimelineMarker]:
    """The markers that we made. One that was renamed or bound to a camera has become the user's."""
    markers: Any = scene.timeline_markers
    return [
        marker
        for marker in markers
        if marker.motion_quality and marker.motion_quality == marker.name and not marker.camera
    ]


def _owner(marker: Any) -> str:
    return str(marker.motion_quality_armature)


def _of_rig(scene: bpy.types.Scene, rig: bpy.types.Object) -> list[bpy.types.TimelineMarker]:
    """The rig's markers. In a scene with no other character, that is all of ours, whatever it was called then."""
    is_alone = workspace.characters(scene) in ([], [rig])
    return [marker for marker in ours(scene) if is_alone or _owner(marker) == rig.name]


def _wanted(context: bpy.types.Context, result: Result) -> Iterator[tuple[str, int]]:
    """The name and the frame of a marker for each listed finding and each note, unless it is done."""
    for finding in (result.report.findings[at] for at in bars.painted(result, options.listing(context))):
        if not finding.done:
            bone = rows.bone_name(finding.bone) if finding.bone else ""
            yield f"{rows.kind(finding.check)} {bone}".strip(), math.floor(finding.frame_start)
    yield from ((note.text, math.floor(note.frame_start)) for note in result.report.review_notes if not note.done)


class MOTION_QUALITY_OT_add_markers(bpy.types.Operator):
    bl_idname = "motion_quality.add_markers"
    bl_label = "Add Markers"
    bl_description = "Put a timeline marker at each listed finding and note, in place of this character's earlier ones"
    bl_options = {"REGISTER", "UNDO"}

    poll = unless(results.why_not_current)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        (scene, rig), result = current.target(context), results.required(context)
        wanted, suffix = list(_wanted(context, result)), f" ({rig.name})" * (len(workspace.characters(scene)) > 1)
        # A marker from before its character was renamed, or one without an owner, is known by its name and frame.
        orphans = (marker for marker in ours(scene) if _owner(marker) not in scene.objects)
        same = [
            marker for marker in orphans if (marker.name.removesuffix(f" ({_owner(marker)})"), marker.frame) in wanted
        ]
        for old in dict.fromkeys([*_of_rig(scene, rig), *same]):
            scene.timeline_markers.remove(old)
        for name, frame in wanted:
            marker: Any = scene.timeline_markers.new(name + suffix, frame=frame)
            marker.motion_quality, marker.motion_quality_armature, marker.select = marker.name, rig.name, False
        workspace.redraw()
        return {"FINISHED"}


class MOTION_QUALITY_OT_remove_markers(bpy.types.Operator):
    bl_idname = "motion_quality.remove_markers"
    bl_label = "Remove Markers"
    bl_options = {"REGISTER", "UNDO"}

    only_active: BoolProperty(name="Only Active", description="Keep other characters' markers", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        whose = "this character's" if properties.only_active else "every character's"
        return f"Remove the markers that were added for {whose} findings, and no others"

    poll = unless(lambda context: None if context.scene and ours(context.scene) else "No markers were added")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        scene, rig = context.scene, workspace.active_rig(context)
        assert scene
        for marker in (_of_rig(scene, rig) if rig else []) if self.only_active else ours(scene):
            scene.timeline_markers.remove(marker)
        workspace.redraw()
        return {"FINISHED"}


def register(cleanup: ExitStack) -> None:
    for name, meaning in (("motion_quality", "The name that it was given"), ("motion_quality_armature", "Whose it is")):
        definition = StringProperty(description=meaning, options={"HIDDEN"})
        registration.add_property(cleanup, bpy.types.TimelineMarker, name, definition)
