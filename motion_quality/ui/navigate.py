"""Going to a finding: its frame, its control, its curves, and a loop around it."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty

from ..blender import bone_selection
from ..core.report import Finding
from . import curves, options, results, rows, workspace

LOOP_LEAD_S = 0.4  # played before and after a finding; a defect only shows against the motion around it


@dataclass(frozen=True)
class _Loop:
    """The preview range as the user had it."""

    scene_uid: int
    was_on: bool
    start: int
    end: int


_loops: list[_Loop] = []


def is_looping(context: bpy.types.Context) -> bool:
    scene = context.scene
    return bool(_loops and scene and scene.use_preview_range and scene.session_uid == _loops[0].scene_uid)


def end_loop() -> None:
    while _loops:
        loop = _loops.pop()
        if scene := workspace.by_uid(bpy.data.scenes, loop.scene_uid):
            _set_preview(scene, loop.start, loop.end)
            scene.use_preview_range = loop.was_on


def _set_preview(scene: bpy.types.Scene, start: int, end: int) -> None:
    # Each end is clamped to the other as it is set.
    scene.frame_preview_start = min(start, scene.frame_preview_start)
    scene.frame_preview_end = end
    scene.frame_preview_start = start


def _loop_around(scene: bpy.types.Scene, finding: Finding, fps: float) -> None:
    scene.use_preview_range = True
    lead = LOOP_LEAD_S * fps
    _set_preview(scene, math.floor(finding.frame_start - lead), math.ceil(finding.frame_end + lead))


def show(context: bpy.types.Context, index: int) -> None:
    scene, rig, result = context.scene, workspace.active_rig(context), results.shown(context)
    assert scene and rig and result
    result.active, finding = index, result.report.findings[index]
    result.collapsed -= {
        group.title for group in rows.groups(result, options.listing(context)) if index in group.members
    }
    if is_looping(context):
        _loop_around(scene, finding, result.report.fps)
    if finding.control:
        bone_selection.select_only(context, rig, finding.control)
    whole = math.floor(finding.frame_worst)
    scene.frame_set(whole, subframe=finding.frame_worst - whole)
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
        order = rows.listed(result, options.listing(context))[:: 1 if self.direction == "NEXT" else -1]
        at = order.index(result.active) + 1 if result.active is not None and result.active in order else 0
        show(context, order[at % len(order)])
        return {"FINISHED"}


class MOTION_QUALITY_OT_loop_finding(bpy.types.Operator):
    bl_idname = "motion_quality.loop_finding"
    bl_label = "Loop Finding"
    bl_description = "Play the finding's frames in a loop. Click again to get your preview range back"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        result = results.shown(context)
        return workspace.unless(cls, None if is_looping(context) or (result and result.finding) else "Select a finding")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        scene, result, was_looping = context.scene, results.shown(context), is_looping(context)
        assert scene
        end_loop()
        if not was_looping and result and result.finding:
            _loops.append(
                _Loop(scene.session_uid, scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end)
            )
            _loop_around(scene, result.finding, result.report.fps)
        if not bpy.app.background and context.screen and context.screen.is_animation_playing == was_looping:
            bpy.ops.screen.animation_play()
        workspace.redraw()
        return {"FINISHED"}


CLASSES = (MOTION_QUALITY_OT_show_finding, MOTION_QUALITY_OT_step_finding, MOTION_QUALITY_OT_loop_finding)
