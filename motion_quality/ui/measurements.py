"""The Measurements panel's content."""

from __future__ import annotations

import bpy

from ..formats.report_text import measured
from . import results, text


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    result = results.shown(context)
    if not result or not result.report.measurements:
        text.paragraph(layout, context, "Analyze the action first", "INFO")
        return
    column = layout.column(align=True)
    column.active = not result.is_stale
    for label, value in measured(result.report.measurements, with_published=True).items():
        row = column.split(factor=0.58)
        row.label(text=label)
        row.label(text=value, translate=False)
