"""Operators whose work takes long: from a button they show progress, and Esc cancels them."""

import time
from typing import Any

import bpy

from ...core.data.errors import InputError
from ...core.repair.steps import Steps, finished, within
from ..state import current, results, watch, workspace
from . import analyze
from .editing import Editing

ANALYSIS_SHARE = 0.3  # of the progress bar, if the take has to be analyzed first
# The view can be moved meanwhile. Any other input might change or save keys that are half written, and a
# button that the mouse came over while it was disabled would stay so until the mouse leaves it.
_VIEW_EVENTS = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "TIMER", "WINDOW")
_INTERRUPTIONS = ("undo_pre", "redo_pre", "save_pre", "load_pre")  # which another window or a script can cause


class _Run:
    def __init__(self, verb: str, steps: Steps[set[Any]]) -> None:
        self.verb, self.steps, self.progress = verb, steps, 0.0

    def advance(self) -> set[Any]:
        """Works for one portion, and returns the operator's status."""
        deadline = time.perf_counter() + analyze.PORTION_S
        try:
            while True:
                self.progress = max(self.progress, next(self.steps))
                if time.perf_counter() > deadline:
                    return {"RUNNING_MODAL"}
        except StopIteration as end:
            return end.value or {"CANCELLED"}


_runs: list[_Run] = []


def interrupt(*_: object) -> None:
    """Takes back what the running operator has done so far."""
    for run in _runs:
        run.steps.close()


def stop() -> None:
    try:
        interrupt()
    finally:
        _runs.clear()
        for handlers in (getattr(bpy.app.handlers, name) for name in _INTERRUPTIONS):
            if interrupt in handlers:
                handlers.remove(interrupt)
        analyze.stop()


def analyzed(context: bpy.types.Context, steps: Steps[set[Any]]) -> Steps[set[Any]]:
    """The work, after an analysis of the active rig if that has no current one."""
    if current.result(context):
        return (yield from steps)
    run = analyze.Run(*current.target(context))
    while run.report is None:
        run.advance(analyze.PORTION_S)
        yield ANALYSIS_SHARE * run.progress
    return (yield from within(steps, ANALYSIS_SHARE, 1))


class Stepping(Editing):
    verb = "Fixing"

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        """Makes the change. If it raises InputError, or is closed before its end, it has changed nothing."""
        raise NotImplementedError

    def shown_steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        """The work as a button starts it."""
        return self.steps(context)

    def edit(self, context: bpy.types.Context) -> set[Any]:
        return finished(self.steps(context))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        _runs.append(run := _Run(self.verb, self.shown_steps(context)))
        if "RUNNING_MODAL" in (status := self._advanced()):
            analyze.begin(context, self, run)
            for name in _INTERRUPTIONS:
                getattr(bpy.app.handlers, name).append(interrupt)
        return status

    def modal(self, _context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type == "ESC":
            interrupt()
        elif event.type != "TIMER":
            is_harmless = event.type.startswith(_VIEW_EVENTS) and not (event.ctrl and "WHEEL" in event.type)
            return {"PASS_THROUGH" if is_harmless else "RUNNING_MODAL"}
        return self._advanced()

    def cancel(self, _context: bpy.types.Context) -> None:
        stop()

    def _advanced(self) -> set[Any]:
        status = {"CANCELLED"}
        try:
            if "CANCELLED" in (status := _runs[0].advance() if _runs else status):
                self.report({"INFO"}, f"{self.bl_label} was canceled; nothing was changed")
        except InputError as error:
            self.report({"ERROR"}, str(error))
        finally:
            if "RUNNING_MODAL" not in status:
                stop()
            if "CANCELLED" in status:
                results.keys_changed()
                watch.recheck()
        workspace.redraw()
        return status
