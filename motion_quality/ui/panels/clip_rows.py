"""Draws the Clips list."""

from __future__ import annotations

from typing import Any

import bpy

from ...formats.reports.report_text import counted
from .. import text
from ..state import clip_list, running
from ..state.clip_list import Row
from .finding_list import SEVERITY_ICONS, RowList

LIST_ROWS = (2, 6)  # the list grows with its content between these
SECOND_LINE_SHARE = 0.7  # of the first's height
MARGINS_PX = 110  # of the sidebar's width at a UI scale of 1: its tabs, the list's frame and scrollbar, and the tick
NAME_END = 9  # characters that a long name keeps, since the names of a set differ most at their ends

_rows: dict[int, Row] = {}  # those being drawn, in order, by their action's session UID


class MOTION_QUALITY_UL_clips(RowList):
    """Its items are all actions of the file."""

    def filter_items(self, context: bpy.types.Context, data: Any, property: str) -> Any:
        places = {uid: place for place, uid in enumerate(_rows)}
        uids = [action.session_uid for action in getattr(data, property)]
        hidden = iter(range(len(places), len(uids)))
        order = [places[uid] if uid in places else next(hidden) for uid in uids]
        return [self.bitflag_filter_item if uid in places else 0 for uid in uids], order

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.prop(clip_list.of(context), "plays")

    def draw_row(self, context: bpy.types.Context, layout: bpy.types.UILayout, index: int) -> None:
        assert context.region
        row, line = _rows[bpy.data.actions[index].session_uid], layout.row(align=True)
        tick: Any = "CHECKBOX_HLT" if row.is_ticked else "CHECKBOX_DEHLT"
        line.operator(
            "motion_quality.choose_clip", text="", icon=tick, emboss=False
        ).action = row.track.action.name_full
        column = line.column(align=True)
        text.use_widget_font(context)
        room = context.region.width - MARGINS_PX * text.ui_scale(context)
        column.label(text=text.elided(row.name, room, min(NAME_END, len(row.name))), translate=False)
        second = column.row(align=True)
        second.scale_y = SECOND_LINE_SHARE
        verdict = second.row()
        verdict.active = bool(row.summary and row.summary.worst and not row.is_stale)
        verdict.alignment = "LEFT"
        # Blender takes only a row's first line for a click on it.
        verdict.operator("motion_quality.play_clip", text=row.verdict, icon=_icon(row), emboss=False).uid = row.uid
        figures = second.row(align=True)
        figures.alignment, figures.active = "RIGHT", False
        figures.label(text=figures_of(row), translate=False)


def figures_of(row: Row) -> str:
    speed = f"  {row.summary.speed:.2g} m/s" if row.summary and row.summary.speed else ""
    loop = " \u21bb" if row.summary and row.summary.is_loop else ""
    return f"{row.seconds:.1f} s{loop}{speed}"


def _icon(row: Row) -> Any:
    if not row.summary or row.is_stale:
        return "NONE"
    if worst := row.summary.worst:
        return SEVERITY_ICONS[worst.severity]
    return "CHECKMARK" if row.summary.is_whole else "QUESTION"


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    every, options = clip_list.rows(context), clip_list.of(context)
    shown = clip_list.listed(context, every)
    _rows.clear()
    _rows.update((row.uid, row) for row in shown)
    tools = layout.row(align=True)
    tools.prop(options, "search", text="", icon="VIEWZOOM")
    tools.prop(options, "order", text="", icon_only=True)
    tools.separator()
    tools.operator("motion_quality.split_clips", text="", icon="MOD_EDGESPLIT")
    height = max(min(len(shown), LIST_ROWS[1]), LIST_ROWS[0])
    layout.template_list("MOTION_QUALITY_UL_clips", "", bpy.data, "actions", options, "playing", rows=height)
    if running.runs:
        running.draw_progress(layout)
        return
    buttons, chosen = layout.row(align=True), clip_list.chosen_rows(shown)
    buttons.operator("motion_quality.analyze_all", text="Analyze All")
    buttons.operator("motion_quality.fix_clips", text=f"Fix {counted(len(chosen), 'Clip')}")
    buttons.operator_menu_enum("motion_quality.fix_clips", "kind", text="", icon="DOWNARROW_HLT")
    if any(row.is_ticked for row in shown):
        buttons.operator("motion_quality.choose_clip", text="", icon="X")
