"""A click on a painted range selects its finding. Every other click is Blender's."""

from contextlib import ExitStack
from typing import Any

import bpy

from .. import text
from ..overlay import lane_layout, lanes
from ..overlay.bars import Bar
from ..state import options, results

SLACK_PX = 4  # beside a bar, and above one on the ruler, at a UI scale of 1
KEYMAPS = {"Dopesheet": "DOPESHEET_EDITOR", "Graph Editor": "GRAPH_EDITOR", "Time Scrub": "EMPTY"}


def bar_under(context: bpy.types.Context, x: float, y: float) -> Bar | None:
    """The bar under the pointer. Where bars overlap, the shortest wins."""
    result = results.shown(context)
    if not result or not options.of(context).show_lanes or not lane_layout.has_time(context):
        return None
    layout, slack = lane_layout.lanes_for(context, result), SLACK_PX * text.ui_scale(context)
    reach = layout.height + (slack if layout.is_on_ruler else 0)
    under = [
        (right - left, bar)
        for bar, (left, _, right, _) in reversed(lanes.in_view(context, result, layout))
        if left - slack <= x <= right + slack and 0 <= y - layout.floor_of(bar.lane) < reach
    ]
    return min(under, key=lambda hit: hit[0])[1] if under else None


class MOTION_QUALITY_OT_pick(bpy.types.Operator):
    bl_idname = "motion_quality.pick"
    bl_label = "Pick Finding"
    bl_description = "Show the finding whose bar is under the mouse"
    bl_options = {"UNDO", "INTERNAL"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not (bar := bar_under(context, event.mouse_region_x, event.mouse_region_y)) or not bar.show:
            return {"PASS_THROUGH"}
        bar.show(context)
        return {"FINISHED"}


def register(cleanup: ExitStack) -> None:
    manager: Any = bpy.context.window_manager
    for name, editor in KEYMAPS.items() if manager and manager.keyconfigs.addon else ():
        items = manager.keyconfigs.addon.keymaps.new(name=name, space_type=editor).keymap_items
        cleanup.callback(items.remove, items.new(MOTION_QUALITY_OT_pick.bl_idname, "LEFTMOUSE", "PRESS"))
