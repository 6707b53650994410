"""The Measurements panel's content."""

from __future__ import annotations

import bpy

from ...core.analysis.run import Analysis
from ...formats.reports.report_text import measured
from .. import text
from ..overlay import cache
from ..state import results


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    result = results.shown(context)
    figures = result and (
        result.report.measurements or (result.analysis and cache.wanted(result, Analysis.measurements))
    )
    if not result or not figures:
        text.paragraph(layout, context, "Analyze the action first", "INFO")
        return
    column = layout.column(align=True)
    column.active = not result.is_stale
    for label, value in measured(figures, with_published=True).items():
        row = column.split(factor=0.58)
        row.label(text=label)
        row.label(text=value, translate=False)
