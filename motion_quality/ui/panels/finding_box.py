"""The box of the selected finding. Its buttons come first, so that they stay under the mouse from one to the next."""

from __future__ import annotations

import bpy

from ...core.data.report import Finding
from ...core.repair import forecast
from ...formats.reports.report_text import frame_range, true_length, with_limit
from .. import text
from ..operators import navigate
from ..state import applied, options, review, rows
from ..state.results import Result
from . import bone_display, finding_list, fix_buttons

SURE = 0.75  # a higher confidence is the rule, and not worth a line


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    if not (finding := result.finding):
        _draw_ignored(layout, context, result)
        return
    box = layout.box().column()
    box.active = not result.is_stale
    fix_buttons.draw_for_finding(box, finding)
    words = f"{rows.kind(finding.check)}: {with_limit(finding)}"
    text.paragraph(box, context, words, finding_list.SEVERITY_ICONS[finding.severity])
    if length := true_length(result.report, finding):
        text.paragraph(box, context, f"That is {length} on this figure", "DRIVER_DISTANCE")
    keyed = f", keyed by {finding.control}" if finding.bone and finding.control != finding.bone else ""
    frames = "frame" if finding.frame_start == finding.frame_end else "frames"
    sure = f", {finding.confidence:.0%} sure" if finding.confidence < SURE else ""
    text.paragraph(box, context, f"{rows.place(finding)}{keyed}, {frames} {frame_range(finding)}{sure}", "BONE_DATA")
    if finding.symptom_of:
        cause = finding.symptom_of.replace("_", " ")
        text.paragraph(box, context, f"It follows from the {cause}, so correct that first", "FILE_PARENT")
    if finding.origin:
        text.paragraph(box, context, f"It came with the {finding.origin}", "ARMATURE_DATA")
    for repair in forecast.failures(result.report, finding):
        text.paragraph(box, context, f"{applied.label(repair.fix)} was not applied. {repair.message}", "CANCEL")
    _draw_subframe(box, context, result, finding)
    bone_display.draw(box, context, result.report.body)


def _draw_ignored(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    """Asks for the reason after Ignore, in a field and not a dialog, so that Ignore stays one click."""
    if result.gone and (ignored := review.just_ignored(context)):
        box = layout.box().column()
        row = box.row()
        row.label(text=f"{rows.kind(result.gone.check)} is ignored", icon="HIDE_ON")
        row.operator("motion_quality.remove_mark", text="", icon="LOOP_BACK", emboss=False).index = ignored[0]
        box.prop(options.of(context), "reason", text="", placeholder="Why is it meant?")


def _draw_subframe(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result, finding: Finding) -> None:
    """Offers the way to a finding that no whole frame shows."""
    is_between = not finding.frame_start <= navigate.whole_frame_of(finding) <= finding.frame_end
    if is_between and context.scene and not context.scene.show_subframe:
        button = layout.operator("motion_quality.show_finding", text=f"Show Subframe {finding.frame_worst:g}")
        button.index, button.exact = result.active, True
