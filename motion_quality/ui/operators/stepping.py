"""Operators whose work takes long: from a button they show progress, and Esc cancels them."""

from typing import Any

import bpy

from ...core.data.errors import InputError
from ...core.repair.steps import Steps, finished, within
from ..state import current, results, running, watch, workspace
from ..state.running import Run
from .editing import Editing

ANALYSIS_SHARE = 0.3  # of the progress bar, if the take has to be analyzed first
# The view can be moved meanwhile. Any other input might change or save keys that are half written, and a
# button that the mouse came over while it was disabled would stay so until the mouse leaves it.
_VIEW_EVENTS = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "TIMER", "WINDOW")
_INTERRUPTIONS = ("undo_pre", "redo_pre", "save_pre", "load_pre")  # which another window or a script can cause


def interrupt(*_: object) -> None:
    """Takes back what the running operator has done so far."""
    for run in running.runs:
        run.steps.close()


def stop() -> None:
    try:
        interrupt()
    finally:
        for handlers in (getattr(bpy.app.handlers, name) for name in _INTERRUPTIONS):
            if interrupt in handlers:
                handlers.remove(interrupt)
        while running.runs:
            timer = running.runs.pop().timer
            if timer and bpy.context.window_manager:
                bpy.context.window_manager.event_timer_remove(timer)
        workspace.redraw()


def analyzed(context: bpy.types.Context, steps: Steps[set[Any]]) -> Steps[set[Any]]:
    """Runs the steps, after an analysis of the active rig if that has no current one."""
    if current.result(context):
        return (yield from steps)
    yield from within(current.analyzing(*current.target(context)), 0, ANALYSIS_SHARE)
    return (yield from within(steps, ANALYSIS_SHARE, 1))


class Stepping(Editing):
    verb = "Fixing"
    blocks_input = True  # False for work that changes nothing and keeps no Blender data between its steps
    analyzes_first = False  # True to show the progress of an analysis that the work needs

    def steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        """Makes the change. If it raises InputError, or is closed before its end, it has changed nothing."""
        raise NotImplementedError

    def shown_steps(self, context: bpy.types.Context) -> Steps[set[Any]]:
        """The work as a button starts it."""
        steps = self.steps(context)
        return analyzed(context, steps) if self.analyzes_first else steps

    def edit(self, context: bpy.types.Context) -> set[Any]:
        return finished(self.steps(context))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        if bpy.app.background:
            return self.execute(context)
        running.runs.append(run := Run(self.verb, self.shown_steps(context)))
        status = self._advanced()
        if "RUNNING_MODAL" in status:
            assert context.window_manager
            run.timer = context.window_manager.event_timer_add(0.01, window=context.window)
            context.window_manager.modal_handler_add(self)
            if self.blocks_input:
                for name in _INTERRUPTIONS:
                    getattr(bpy.app.handlers, name).append(interrupt)
        return status

    def modal(self, _context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type == "ESC":
            interrupt()
        elif event.type != "TIMER":
            moves_view = event.type.startswith(_VIEW_EVENTS) and not (event.ctrl and "WHEEL" in event.type)
            return {"RUNNING_MODAL" if self.blocks_input and not moves_view else "PASS_THROUGH"}
        return self._advanced()

    def cancel(self, _context: bpy.types.Context) -> None:
        stop()

    def _advanced(self) -> set[Any]:
        status = {"CANCELLED"}
        try:
            if running.runs:
                status = running.runs[0].advance()
            if "CANCELLED" in status:
                self.report({"INFO"}, f"{self.bl_label} was canceled; nothing was changed")
        except InputError as error:
            self.report({"ERROR"}, str(error))
        finally:
            if "RUNNING_MODAL" not in status:
                stop()
            if "CANCELLED" in status:
                results.clear_cache()
                watch.recheck()
        workspace.redraw()
        return status
