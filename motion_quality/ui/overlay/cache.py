"""What the overlays draw. A draw handler only asks for it; a timer works it out."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import bpy

from ...core.analysis.run import Analysis
from ..state import current, results, running, workspace
from ..state.results import Result

log = logging.getLogger(__name__)

KEPT_DRAWINGS = 12  # of one result; a ghost of a long clip takes megabytes

Drawing = TypeVar("Drawing")

_orders: dict[tuple[Any, ...], Result] = {}


def wanted(result: Result, build: Callable[..., Drawing], *arguments: Hashable) -> Drawing | None:
    """The cached result of `build(analysis, *arguments)`; None until it is ready, or while it is out of date."""
    key = (build, *arguments)
    if result.is_stale:
        return None
    if key in result.drawings:
        result.drawings[key] = result.drawings.pop(key)  # the least recently drawn go first
        return result.drawings[key]
    _orders[key] = result
    if not bpy.app.timers.is_registered(work):
        bpy.app.timers.register(work)
    return None


def work() -> None:
    context = bpy.context
    while _orders and not running.why_not(context):
        (build, *arguments), result = key, _ = _orders.popitem()
        if result is not results.shown(context) or result.is_stale:
            continue
        result.drawings[key] = None
        try:
            if analysis := _analysis(context, result):
                result.drawings[key] = build(analysis, *arguments)
        except Exception:  # or every redraw would ask again
            log.exception("A drawing could not be made")
        for old in list(result.drawings)[:-KEPT_DRAWINGS]:
            del result.drawings[old]
        workspace.redraw()
    _orders.clear()


def _analysis(context: bpy.types.Context, result: Result) -> Analysis | None:
    """The result's analysis, which is made anew for findings that were loaded from a saved file."""
    if result.analysis is None and current.result(context) is result:
        result.analysis = current.analysis(context)
    return result.analysis


def stop() -> None:
    _orders.clear()
    workspace.cancel(work)
