"""The pie menu, which walks and fixes findings without the sidebar."""

from __future__ import annotations

import bpy

from ...core.fixes import FIXES
from ..operators import history, looping
from ..state import results, workspace
from . import review_list


class MOTION_QUALITY_MT_pie(bpy.types.Menu):
    bl_label = "Motion Quality"
    bl_description = "Walk through the findings, and fix or ignore them"

    def draw(self, context: bpy.types.Context) -> None:
        """Each entry keeps its direction when it is disabled, so that the gestures can be learned."""
        assert self.layout
        pie, rig, result = self.layout.menu_pie(), workspace.active_rig(context), results.shown(context)
        pie.operator_context = "INVOKE_DEFAULT"
        if not rig or not result:
            pie.operator("motion_quality.analyze", icon="VIEWZOOM")
            return
        finding, is_before = result.finding, history.shows_before(rig)
        fix = next((FIXES[name] for name in finding.fixes if name in FIXES), None) if finding else None
        # Blender fills a pie west, east, south, north, and then the corners.
        pie.operator("motion_quality.step_finding", text="Previous", icon="TRIA_LEFT").direction = "PREVIOUS"
        pie.operator("motion_quality.step_finding", text="Next", icon="TRIA_RIGHT").direction = "NEXT"
        _slot(pie, bool(finding)).operator("motion_quality.ignore", text="Ignore", icon="HIDE_ON")
        _slot(pie, bool(fix)).operator(
            "motion_quality.fix", text=f"Fix: {fix.label}" if fix else "Fix", icon="SHADERFX"
        )
        _slot(pie, bool(history.entries(rig))).operator(
            "motion_quality.before_after", text="Show After" if is_before else "Show Before", icon="ARROW_LEFTRIGHT"
        )
        pie.operator("motion_quality.loop_finding", text="Loop", icon="PLAY", depress=looping.is_on(context, False))
        pie.operator("motion_quality.note", icon="TEXT")
        review_list.draw_done(_slot(pie, bool(finding)), bool(finding and finding.done), "Done")


def _slot(pie: bpy.types.UILayout, is_enabled: bool) -> bpy.types.UILayout:
    """The place of the next entry. A pie's own button cannot be disabled, but one in a row can."""
    if is_enabled:
        return pie
    row = pie.row()
    row.enabled, row.scale_y = False, 1.5
    return row
