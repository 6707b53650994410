"""The Review panel's content: the notes, the ignored findings, and the page to hand on."""

from __future__ import annotations

from typing import Any

import bpy

from ...blender.storage import stored_marks
from ...core.data.annotations import Mark
from ...core.data.errors import InputError
from ...core.data.report import ReviewNote
from ...formats.reports.report_text import frame_range
from .. import text
from ..state import current, options, results, rows

PAGE_ROWS = 5


def draw_done(layout: bpy.types.UILayout, is_done: bool, words: str = "", emboss: bool = True) -> Any:
    """Draws the box that marks the selected finding as done, and returns its properties."""
    icon: Any = "CHECKBOX_HLT" if is_done else "CHECKBOX_DEHLT"
    button = layout.operator("motion_quality.mark_done", text=words, icon=icon, emboss=emboss)
    button.done = not is_done
    return button


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    result = results.shown(context)
    row = layout.row(align=True)
    row.operator("motion_quality.note", icon="TEXT")
    notes = list({note.id: note for note in reversed(result.report.review_notes)}.values())[::-1] if result else []
    for note in notes[options.page(layout, context, "notes_page", len(notes), PAGE_ROWS)]:
        _draw_note(layout.box().column(align=True), context, note)
    try:
        saved = enumerate(stored_marks.saved(current.target(context)[1]))
        ignored = [(index, entry.mark) for index, entry in saved if entry.mark.kind == "ignore"]
    except InputError as error:
        text.paragraph(layout, context, str(error), "ERROR")
        return
    if ignored:
        layout.label(text="Ignored", icon="HIDE_ON")
    for index, mark in ignored[options.page(layout, context, "ignored_page", len(ignored), PAGE_ROWS)]:
        _draw_ignored(layout.box().column(align=True), context, index, mark)


def _draw_note(layout: bpy.types.UILayout, context: bpy.types.Context, note: ReviewNote) -> None:
    row = layout.row(align=True)
    draw_done(row, note.done, emboss=False).id = note.id
    words = f"{frame_range(note, 0)}, {rows.bone_name(note.bone)}"
    place = row.operator("motion_quality.show_place", text=words, translate=False)
    place.frame, place.bone = note.frame_start, note.bone or ""
    row.operator("motion_quality.note", text="", icon="TIME", emboss=False).id = note.id
    edit = row.operator("motion_quality.note", text="", icon="GREASEPENCIL", emboss=False)
    edit.id, edit.text = note.id, note.text
    row.operator("motion_quality.remove_note", text="", icon="X", emboss=False).id = note.id
    column = layout.column()
    column.active = not note.done
    text.paragraph(column, context, note.text)


def _draw_ignored(layout: bpy.types.UILayout, context: bpy.types.Context, index: int, mark: Mark) -> None:
    row = layout.row(align=True)
    row.label(text=f"{rows.kind(mark.check or '')}, {frame_range(mark, 0)}", translate=False)
    edit = row.operator("motion_quality.set_reason", text="", icon="GREASEPENCIL", emboss=False)
    edit.index, edit.reason = index, mark.reason or ""
    row.operator("motion_quality.remove_mark", text="", icon="X", emboss=False).index = index
    text.paragraph(layout, context, f"{rows.bone_name(mark.bone)}: {mark.reason or 'no reason given'}")


def draw_report(layout: bpy.types.UILayout, _context: bpy.types.Context) -> None:
    row = layout.row(align=True)
    row.operator("motion_quality.export_report", text="JSON", icon="EXPORT").format = "JSON"
    row.operator("motion_quality.export_report", text="Text", icon="EXPORT").format = "TEXT"
    row = layout.row(align=True)
    row.operator("motion_quality.add_markers", icon="MARKER_HLT")
    row.operator("motion_quality.remove_markers", text="", icon="X").only_active = True
    row.operator("motion_quality.remove_markers", text="", icon="TRASH")
