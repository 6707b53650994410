"""Follows edits, undo, saving and loading, so that the findings on show are never wrongly current."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

import bpy
from bpy.app.handlers import persistent

from ...blender import registration
from ...blender.animation import actions
from ...blender.keys import journal
from ...blender.storage import stored
from ..operators import looping
from . import options, results, review, saving, workspace

SETTLE_S = 0.2  # a drag sends an update a frame; the comparison waits for a pause this long

listeners: list[Callable[[], None]] = []  # called after each comparison


def recheck() -> None:
    context = bpy.context
    pairs = [(window.scene, window.view_layer) for window, _ in workspace.areas(*workspace.EDITORS)]
    for scene, layer in {*pairs, (context.scene, context.view_layer)}:
        rig = workspace.rig_of(layer.objects.active) if scene and layer else None
        if scene and rig and any([results.recheck(scene, rig), review.refresh(rig)]):
            workspace.redraw()
    options.make_room()
    for listener in listeners:
        listener()


def recheck_soon() -> None:
    if results.latest():
        workspace.call_later(recheck, SETTLE_S)


@persistent
def _updated(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.id_type_updated("ACTION"):
        results.cache.keys.clear()
    for update in depsgraph.updates:
        if update.id and update.id.original:
            results.cache.shapes.pop(update.id.original.session_uid, None)
    recheck_soon()


@persistent
def _played(*_: object) -> None:
    """An edit during playback may be evaluated along with the next frame, and then sends no update."""
    results.clear_cache()
    recheck_soon()


@persistent
def _undone(*_: object) -> None:
    results.clear_cache()
    if bpy.context.view_layer:  # until it is updated, a pose may point at bones that the undo has freed
        bpy.context.view_layer.update()
    recheck()


@persistent
def _saving(*_: object) -> None:
    looping.end()  # or the file would keep our preview range
    saving.store()


@persistent
def _loaded(*_: object) -> None:
    looping.end()
    results.forget_all()
    _restore()


def _restore() -> None:
    for rig in (rig for rig in bpy.data.objects if rig.pose):
        for track in actions.playing_tracks(rig):
            journal.migrate(rig, track.action)
    if not results.latest():
        saving.restore()
    recheck()


_HANDLERS = {
    "depsgraph_update_post": _updated,
    "animation_playback_post": _played,
    "undo_post": _undone,
    "redo_post": _undone,
    "save_pre": _saving,
    "load_post": _loaded,
}


def register(cleanup: ExitStack) -> None:
    for name, handler in _HANDLERS.items():
        registration.append(cleanup, getattr(bpy.app.handlers, name), handler)
    registration.append(cleanup, stored.listeners, recheck_soon)
    bpy.app.timers.register(_restore)  # the open file cannot be read while an add-on registers
    cleanup.callback(workspace.cancel, recheck, _restore)
