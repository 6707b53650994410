"""Paints findings in the Timeline, the Dope Sheet and the Graph Editor."""

from __future__ import annotations

from typing import Any

import bpy

from .. import lane_layout, options, results, rows, workspace
from . import contacts, highlights, lanes, paint

KEY_EDITORS = ("TIMELINE", "DOPESHEET", "FCURVES")  # not the Drivers editor, whose axis is no time

_handles: list[tuple[Any, object]] = []


def _draw() -> None:
    context = bpy.context
    rig, result = workspace.active_rig(context), results.shown(context)
    if not rig or not result or not context.area or context.area.ui_type not in KEY_EDITORS:
        return
    chosen, listed = options.of(context), rows.listed(result, options.listing(context))
    listed = [at for at in listed if lane_layout.is_painted(result.report, result.report.findings[at])]
    with paint.blending():
        if chosen.show_curves and context.area.type == "GRAPH_EDITOR":
            highlights.draw(context, rig, result, listed)
        if chosen.show_contacts:
            contacts.draw(context, result)
        if chosen.show_lanes and listed:
            lanes.draw(context, result, listed, chosen.show_legend)


def register() -> None:
    for space in (bpy.types.SpaceDopeSheetEditor, bpy.types.SpaceGraphEditor):
        _handles.append((space, space.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL")))


def unregister() -> None:
    while _handles:
        space, handle = _handles.pop()
        space.draw_handler_remove(handle, "WINDOW")
