"""What was checked, the notes that most clips get, and the figures that depend on no limit."""

from __future__ import annotations

import bpy

from ...core.analysis.run import Analysis
from ...core.checks import CHECKS, is_customary
from ...core.data.report import ClipReport
from ...core.fixes import FIXES
from ...formats.reports.report_text import check_summary, measured, scale_note, unchecked
from .. import text
from ..overlay import cache
from ..state import results, rows
from .settings import STATUS_ICONS


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if not (result := results.shown(context)):
        text.paragraph(layout, context, "Analyze the action first", "INFO")
        return
    column = layout.column(align=True)
    column.active = not result.is_stale
    _draw_checked(column, context, result.report)
    _draw_customary(column, context, result.report)
    column.separator()
    if figures := result.report.measurements or (result.analysis and cache.wanted(result, Analysis.measurements)):
        for label, value in measured(figures, with_published=True).items():
            row = column.split(factor=0.58)
            row.label(text=label)
            row.label(text=value, translate=False)


def _draw_checked(layout: bpy.types.UILayout, context: bpy.types.Context, report: ClipReport) -> None:
    off = len(set(CHECKS) - set(report.checks))
    text.paragraph(layout, context, f"Checks: {check_summary(report)}" + (f", {off} off" if off else ""))
    for (status, reason), ids in unchecked(report).items():
        text.paragraph(layout, context, f"{', '.join(map(rows.kind, ids))} {status}: {reason}", STATUS_ICONS[status])


def _draw_customary(layout: bpy.types.UILayout, context: bpy.types.Context, report: ClipReport) -> None:
    for note in filter(None, [scale_note(report), *report.notes]):
        text.paragraph(layout, context, note, "INFO")
    for index, finding in enumerate(report.findings):
        if is_customary(finding):
            text.paragraph(layout, context, finding.message, "INFO")
            for fix in (FIXES[name] for name in finding.fixes if name in FIXES):
                button = layout.operator("motion_quality.fix", text=fix.label)
                button.fix, button.index = fix.id, index
