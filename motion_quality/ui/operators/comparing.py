"""The Compare panel. The active character is the candidate, or the reference of its own export."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatProperty, StringProperty

from ...batch import scene_comparing
from ...blender.io import clips
from ...blender.io.clips import Take
from ...core.compare.compare import Compared
from ...core.data.errors import InputError
from ...formats.reports import comparison_text
from ...formats.reports.report_text import frame_range
from .. import text
from ..panels import finding_list
from ..state import current, options, results, rows, running, workspace
from . import project
from .common import named, reporting, unless

MOST_LISTED = 8  # findings of each origin; the report has all
_UNSAVED: dict[str, Any] = {"options": {"SKIP_SAVE"}}


class _Comparing(bpy.types.Operator):
    poll = unless(running.why_not)

    def compared(self, scene: bpy.types.Scene, rig: bpy.types.Object) -> Compared:
        raise NotImplementedError

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        if context.window:
            context.window.cursor_set("WAIT")
        try:
            compared = self.compared(*current.target(context))
            current.updated(context).compared = compared
        finally:
            if context.window:
                context.window.cursor_set("DEFAULT")
        workspace.redraw()
        self.report({"INFO"}, comparison_text.verdict(compared.comparison))


class MOTION_QUALITY_OT_compare(_Comparing):
    bl_idname = "motion_quality.compare"
    bl_label = "Compare"
    bl_description = "Measure how far the active character is from the reference, and which defects are new"

    armature: StringProperty(name="Armature", description="The reference, if it is another armature", **_UNSAVED)
    action: StringProperty(name="Action", description="The reference's action", **_UNSAVED)
    filepath: StringProperty(name="File", description="The reference, if it is a file", subtype="FILE_PATH", **_UNSAVED)

    def compared(self, scene: bpy.types.Scene, rig: bpy.types.Object) -> Compared:
        if self.filepath:
            return scene_comparing.with_file(
                Path(bpy.path.abspath(self.filepath)), self.action or None, rig, project.ruled()
            )
        if not self.armature and not self.action:
            raise InputError("Choose the reference first")
        other = named("armature", self.armature, bpy.data.objects) or rig
        reference = clips.take_of(other, named("action", self.action, bpy.data.actions))
        return scene_comparing.takes(reference, (scene, Take(rig, None)), project.ruled(), True)


class MOTION_QUALITY_OT_check_export(_Comparing):
    bl_idname = "motion_quality.check_export"
    bl_label = "Check Export"
    bl_description = "Export a copy with the settings that you last used, read it back, and show what that damaged"

    format: EnumProperty(name="Format", items=[("FBX", "FBX", ""), ("GLTF", "glTF", "")])

    def compared(self, _scene: bpy.types.Scene, rig: bpy.types.Object) -> Compared:
        return scene_comparing.with_export(rig, self.format, None, project.ruled(), True)


class MOTION_QUALITY_OT_show_difference(bpy.types.Operator):
    bl_idname = "motion_quality.show_difference"
    bl_label = "Show Difference"
    bl_description = "Jump to this frame of the comparison"
    bl_options = {"INTERNAL"}

    frame: FloatProperty(description="Of the candidate")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if not context.scene or not (compared := shown(context)):
            return {"CANCELLED"}
        # An export may start on another frame than the scene's action.
        frame = np.interp(self.frame, compared.comparison.frames, compared.figures[0].frames)
        workspace.go_to(context.scene, round(float(frame), 3))
        return {"FINISHED"}


def shown(context: bpy.types.Context) -> Compared | None:
    result = results.shown(context)
    return result.compared if result and not result.is_stale else None


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    chosen, column = options.of(context), layout.column(align=True)
    column.row(align=True).prop(chosen, "compare_with", expand=True)
    if chosen.compare_with == "FILE":
        column.prop(chosen, "reference_file", text="")
        column.prop(chosen, "reference_clip", text="", placeholder="Its action, if it has several")
        given = {"filepath": chosen.reference_file, "action": chosen.reference_clip if chosen.reference_file else ""}
    else:
        kind, owner = chosen.compare_with.lower(), bpy.data if chosen.compare_with == "ACTION" else context.scene
        column.prop_search(chosen, f"reference_{kind}", owner, "actions" if kind == "action" else "objects", text="")
        given = {kind: getattr(chosen, f"reference_{kind}")}
    button = layout.operator("motion_quality.compare", icon="ARROW_LEFTRIGHT")
    for name, value in given.items():
        setattr(button, name, value)
    row = layout.row(align=True)
    row.label(text="Check Export")
    row.row(align=True).operator_enum("motion_quality.check_export", "format")
    if compared := shown(context):
        _draw_outcome(layout.box(), context, compared)


def _draw_outcome(layout: bpy.types.UILayout, context: bpy.types.Context, compared: Compared) -> None:
    comparison, chosen = compared.comparison, options.of(context)
    text.paragraph(layout, context, comparison_text.verdict(comparison))
    for role, clip in comparison_text.sides(comparison).items():
        split = layout.split(factor=0.2)
        split.prop(chosen, f"{role}_color", text="")
        split.label(text=f"{role.title()}: {clip.action}", translate=False)
    for title, words in comparison_text.summary(comparison).items():
        text.paragraph(layout, context, f"{title}: {words}")
    row = layout.row(align=True)
    worst = comparison.differences["position"].worst_frame
    row.operator("motion_quality.show_difference", text="Worst Frame").frame = worst
    row.prop(chosen, "show_comparison", toggle=1)
    row.operator("motion_quality.export_report", text="HTML").format = "COMPARISON"
    if compared.expected:
        layout.operator("motion_quality.restore_contacts", icon="SNAP_ON")
    for origin, findings in comparison_text.by_origin(comparison).items():
        defects, column = [finding for finding in findings if finding.severity != "info"], layout.column(align=True)
        if defects:
            column.label(text=origin.title() + (f" (first {MOST_LISTED})" if len(defects) > MOST_LISTED else ""))
        for finding in defects[:MOST_LISTED]:
            words = f"{rows.kind(finding.check)}, {rows.place(finding).rpartition(':')[2]}, {frame_range(finding)}"
            style: dict[str, Any] = {"text": words, "icon": finding_list.SEVERITY_ICONS[finding.severity]}
            if origin == "removed":  # its frames are the reference's
                column.label(**style)
            else:
                column.operator("motion_quality.show_difference", **style).frame = finding.frame_worst
    for note in comparison_text.all_notes(comparison):
        text.paragraph(layout, context, note, "INFO")
