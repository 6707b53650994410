"""Paints findings in the Timeline, the Dope Sheet, the Graph Editor and the 3D Viewport."""

from __future__ import annotations

from contextlib import ExitStack

import bpy

from ..state import options, results, workspace
from . import bars, contacts, highlights, labels, lane_layout, lanes, paint, plots, viewport


def _draw() -> None:
    context = bpy.context
    rig, result = workspace.active_rig(context), results.shown(context)
    if not rig or not result or not context.region or not lane_layout.has_time(context):
        return
    chosen, layout = options.of(context), lane_layout.lanes_for(context, result)
    strips = lane_layout.strips_for(context, result, layout)
    with paint.blending():
        if chosen.show_curves and lane_layout.is_graph(context):
            highlights.draw(context, rig, result, bars.painted(result, options.listing(context)))
        contacts.draw(context, result, strips)
        plots.draw(context, rig, result, strips)
        if chosen.show_lanes and layout.kinds:
            lanes.draw(context, result, layout, chosen.show_legend)


def register(cleanup: ExitStack) -> None:
    for space, draw, stage in (
        (bpy.types.SpaceDopeSheetEditor, _draw, "POST_PIXEL"),
        (bpy.types.SpaceGraphEditor, _draw, "POST_PIXEL"),
        (bpy.types.SpaceView3D, viewport.draw, "POST_VIEW"),
        (bpy.types.SpaceView3D, labels.draw, "POST_PIXEL"),
    ):
        cleanup.callback(space.draw_handler_remove, space.draw_handler_add(draw, (), "WINDOW", stage), "WINDOW")
