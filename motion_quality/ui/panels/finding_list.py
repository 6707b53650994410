"""The counts, the list of findings, and the buttons that walk it."""

from __future__ import annotations

from collections import Counter
from typing import Any

import bpy

from ...formats.reports.report_text import counted, frame_range
from .. import text
from ..operators import looping
from ..overlay import colors
from ..state import options, results, rows
from ..state.results import Result

SEVERITY_ICONS: dict[str, Any] = {"error": "CANCEL", "warning": "ERROR", "info": "INFO"}
SEVERITY_NOUNS = {"error": "Error", "warning": "Warning", "info": "Note"}
DOT_UNITS = 0.5  # of a row's height: the lane's color
SYMPTOM_INDENT = 2.0  # in the widths of a separator
NARROW_PX = 340  # in a narrower sidebar a row has room for its first frame only
LIST_ROWS = (3, 8)  # the list grows with its content between these


class MOTION_QUALITY_UL_findings(bpy.types.UIList):
    def filter_items(self, context: bpy.types.Context, data: Any, property: str) -> Any:
        count = len(_rows(context))
        return [self.bitflag_filter_item if at < count else 0 for at in range(len(getattr(data, property)))], []

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.label(text="Filter with the field above the list")

    def draw_item(
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        data: Any,
        item: Any,
        icon: int | None,
        active_data: Any,
        active_property: str | None,
        index: int | None = 0,
        flt_flag: int | None = 0,
    ) -> None:
        result, row = results.shown(context), _rows(context)[index or 0]
        assert result
        layout.active = not result.is_stale
        if isinstance(row, rows.Group):
            arrow: Any = "RIGHTARROW" if row.title in result.collapsed else "DOWNARROW_HLT"
            layout.label(text=f"{row.title} ({len(row.members)})", icon=arrow, translate=False)
            return
        if isinstance(row, rows.Symptoms):
            line, arrow = layout.row(align=True), "DOWNARROW_HLT" if rows.is_open(result, row) else "RIGHTARROW"
            line.label(icon="BLANK1")
            line.label(text=counted(len(row.members), "Symptom"), icon=arrow, translate=False)
            return
        finding, group = result.report.findings[row], options.of(context).group
        size = f"{finding.value:.2g} {finding.unit}" if finding.value < 10 else f"{finding.value:.0f} {finding.unit}"
        bone = (finding.bone or "Body").rpartition(":")[2]  # a namespace would fill the column
        first, second = {"KIND": (bone, size), "BONE": (rows.kind(finding.check), size)}.get(
            group, (rows.kind(finding.check), bone)
        )
        if finding.cause and group == "NONE":
            first = finding.cause.replace("_", " ").title()
        line = layout.row(align=True)
        if finding.symptom_of:
            line.separator(factor=SYMPTOM_INDENT)
        dot = line.row()
        dot.ui_units_x = DOT_UNITS
        dot.template_node_socket(color=(*colors.of_kind(finding.check), 1))
        is_narrow = bool(context.region and context.region.width < NARROW_PX * text.ui_scale(context))
        split = line.split(factor=0.46 if is_narrow else 0.42, align=True)
        split.label(text=first, icon=SEVERITY_ICONS[finding.severity], translate=False)
        rest = split.split(factor=0.66 if is_narrow else 0.52, align=True)
        rest.label(text=second, translate=False)
        frames = rest.row()
        frames.alignment = "RIGHT"
        frames.label(text=f"{finding.frame_start:.0f}" if is_narrow else frame_range(finding, decimals=0))


CLASSES = (MOTION_QUALITY_UL_findings,)


def _rows(context: bpy.types.Context) -> list[rows.Row]:
    result = results.shown(context)
    return rows.rows(result, options.listing(context)) if result else []


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result) -> None:
    chosen, counts = options.of(context), Counter[str](finding.severity for finding in result.report.findings)
    toggles = layout.row(align=True)
    toggles.active = not result.is_stale
    for severity, noun in SEVERITY_NOUNS.items():
        toggles.prop(chosen, f"show_{severity}", text=counted(counts[severity], noun), toggle=1)

    tools = layout.row(align=True)
    tools.prop(chosen, "search", text="", icon="VIEWZOOM")
    tools.separator()
    tools.prop(chosen, "group", expand=True, icon_only=True)
    tools.separator()
    tools.prop(chosen, "worst_first", text="", icon="SORT_DESC")
    tools.prop(chosen, "surest_first", text="", icon="CHECKMARK")
    height = min(max(len(_rows(context)), LIST_ROWS[0]), LIST_ROWS[1])
    layout.template_list("MOTION_QUALITY_UL_findings", "", chosen, "rows", chosen, "active_row", rows=height)

    walk = layout.row(align=True)
    walk.operator("motion_quality.step_finding", text="Previous").direction = "PREVIOUS"
    walk.operator("motion_quality.step_finding", text="Next").direction = "NEXT"
    for label, slow in (("Loop", False), ("Slow", True)):
        walk.operator("motion_quality.loop_finding", text=label, depress=looping.is_on(context, slow)).slow = slow
