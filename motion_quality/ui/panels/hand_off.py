"""The last steps before an engine."""

import bpy

from ...formats.reports.report_text import counted
from .. import text
from ..operators import hand_off
from ..state import clip_list, results, workspace

MOST_LISTED = 5  # damaged clips


def draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    layout.operator("motion_quality.reduce_keys", icon="IPO_BEZIER")
    result = results.shown(context)
    if result and not result.is_stale and (made := result.report.conversion) and made.kind == "reduce":
        text.paragraph(layout, context, made.message, "CHECKMARK")
    layout.operator("motion_quality.mark_footsteps", icon="PMARKER_ACT")
    chosen = counted(len(clip_list.chosen(context)), "Clip")  # a filter or a tick above narrows the export
    layout.operator("motion_quality.export_clips", text=f"Export {chosen}...", icon="EXPORT")
    if (rig := workspace.active_rig(context)) and (file := hand_off.exported.get(rig.session_uid)):
        damaged = hand_off.damaged(file)
        text.paragraph(layout, context, hand_off.verdict(file), "ERROR" if damaged else "CHECKMARK")
        for line in damaged[:MOST_LISTED]:
            text.paragraph(layout, context, line)
