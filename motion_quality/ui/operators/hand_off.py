"""Mark Footsteps, Reduce Keys and Export Clips."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ...batch import scene_comparing
from ...blender.cycles import footstep_markers
from ...blender.io import clips, exporters
from ...core.cycles.options import ERROR_CM, LEAST_ERROR_CM, MOST_ERROR_CM, ExportOptions, ReduceOptions
from ...core.data.errors import InputError
from ...core.data.report import FileReport
from ...core.repair.steps import Steps
from ...formats.reports.report_text import counted
from ..state import clip_list, current, workspace
from . import project
from .clip_sets import why_no_clips
from .common import unless
from .cycles import Converting
from .stepping import Stepping

exported: dict[int, FileReport] = {}  # the last export, by its armature's session_uid


class MOTION_QUALITY_OT_mark_footsteps(Stepping):
    bl_idname = "motion_quality.mark_footsteps"
    bl_label = "Mark Footsteps"
    bl_description = "Put a pose marker on each landing of a foot in the chosen clips, in place of the earlier ones"
    verb = "Finding Footsteps"
    poll = unless(why_no_clips)

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        rig, wanted, found = current.target(context)[1], clip_list.chosen(context), []
        for action in wanted:
            found.append(footstep_markers.find(*clips.take_of(rig, action), project.ruled()))
            yield len(found) / len(wanted)
        for marks in found:
            marks.write()
        steps = counted(sum(len(marks.steps) for marks in found), "footstep")
        self.report({"INFO"}, f"Marked {steps} in {counted(len(found), 'clip')}; the Action Editor shows them")
        workspace.redraw()
        return {"FINISHED"}


class MOTION_QUALITY_OT_reduce_keys(Converting):
    bl_idname = "motion_quality.reduce_keys"
    bl_label = "Reduce Keys"
    bl_description = "Make a new action with few, editable keys. Planted feet and grips hold"
    verb = "Reducing Keys"

    error: FloatProperty(
        name="Error (cm)",
        description="How far any part of the body may move, on a body with 85 cm legs",
        default=ERROR_CM,
        min=LEAST_ERROR_CM,
        max=MOST_ERROR_CM,
        soft_max=3.0,
    )

    def options_of(self) -> ReduceOptions:
        return ReduceOptions(error=round(self.error, 4))


class MOTION_QUALITY_OT_export_clips(Stepping):
    bl_idname = "motion_quality.export_clips"
    bl_label = "Export Clips"
    bl_description = "Write the character with the chosen clips, read the file back, and compare each clip with it"
    bl_options = {"REGISTER"}
    verb = "Exporting"
    poll = unless(why_no_clips)

    filepath: StringProperty(name="File Path", subtype="FILE_PATH")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default="*.glb;*.fbx", options={"HIDDEN"})
    format: EnumProperty(name="Format", items=[("GLTF", "glTF", "A binary .glb"), ("FBX", "FBX", "")])
    is_chosen: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # the file, so that the work can start
    is_browsing: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if self.is_chosen or bpy.app.background:
            return super().invoke(context, event)
        assert context.window_manager
        self.filepath, self.is_browsing = self.filepath or bpy.path.clean_name(current.target(context)[1].name), True
        self.check(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Gives the path the format's suffix."""
        before = Path(self.filepath)
        stem = self.filepath[: -len(before.suffix)] if before.suffix.lower() in exporters.SUFFIXES.values() else None
        is_right = before.suffix.lower() == exporters.SUFFIXES[self.format]
        if not is_right:
            self.filepath = (self.filepath if stem is None else stem) + exporters.SUFFIXES[self.format]
        return not is_right

    def edit(self, context: bpy.types.Context) -> set[Any]:
        if not self.is_browsing:
            return super().edit(context)
        # An operator that the file browser ends cannot go on to show its progress, so a second one does the work.
        again: Any = bpy.ops.motion_quality  # type: ignore[attr-defined]
        again.export_clips("INVOKE_DEFAULT", filepath=self.filepath, format=self.format, is_chosen=True)
        return {"FINISHED"}

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        if not bpy.path.basename(self.filepath):
            raise InputError("Name a file for the export")
        if self.properties.is_property_set("format"):
            self.check(context)
        rig, path = current.target(context)[1], Path(bpy.path.abspath(self.filepath))
        options = ExportOptions(clips=[action.name for action in clip_list.chosen(context)])
        file = yield from scene_comparing.exporting(rig, path, options, project.ruled())
        exported[rig.session_uid] = file
        self.report({"WARNING" if damaged(file) else "INFO"}, verdict(file))
        return {"FINISHED"}


def damaged(file: FileReport) -> list[str]:
    """Returns a line on each clip that the export changed."""
    conversions = (clip.conversion for clip in file.clips)
    return [f"{made.source}: {made.message}" for made in conversions if made and made.is_damaged]


def verdict(file: FileReport) -> str:
    wrote = f"Wrote {counted(len(file.clips), 'clip')} to {Path(file.output or '').name}"
    if changed := damaged(file):
        return f"{wrote}, but the export changed {len(changed)}"
    error = max((clip.conversion.error_cm or 0 for clip in file.clips if clip.conversion), default=0)
    warned = sum(any(finding.severity != "info" for finding in clip.findings) for clip in file.clips)
    left = f". Warnings remain in {counted(warned, 'clip')}" if warned else ""
    return f"{wrote}. It matches the scene to {max(error, 0.01):.2f} cm{left}"
