"""Paints findings in the Timeline, the Dope Sheet, the Graph Editor and the 3D Viewport."""

from __future__ import annotations

from typing import Any

import bpy

from .. import text
from ..state import options, results, workspace
from . import contacts, highlights, lane_layout, lanes, paint, plots, viewport

_handles: list[tuple[Any, object]] = []


def _draw() -> None:
    context = bpy.context
    rig, result = workspace.active_rig(context), results.shown(context)
    if not rig or not result or not context.region or not lane_layout.has_time(context):
        return
    chosen, listed = options.of(context), lane_layout.painted(result, options.listing(context))
    top = round(context.region.height - lane_layout.RULER_PX * text.ui_scale(context))
    with paint.blending():
        if chosen.show_curves and context.area and context.area.type == "GRAPH_EDITOR":
            highlights.draw(context, rig, result, listed)
        if chosen.show_contacts:
            top = contacts.draw(context, result, top)
        plots.draw(context, rig, result, top)
        if chosen.show_lanes and listed:
            lanes.draw(context, result, listed, chosen.show_legend)


def register() -> None:
    for space, draw, stage in (
        (bpy.types.SpaceDopeSheetEditor, _draw, "POST_PIXEL"),
        (bpy.types.SpaceGraphEditor, _draw, "POST_PIXEL"),
        (bpy.types.SpaceView3D, viewport.draw, "POST_VIEW"),
        (bpy.types.SpaceView3D, viewport.draw_labels, "POST_PIXEL"),
    ):
        _handles.append((space, space.draw_handler_add(draw, (), "WINDOW", stage)))


def unregister() -> None:
    while _handles:
        space, handle = _handles.pop()
        space.draw_handler_remove(handle, "WINDOW")
