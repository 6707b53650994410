"""Draws the Clips list."""

from __future__ import annotations

from typing import Any

import bpy

from ...formats.reports.report_text import counted
from .. import text
from ..state import clip_list, running
from ..state.clip_list import Row
from .finding_list import CELL_PADDING_PX, SEVERITY_ICONS, UNIT_PX, RowList

LIST_ROWS = (2, 8)  # the list grows with its content between these
MARGINS_PX = 126  # of the sidebar's width at a UI scale of 1: its tabs, the list's frame and scrollbar, and two icons
LEAST_VERDICT_PX = 70  # a check's name that is cut shorter says nothing
LEAST_NAME_PX = 44  # Blender gives a short label about this much, and takes it from its neighbors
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
        scale = text.ui_scale(context)
        text.use_widget_font(context)
        room = context.region.width - MARGINS_PX * scale
        name, details = texts_of(row, clip_list.of(context).order, room, scale)
        # The icon is a button for the sake of its tooltip, which gives the clip's counts and its worst finding.
        line.operator("motion_quality.play_clip", text="", icon=_icon(row), emboss=False).uid = row.uid
        line.label(text=name, translate=False)
        if details:
            cell = line.row(align=True)
            cell.alignment, cell.active = "RIGHT", False
            cell.ui_units_x = (text.width_of(details) / scale + CELL_PADDING_PX) / UNIT_PX
            cell.label(text=details, translate=False)


def texts_of(row: Row, order: str, room: float, scale: float) -> tuple[str, str]:
    """Returns the name and the details that fit on one line of this many pixels.

    The figure that the list is sorted by always shows. The other details give way to the name.
    """
    length, speed = _figures(row)
    details = {"LENGTH": length, "SPEED": speed}.get(order, "")
    room -= 2 * CELL_PADDING_PX * scale
    if not details:
        verdict = row.verdict if row.summary and (row.summary.worst or row.is_stale) else ""
        beside = room - max(text.width_of(row.name), LEAST_NAME_PX * scale)
        choices = ("  ".join(filter(None, [verdict, *figures])) for figures in ([length, speed], [length], []))
        cut = text.elided(verdict, beside) if beside >= LEAST_VERDICT_PX * scale else ""
        details = next((choice for choice in choices if text.width_of(choice) <= beside), cut)
    return text.elided(row.name, room - text.width_of(details), min(NAME_END, len(row.name))), details


def _figures(row: Row) -> tuple[str, str]:
    """Returns the length, with the sign of a loop, and the speed."""
    loop = " \u21bb" if row.summary and row.summary.is_loop else ""
    return f"{row.seconds:.1f} s{loop}", f"{row.summary.speed:.2g} m/s" if row.summary and row.summary.speed else ""


def _icon(row: Row) -> Any:
    if not row.summary:
        return "BLANK1"
    if row.is_stale:
        return "FILE_REFRESH"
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
    uid = clip_list.playing_uid(context)
    playing, line = next((row for row in shown if row.uid == uid), None), layout.row()
    line.active = False
    words = ", ".join(filter(None, [playing.verdict, *_figures(playing)])) if playing else "Click a clip to play it"
    line.label(text=words)
    if running.runs:
        running.draw_progress(layout)
        return
    buttons, chosen = layout.row(align=True), clip_list.chosen_rows(shown)
    buttons.operator("motion_quality.analyze_all", text="Analyze All")
    buttons.operator("motion_quality.fix_clips", text=f"Fix {counted(len(chosen), 'Clip')}")
    buttons.operator_menu_enum("motion_quality.fix_clips", "kind", text="", icon="DOWNARROW_HLT")
    if any(row.is_ticked for row in shown):
        buttons.operator("motion_quality.choose_clip", text="", icon="X")
