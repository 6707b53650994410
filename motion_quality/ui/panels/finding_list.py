"""The counts, the list of findings, and the buttons that walk it."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import bpy

from ...core.data.report import Finding
from ...formats.reports.report_text import LENGTH_UNITS, SEVERITY_NOUNS, counted, frame_range, listed, scale_note
from .. import text
from ..operators import looping
from ..overlay import colors
from ..state import options, results, rows
from ..state.results import Result

SEVERITY_ICONS: dict[str, Any] = {"error": "CANCEL", "warning": "ERROR", "info": "INFO"}
DOT_UNITS = 0.5  # of a row's height: the lane's color
SYMPTOM_INDENT = 2.0  # in the widths of a separator
# Pixels at a UI scale of 1.
UNIT_PX = 20  # a row's height
SYMPTOM_INDENT_PX = 12
ROW_MARGINS_PX = 122  # of the sidebar's width: its tabs, the list's frame and scrollbar, the dot and the icon
WIDE_ROW_PX = 260  # a narrower row gives the first frame only
SIZE_PX = 42  # the least width of the last column, so that the frames before it line up
CELL_PADDING_PX = 4
LIST_ROWS = (2, 7)  # the list grows with its content between these


class RowList(bpy.types.UIList):
    """A list whose items are empty, and only stand for its rows."""

    def count(self, context: bpy.types.Context) -> int:
        raise NotImplementedError

    def draw_row(self, context: bpy.types.Context, layout: bpy.types.UILayout, index: int) -> None:
        raise NotImplementedError

    def filter_items(self, context: bpy.types.Context, data: Any, property: str) -> Any:
        count = self.count(context)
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
        self.draw_row(context, layout, index or 0)


class MOTION_QUALITY_UL_findings(RowList):
    def count(self, context: bpy.types.Context) -> int:
        return len(options.listed_rows(context))

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        chosen, tools = options.of(context), layout.row(align=True)
        tools.prop(chosen, "search", text="", icon="VIEWZOOM")
        tools.separator()
        tools.prop(chosen, "group", expand=True, icon_only=True)
        tools.separator()
        tools.prop(chosen, "worst_first", text="", icon="SORT_DESC")
        tools.prop(chosen, "surest_first", text="", icon="CHECKMARK")

    def draw_row(self, context: bpy.types.Context, layout: bpy.types.UILayout, index: int) -> None:
        result, row = results.required(context), options.listed_rows(context)[index]
        layout.active = not result.is_stale
        if isinstance(row, rows.Group):
            arrow: Any = "RIGHTARROW" if row.title in result.collapsed else "DOWNARROW_HLT"
            layout.label(text=f"{row.title} ({len(row.members)})", icon=arrow, translate=False)
            return
        if isinstance(row, rows.Symptoms):
            line, arrow = layout.row(align=True), "DOWNARROW_HLT" if rows.is_open(result, row) else "RIGHTARROW"
            line.separator(factor=SYMPTOM_INDENT)
            cause = (result.report.findings[row.leader].cause or "").replace("_", " ")
            title = f"{cause.capitalize()}: {counted(len(row.members), 'symptom')}"
            line.label(text=title if cause else f"{len(row.members)} more like it", icon=arrow, translate=False)
            return
        _draw_row(layout, context, result.report.findings[row])


def _draw_row(layout: bpy.types.UILayout, context: bpy.types.Context, finding: Finding) -> None:
    assert context.region
    scale = text.ui_scale(context)
    text.use_widget_font(context)
    line = layout.row(align=True)
    line.active = layout.active and not finding.done
    if finding.symptom_of:
        line.separator(factor=SYMPTOM_INDENT)
    dot = line.row()
    dot.ui_units_x = DOT_UNITS
    dot.template_node_socket(color=(*colors.of_kind(finding.check), 1))
    room = context.region.width - (ROW_MARGINS_PX + SYMPTOM_INDENT_PX * bool(finding.symptom_of)) * scale
    words, *cells = texts_of(finding, options.of(context).group, room, scale)
    icon: Any = "CHECKMARK" if finding.done else SEVERITY_ICONS[finding.severity]
    line.label(text=words, icon=icon, translate=False)
    for at, (words, width) in enumerate(zip(cells, _widths(cells, scale), strict=True), 1):
        cell = line.row(align=True)
        cell.active = line.active and at == len(cells)  # gray frames do not run into the size
        cell.alignment, cell.ui_units_x = "RIGHT", width / (UNIT_PX * scale)
        cell.label(text=words, translate=False)


def texts_of(finding: Finding, group: str, room: float, scale: float) -> tuple[str, ...]:
    """What a row says in this many pixels: the check and the bone, the frames if they fit, and the size.

    The check's name and the size are always whole. The frames give way before the bone is cut, and its side stays.
    """
    name, size = "" if group == "KIND" else rows.kind(finding.check), rows.size(finding)
    bone = rows.bone_name(finding.bone) if group == "KIND" or (finding.bone and group != "BONE") else ""
    short, first = _shortened(bone), f"{finding.frame_start:.0f}"
    whole = frame_range(finding, decimals=0) if room >= WIDE_ROW_PX * scale else first
    for label, frames in ((bone, whole), (bone, first), (short, first)):
        if text.width_of(words := f"{name}  {label}".strip()) + sum(_widths([frames, size], scale)) <= room:
            return words, frames, size
    left = room - sum(_widths([size], scale)) - text.width_of(f"{name}  ")
    return f"{name}  {fitted(short, left)}".strip(), size


def _shortened(bone: str) -> str:
    return re.sub(r"^(L)eft[ _]?|^(R)ight[ _]?", r"\1\2 ", bone)


def fitted(bone: str, width: float) -> str:
    """A bone's name in this many pixels. Its side is the last thing to go."""
    bone = _shortened(bone) if text.width_of(bone) > width else bone
    return text.elided(bone, width, kept=int(bool(re.search(r"[._ ][LRlr]$", bone))))


def _widths(cells: list[str], scale: float) -> list[float]:
    widths = [text.width_of(cell) + CELL_PADDING_PX * scale for cell in cells]
    return [*widths[:-1], max(widths[-1], SIZE_PX * scale)] if len(cells) > 1 else widths


def counts(result: Result) -> Counter[str]:
    """How many findings of each severity belong in the list."""
    return Counter(finding.severity for finding in listed(result.report))


def draw(layout: bpy.types.UILayout, context: bpy.types.Context, result: Result, room: float) -> None:
    """Draws the list with its switches. `room` is the height that it may take, in pixels at a UI scale of 1."""
    chosen, found, toggles = options.of(context), counts(result), layout.row(align=True)
    toggles.active = not result.is_stale
    for severity, noun in SEVERITY_NOUNS.items():
        if text.is_narrow(context):
            toggles.prop(chosen, f"show_{severity}", text=str(found[severity]), icon=SEVERITY_ICONS[severity])
        else:
            toggles.prop(chosen, f"show_{severity}", text=counted(found[severity], noun), toggle=1)
    count = len(options.listed_rows(context)) + bool(result.gone and not result.finding)  # so that no button moves up
    height = max(min(count, int(room // UNIT_PX), LIST_ROWS[1]), LIST_ROWS[0])
    layout.template_list(
        "MOTION_QUALITY_UL_findings", "", chosen, "rows", chosen, "active_row", rows=height, maxrows=height
    )
    remarks = layout.column(align=True)
    remarks.active = False
    if chosen.search:  # the field may be folded away
        text.paragraph(remarks, context, f"Only those with '{chosen.search}' are listed")
    if (scaled := scale_note(result.report)) and any(item.unit in LENGTH_UNITS for item in result.report.findings):
        text.paragraph(remarks, context, scaled)


def draw_walk(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    walk = layout.row(align=True)
    walk.operator("motion_quality.step_finding", text="Prev").direction = "PREVIOUS"
    walk.operator("motion_quality.step_finding", text="Next").direction = "NEXT"
    for label, slow in (("Loop", False), ("Slow", True)):
        walk.operator("motion_quality.loop_finding", text=label, depress=looping.is_on(context, slow)).slow = slow
    walk.prop(options.of(context), "frame_view", text="", icon="ZOOM_SELECTED")
