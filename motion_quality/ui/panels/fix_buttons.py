"""The buttons that fix, and what the last of them did."""

from __future__ import annotations

import bpy

from ...blender.storage import stored
from ...core.data.report import Finding, Repair
from ...core.fixes import FIXES
from ...core.repair import clean_up_report
from ...formats.reports.report_text import repair_tally
from .. import text
from ..operators import fixing, history, layering, marks
from ..state import current, options, results, rows
from ..state.results import Result
from . import review_list


class MOTION_QUALITY_MT_fix_some(bpy.types.Menu):
    bl_label = "Fix Some"
    bl_description = "Fix one kind of finding, or those of the selected bones"

    def draw(self, context: bpy.types.Context) -> None:
        layout, result = self.layout, results.shown(context)
        assert layout
        for kind in dict.fromkeys(finding.check for finding in _fixable(result)):
            layout.operator("motion_quality.fix_all", text=f"Every {rows.kind(kind)}").kind = kind
        layout.separator()
        layout.operator("motion_quality.fix_all", text="Selected Bones in Preview Range").only_selected = True


def _fixable(result: Result | None) -> list[Finding]:
    findings = result.report.findings if result else ()
    return [finding for finding in findings if finding.fixes and finding.severity != "info"]


def draw_for_finding(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result, finding: Finding) -> None:
    row = layout.row(align=True)
    for fix in (FIXES[name] for name in finding.fixes if name in FIXES):
        row.operator("motion_quality.fix", text=fix.label).fix = fix.id
    for tool in finding.tools:
        row.operator(f"motion_quality.{tool}")
    if not finding.fixes and not finding.tools:
        row.label(text="What bears the body?" if finding.answers else "It has no automatic fix")
    row = layout.row(align=True)
    for answer in finding.answers:
        row.operator("motion_quality.set_footing", text=marks.ANSWERS[answer][0]).footing = answer
    row = layout.row(align=True)
    button = row.row(align=True)
    button.enabled = bool(finding.fixes)
    button.operator("motion_quality.fix", text="Fix and Next").go_on = True
    row.operator("motion_quality.ignore", text="Ignore")
    review_list.draw_done(row, finding.done)
    place = finding.check, finding.bone, finding.frame_start
    for repair in result.report.repairs:
        if repair.status != "applied" and (repair.check, repair.bone, repair.frame_start) == place:
            text.paragraph(layout, context, fixing.described(repair), "CANCEL")


def draw_for_clip(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result | None) -> None:
    if result and _fixable(result):
        row = layout.row(align=True)
        row.scale_y = 1.2
        row.operator("motion_quality.fix_all", icon="SHADERFX")
        row.menu(MOTION_QUALITY_MT_fix_some.__name__, text="", icon="DOWNARROW_HLT")
    row = layout.row()
    row.scale_y = 1.2
    row.operator("motion_quality.clean_up", icon="BRUSH_DATA")
    split = layout.split(factor=0.3)
    split.label(text="Write To")
    split.row().prop(stored.of(current.target(context)[1]), "fix_into", expand=True)
    layering.draw(layout, context, current.target(context)[1])
    if result and not result.is_stale and (repairs := result.report.repairs):
        if repairs[-1].fix == clean_up_report.ID and repairs[-1].status == "applied":
            _draw_clean_up(layout.box().column(align=True), context, repairs[-1])
        else:
            summary = fixing.described(repairs[0]) if len(repairs) == 1 else repair_tally(repairs)
            is_applied = any(repair.status == "applied" for repair in repairs)
            text.paragraph(layout, context, summary, "CHECKMARK" if is_applied else "CANCEL")
        if any(repair.inexact for repair in repairs) and fixing.inexact_fixes(current.target(context)[1]):
            layout.operator("motion_quality.make_exact", icon="KEYTYPE_GENERATED_VEC")
        if result.shared:
            text.paragraph(layout, context, result.shared, "LINKED")


def _draw_clean_up(layout: bpy.types.UILayout, context: bpy.types.Context, repair: Repair) -> None:
    """The report with a line for each part. Any harm comes first, so that it does not hide behind a tick."""
    parts = repair.message.split("; ")
    harms = [line for line in parts if line.startswith(clean_up_report.HARM_START)]
    layout.label(text=clean_up_report.LABEL, icon="ERROR" if harms else "CHECKMARK")
    for part in (*harms, *(line for line in parts if line not in harms)):
        words = part.removeprefix("but ")
        text.paragraph(layout, context, words[0].upper() + words[1:], "ERROR" if part in harms else "DOT")


def draw_switch(layout: bpy.types.UILayout, rig: bpy.types.Object, result: Result | None) -> None:
    """Before and After are there from the first analysis on, so that the first fix does not move the list."""
    if (has_fixes := bool(history.entries(rig))) or result:
        row, is_before = layout.row(align=True), history.shows_before(rig)
        row.enabled = has_fixes
        row.operator("motion_quality.show_fixes", text="Before", depress=is_before).state = "BEFORE"
        row.operator("motion_quality.show_fixes", text="After", depress=has_fixes and not is_before).state = "AFTER"


def draw_for_range(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    scene, chosen = current.target(context)[0], options.of(context)
    row = layout.row(align=True)
    row.prop(scene, "use_preview_range", text="", icon="PREVIEW_RANGE")
    if scene.use_preview_range:
        row.prop(scene, "frame_preview_start", text="Start")
        row.prop(scene, "frame_preview_end", text="End")
    else:
        row.label(text=" All frames")
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for fix in (candidate for candidate in FIXES.values() if candidate.takes_range):
        grid.operator("motion_quality.fix_range", text=fix.label).fix = fix.id
    column = layout.column(align=True)
    column.prop_search(chosen, "prop", scene, "objects", text="Prop")
    prop = scene.objects.get(chosen.prop)
    if prop and prop.pose:
        column.prop_search(chosen, "prop_bone", prop.pose, "bones", text="Bone")
    if prop:
        button = column.operator("motion_quality.fix_range", text="Pin to Prop", icon="PINNED")
        button.fix, button.prop, button.prop_bone = "lock_foot", chosen.prop, chosen.prop_bone if prop.pose else ""
