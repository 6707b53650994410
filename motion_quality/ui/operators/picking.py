"""A click on a painted range selects its finding. Every other click is Blender's."""

from typing import Any

import bpy

from .. import text
from ..overlay import lane_layout
from ..overlay.lanes import bars_of
from ..state import options, results
from . import navigate

SLACK_PX = 2  # beside a bar, at a UI scale of 1
KEYMAPS = {"Dopesheet": "DOPESHEET_EDITOR", "Graph Editor": "GRAPH_EDITOR"}

_bound: list[tuple[bpy.types.KeyMap, bpy.types.KeyMapItem]] = []


def finding_under(context: bpy.types.Context, x: float, y: float) -> int | None:
    """The finding whose bar is under the pointer. Where bars overlap, the shortest wins."""
    result = results.shown(context)
    if not result or not options.of(context).show_lanes or not lane_layout.has_time(context):
        return None
    lanes, slack = lane_layout.lanes_for(context, result.report), SLACK_PX * text.ui_scale(context)
    listed = lane_layout.painted(result, options.listing(context))
    listed = [at for at in listed if 0 <= y - lanes.floor_of(result.report.findings[at].check) < lanes.height]
    bars = bars_of(context, result, listed, lanes) if listed else {}
    widths = {at: right - left for at, (left, _, right, _) in bars.items() if left - slack <= x <= right + slack}
    return min(widths, key=widths.__getitem__, default=None)


class MOTION_QUALITY_OT_pick(bpy.types.Operator):
    bl_idname = "motion_quality.pick"
    bl_label = "Pick Finding"
    bl_description = "Show the finding whose bar is under the mouse"
    bl_options = {"UNDO", "INTERNAL"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if (index := finding_under(context, event.mouse_region_x, event.mouse_region_y)) is None:
            return {"PASS_THROUGH"}
        navigate.show(context, index)
        return {"FINISHED"}


CLASSES = (MOTION_QUALITY_OT_pick,)


def register() -> None:
    manager: Any = bpy.context.window_manager
    for name, editor in KEYMAPS.items() if manager and manager.keyconfigs.addon else ():
        keymap = manager.keyconfigs.addon.keymaps.new(name=name, space_type=editor)
        _bound.append((keymap, keymap.keymap_items.new(MOTION_QUALITY_OT_pick.bl_idname, "LEFTMOUSE", "PRESS")))


def unregister() -> None:
    while _bound:
        keymap, item = _bound.pop()
        keymap.keymap_items.remove(item)
