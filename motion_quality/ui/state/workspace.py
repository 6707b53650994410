"""The active character, the open editors, and timers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ...blender.animation import playback

EDITORS = ("VIEW_3D", "GRAPH_EDITOR", "DOPESHEET_EDITOR")


def active_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    return rig_of(context.view_layer.objects.active) if context.view_layer else None


def why_no_rig(context: bpy.types.Context) -> str | None:
    return None if active_rig(context) else "Select an armature, or a mesh that it deforms"


def rig_of(part: bpy.types.Object | None) -> bpy.types.Object | None:
    """The armature itself, or the one that a mesh or prop belongs to."""
    while part and part.type != "ARMATURE":
        part = part.find_armature() or part.parent
    return part


def characters(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The scene's animated armatures."""
    rigs = (obj for obj in scene.objects if obj.type == "ARMATURE" and not playback.why_not_animated(obj))
    return sorted(rigs, key=lambda rig: rig.name)


def activate(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Makes a rig the active object and the only selected one, since all that are selected enter Pose Mode."""
    assert context.view_layer
    objects = context.view_layer.objects
    if objects.active and objects.active != rig and objects.active.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in list(objects.selected):
        other.select_set(False)
    objects.active = rig
    rig.select_set(True)


def by_uid(collection: Any, uid: int) -> Any:
    """Finds data by its session UID, which outlives undo and renaming as a reference or a name does not."""
    return next((block for block in collection if block.session_uid == uid), None)


def areas(*kinds: str) -> Iterator[tuple[bpy.types.Window, bpy.types.Area]]:
    for manager in bpy.data.window_managers:
        for window in manager.windows:
            yield from ((window, area) for area in window.screen.areas if area.type in kinds)


def go_to(scene: bpy.types.Scene, frame: float) -> None:
    """Goes to the nearest whole frame unless the scene shows subframes, since a key would land on a hidden one."""
    frame = frame if scene.show_subframe else math.floor(frame + 0.5)
    scene.frame_set(math.floor(frame), subframe=frame % 1)


def redraw() -> None:
    for _, area in areas(*EDITORS):
        area.tag_redraw()


def redraw_on_update(_owner: object, _context: bpy.types.Context) -> None:
    redraw()


def cancel(*timers: Callable[[], float | None]) -> None:
    for timer in filter(bpy.app.timers.is_registered, timers):
        bpy.app.timers.unregister(timer)


def call_later(timer: Callable[[], float | None], seconds: float) -> None:
    """Calls the function once these seconds have passed without another call of this."""
    cancel(timer)
    bpy.app.timers.register(timer, first_interval=seconds)
