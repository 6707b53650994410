"""Going to a finding: its frame, its control and its curves."""

from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty

from ...blender.rig import bone_selection
from ..state import curves, options, results, rows, workspace
from . import looping


def show(context: bpy.types.Context, index: int) -> None:
    scene, rig, result = context.scene, workspace.active_rig(context), results.shown(context)
    assert scene and rig and result
    result.active, finding = index, result.report.findings[index]
    result.collapsed -= {
        group.title for group in rows.groups(result, options.listing(context)) if index in group.members
    }
    if looping.is_on(context):
        looping.move_to(scene, finding, result.report.fps)
    if finding.control:
        bone_selection.select_only(context, rig, finding.control)
    workspace.go_to(scene, finding.frame_worst)
    # Without a window, editors have no size to zoom.
    for window, area in () if bpy.app.background else workspace.areas("GRAPH_EDITOR", "DOPESHEET_EDITOR"):
        region = next(region for region in area.regions if region.type == "WINDOW")
        if window.scene == scene and area.ui_type != "DRIVERS":
            with context.temp_override(window=window, area=area, region=region):
                if area.type == "GRAPH_EDITOR":
                    curves.frame_finding(bpy.context, rig, result, finding)
                else:
                    curves.pan_to(region, finding.frame_worst)
    workspace.redraw()


def _why_no_findings(context: bpy.types.Context) -> str | None:
    result = results.shown(context)
    if result is None:
        return "Analyze the action first"
    return None if result.report.findings else "There are no findings"


class MOTION_QUALITY_OT_show_finding(bpy.types.Operator):
    bl_idname = "motion_quality.show_finding"
    bl_label = "Show Finding"
    bl_description = "Jump to a finding's worst frame and select its control"
    bl_options = {"UNDO"}

    index: IntProperty(name="Index", description="The finding's place in the report", min=0)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return workspace.unless(cls, _why_no_findings(context))

    def execute(self, context: bpy.types.Context) -> set[Any]:
        result = results.shown(context)
        assert result
        if self.index >= len(result.report.findings):
            self.report({"ERROR"}, f"There is no finding {self.index}; the last is {len(result.report.findings) - 1}")
            return {"CANCELLED"}
        show(context, self.index)
        return {"FINISHED"}


class MOTION_QUALITY_OT_step_finding(bpy.types.Operator):
    bl_idname = "motion_quality.step_finding"
    bl_label = "Step Through Findings"
    bl_description = "Jump to the neighboring finding in the list"
    bl_options = {"UNDO"}

    direction: EnumProperty(name="Direction", items=[("NEXT", "Next", ""), ("PREVIOUS", "Previous", "")])

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        result = results.shown(context)
        is_listed = result and rows.listed(result, options.listing(context))
        return workspace.unless(
            cls, _why_no_findings(context) or (None if is_listed else "The filter hides every finding")
        )

    def execute(self, context: bpy.types.Context) -> set[Any]:
        result = results.shown(context)
        assert result
        show(context, rows.onward(result, options.listing(context), self.direction == "PREVIOUS")[0])
        return {"FINISHED"}


CLASSES = (MOTION_QUALITY_OT_show_finding, MOTION_QUALITY_OT_step_finding)
