"""Saves the findings on show as a report."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ... import api
from ...core.data.errors import InputError
from ...formats import output
from ..state import current, results
from .common import reporting, unless

SUFFIXES = {"JSON": ".json", "TEXT": ".txt", "COMPARISON": ".html"}


class MOTION_QUALITY_OT_export_report(bpy.types.Operator):
    bl_idname = "motion_quality.export_report"
    bl_label = "Export Report"
    bl_description = "Save the findings as the command line would print them"

    filepath: StringProperty(name="File Path", subtype="FILE_PATH")
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(
        name="Format",
        items=[
            ("JSON", "JSON", "For programs"),
            ("TEXT", "Text", "For people"),
            ("COMPARISON", "Comparison", "The last comparison with its plots, as HTML"),
        ],
    )

    poll = unless(results.why_not_current)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        result = results.shown(context)
        assert result and context.window_manager
        self.filepath = bpy.path.clean_name(result.report.action) + SUFFIXES[self.format]
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Gives the path the format's suffix, which also keeps a report from replacing an animation file."""
        before, stem = self.filepath, self.filepath
        for suffix in SUFFIXES.values():
            stem = stem.removesuffix(suffix)
        self.filepath = stem + SUFFIXES[self.format]
        return bool(self.filepath != before)

    @reporting
    def execute(self, context: bpy.types.Context) -> None:
        result = results.required(context)
        if not bpy.path.basename(self.filepath):
            raise InputError("Name a file for the report")
        if self.format == "COMPARISON" and not result.compared:
            raise InputError("Compare the action first")
        self.check(context)
        path = Path(bpy.path.abspath(self.filepath))
        with output.writing("report", path):
            output.write_text(path, self._text(context, result))
        self.report({"INFO"}, f"Saved {path.name}")

    def _text(self, context: bpy.types.Context, result: results.Result) -> str:
        if self.format == "COMPARISON" and result.compared:
            return api.to_html(result.compared.comparison)
        files = [api.FileReport(path=bpy.data.filepath, clips=(current.measured(context),))]
        return api.to_json(files) if self.format == "JSON" else api.to_text(files)
