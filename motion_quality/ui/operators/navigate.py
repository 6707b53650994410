"""Going to a finding: its frame, its control and its curves."""

import math
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...blender.rig import bone_selection
from ...core.data.errors import InputError
from ...core.data.report import Finding
from ..state import current, curves, options, results, rows, view, workspace
from . import looping
from .common import reporting, unless


def show(context: bpy.types.Context, index: int) -> None:
    scene, rig, result = context.scene, workspace.active_rig(context), results.shown(context)
    assert scene and rig and result
    result.active, finding = index, result.report.findings[index]
    result.collapsed -= {
        group.title for group in rows.groups(result, options.listing(context)) if index in group.members
    }
    if looping.is_on(context):
        looping.move_to(scene, finding, result.report.fps)
    go(context, finding.frame_worst if scene.show_subframe else whole_frame_of(finding), finding.control, finding.bone)
    for _ in _editors(context, "GRAPH_EDITOR"):
        curves.frame_finding(bpy.context, rig, result, finding)


def whole_frame_of(finding: Finding) -> int:
    """The whole frame within the finding that is nearest to its worst, or else the nearest outside it."""
    nearest, first, last = round(finding.frame_worst), math.ceil(finding.frame_start), math.floor(finding.frame_end)
    return min(max(nearest, first), last) if first <= last else nearest


def go(context: bpy.types.Context, frame: float, control: str | None, bone: str | None) -> None:
    """Selects the control, goes to the frame, and brings that and the bone into view."""
    (scene, rig), result = current.target(context), results.shown(context)
    if control:
        bone_selection.select_only(context, rig, control)
    workspace.go_to(scene, frame)
    for region in _editors(context, "GRAPH_EDITOR", "DOPESHEET_EDITOR"):
        curves.pan_to(region, frame)
    if options.of(context).frame_view and result and result.report.body:
        view.frame(scene, rig, result.report.body, bone)
    workspace.redraw()


def _editors(context: bpy.types.Context, *kinds: str) -> Iterator[bpy.types.Region]:
    """Makes each of these editors the context in turn. Without a window, they have no size to zoom."""
    for window, area in () if bpy.app.background else workspace.areas(*kinds):
        region = next(region for region in area.regions if region.type == "WINDOW")
        if window.scene == context.scene and area.ui_type != "DRIVERS":
            with context.temp_override(window=window, area=area, region=region):
                yield region


def _why_no_findings(context: bpy.types.Context) -> str | None:
    result = results.shown(context)
    return "There are no findings" if result and not result.report.findings else results.why_none(context)


def _why_none_listed(context: bpy.types.Context) -> str | None:
    result = results.shown(context)
    is_listed = result and rows.listed(result, options.listing(context))
    return _why_no_findings(context) or (None if is_listed else "The filter hides every finding")


class MOTION_QUALITY_OT_show_finding(bpy.types.Operator):
    bl_idname = "motion_quality.show_finding"
    bl_label = "Show Finding"
    bl_options = {"UNDO"}

    index: IntProperty(name="Index", description="The finding's place in the report", min=0)
    exact: BoolProperty(name="Exact", description="Switch Show Subframes on", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: Any) -> str:
        if properties.exact:
            return "Switch Show Subframes on, and jump between the frames. A key that you set then lands there too"
        return "Jump to a finding's worst frame and select its control"

    poll = unless(_why_no_findings)

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        if self.index >= (count := len(results.required(context).report.findings)):
            raise InputError(f"There is no finding {self.index}; the last is {count - 1}")
        if self.exact:
            current.target(context)[0].show_subframe = True
        show(context, self.index)


class MOTION_QUALITY_OT_step_finding(bpy.types.Operator):
    bl_idname = "motion_quality.step_finding"
    bl_label = "Step Through Findings"
    bl_description = "Jump to the neighboring finding in the list"
    bl_options = {"UNDO"}

    direction: EnumProperty(name="Direction", items=[("NEXT", "Next", ""), ("PREVIOUS", "Previous", "")])

    poll = unless(_why_none_listed)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        result = results.required(context)
        show(context, rows.onward(result, options.listing(context), self.direction == "PREVIOUS")[0])
        return {"FINISHED"}


class MOTION_QUALITY_OT_show_place(bpy.types.Operator):
    bl_idname = "motion_quality.show_place"
    bl_label = "Show"
    bl_description = "Jump to this frame and select the bone"
    bl_options = {"UNDO", "INTERNAL"}

    frame: FloatProperty()
    bone: StringProperty()

    poll = unless(results.why_none)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        go(context, self.frame, self.bone, self.bone)
        return {"FINISHED"}


class MOTION_QUALITY_OT_fit_curves(bpy.types.Operator):
    bl_idname = "motion_quality.fit_curves"
    bl_label = "Make Room for Plots"
    bl_description = "Zoom the Graph Editors so that the plots cover no curve"
    bl_options = {"INTERNAL"}

    poll = unless(results.why_none)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        rig, result = current.target(context)[1], results.required(context)
        for _ in _editors(context, "GRAPH_EDITOR"):
            curves.fit_in_view(bpy.context, rig, result)
        return {"FINISHED"}
