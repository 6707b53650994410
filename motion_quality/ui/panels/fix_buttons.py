"""The buttons that fix, and what the last of them did."""

from __future__ import annotations

import bpy

from ...blender.keys import fix_layer
from ...blender.storage import stored
from ...core.data.report import Finding, Repair
from ...core.fixes import FIXES
from ...core.repair import clean_up_report
from ...formats.reports.report_text import figure_cells, repair_tally
from .. import text
from ..operators import fixing, history, layering, marks
from ..state import current, options
from ..state.results import Result
from . import review_list

IGNORE_UNITS = SWITCH_UNITS = 2.8  # the widths of those buttons, in a row's height


def draw_for_finding(layout: bpy.types.UILayout, finding: Finding) -> None:
    """The best remedy comes first, beside Ignore, and any others under it."""
    offered = [FIXES[name] for name in finding.fixes if name in FIXES]
    row = layout.row(align=True)
    if offered:
        row.operator("motion_quality.fix", text=offered[0].label).fix = offered[0].id
    elif finding.tools:
        row.operator(f"motion_quality.{finding.tools[0]}")
    else:
        row.label(text="The body is:" if finding.answers else "No automatic fix")
    ignore = row.row(align=True)
    ignore.ui_units_x = IGNORE_UNITS
    ignore.operator("motion_quality.ignore", text="Ignore")
    review_list.draw_done(row, finding.done)
    others = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for fix in offered[1:]:
        others.operator("motion_quality.fix", text=fix.label).fix = fix.id
    for tool in finding.tools[0 if offered else 1 :]:
        others.operator(f"motion_quality.{tool}")
    if finding.answers and (offered or finding.tools):
        layout.label(text="Or say that the body is:")
    answers = layout.grid_flow(row_major=True, columns=3, align=True)
    for answer in finding.answers:
        answers.operator("motion_quality.set_footing", text=marks.ANSWERS[answer][0]).footing = answer


def draw_target(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    rig = current.target(context)[1]
    split = layout.split(factor=0.3)
    split.label(text="Write To")
    split.row().prop(stored.of(rig), "fix_into", expand=True)
    layering.draw(layout, context, rig)


def draw_outcome(layout: bpy.types.UILayout, context: bpy.types.Context, rig: bpy.types.Object, result: Result) -> None:
    if not result.is_stale and (repairs := result.report.repairs):
        if repairs[-1].fix == clean_up_report.ID and repairs[-1].status == "applied":
            _draw_clean_up(layout.box().column(align=True), context, repairs[-1])
        else:
            summary = fixing.described(repairs[0]) if len(repairs) == 1 else repair_tally(repairs)
            is_applied = any(repair.status == "applied" for repair in repairs)
            icon = "ERROR" if any(repair.harmful for repair in repairs) else "CHECKMARK" if is_applied else "CANCEL"
            text.paragraph(layout, context, summary, icon)
        if any(repair.inexact for repair in repairs) and fixing.inexact_fixes(rig):
            layout.operator("motion_quality.make_exact", icon="KEYTYPE_GENERATED_VEC")
        if result.shared:
            text.paragraph(layout, context, result.shared, "LINKED")
    if fix_layer.strip_of(rig):
        text.paragraph(layout, context, "The fixes are on a layer. Merge or export it under Fixes", "NLA")


def _draw_clean_up(layout: bpy.types.UILayout, context: bpy.types.Context, repair: Repair) -> None:
    """What it did, the table of before and after, and what is left."""
    layout.label(text=clean_up_report.LABEL, icon="ERROR" if repair.left else "CHECKMARK")
    for part in repair.message.split("; "):
        text.paragraph(layout, context, part[0].upper() + part[1:], "DOT")
    for label, before, after in [("", "Before", "After"), *map(figure_cells, repair.table)] if repair.table else []:
        split = layout.split(factor=0.5)
        split.label(text=label)
        values = split.row()
        values.label(text=before)
        values.label(text=after)
    for line in repair.left:
        text.paragraph(layout, context, f"Left: {line}", "ERROR")


def draw_switch(layout: bpy.types.UILayout, rig: bpy.types.Object) -> None:
    if history.entries(rig):
        row, is_before = layout.row(), history.shows_before(rig)
        row.ui_units_x = SWITCH_UNITS
        button = row.operator("motion_quality.show_fixes", text="Before", depress=is_before)
        button.state = "AFTER" if is_before else "BEFORE"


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
