"""Findings as timeline markers, for those who open the file without the extension."""

import math
from typing import Any

import bpy
from bpy.props import StringProperty

from ..overlay import lane_layout
from ..state import options, results, rows, workspace


def ours(scene: bpy.types.Scene) -> list[bpy.types.TimelineMarker]:
    """The markers that we made. One that was renamed or bound to a camera has become the user's."""
    markers: Any = scene.timeline_markers
    return [each for each in markers if each.motion_quality and each.motion_quality == each.name and not each.camera]


def _remove(scene: bpy.types.Scene) -> None:
    for marker in ours(scene):
        scene.timeline_markers.remove(marker)


class MOTION_QUALITY_OT_add_markers(bpy.types.Operator):
    bl_idname = "motion_quality.add_markers"
    bl_label = "Add Markers"
    bl_description = "Put a timeline marker at the start of each listed finding, in place of those added before"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return workspace.unless(cls, results.why_not_current(context))

    def execute(self, context: bpy.types.Context) -> set[Any]:
        scene, result = context.scene, results.shown(context)
        assert scene and result
        _remove(scene)
        for finding in (result.report.findings[at] for at in lane_layout.painted(result, options.listing(context))):
            name = f"{rows.kind(finding.check)} {(finding.bone or '').rpartition(':')[2]}".strip()
            marker: Any = scene.timeline_markers.new(name, frame=math.floor(finding.frame_start))
            marker.motion_quality, marker.select = marker.name, False
        workspace.redraw()
        return {"FINISHED"}


class MOTION_QUALITY_OT_remove_markers(bpy.types.Operator):
    bl_idname = "motion_quality.remove_markers"
    bl_label = "Remove Markers"
    bl_description = "Remove the markers that were added for findings, and no others"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return workspace.unless(cls, None if context.scene and ours(context.scene) else "No markers were added")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        assert context.scene
        _remove(context.scene)
        workspace.redraw()
        return {"FINISHED"}


CLASSES = (MOTION_QUALITY_OT_add_markers, MOTION_QUALITY_OT_remove_markers)


def register() -> None:
    owners: Any = bpy.types
    owners.TimelineMarker.motion_quality = StringProperty(description="The name that it was given", options={"HIDDEN"})


def unregister() -> None:
    owners: Any = bpy.types
    del owners.TimelineMarker.motion_quality
