"""Plays a finding in a loop, at full speed or slowly, and gives the scene's settings back."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.props import BoolProperty

from ...blender.animation import playback
from ...core.data.report import Finding
from ..state import options, results, workspace
from .common import unless

LEAD_S = 0.4  # played before and after a finding; a defect only shows against the motion around it
TICK_S = 1 / 60


@dataclass
class _Loop:
    """A running loop, with the preview range and the frame to put back when it ends."""

    scene_uid: int
    was_on: bool
    start: int
    end: int
    frame: float
    is_slow: bool
    ticked: float = field(default_factory=time.monotonic)


_loops: list[_Loop] = []


def is_on(context: bpy.types.Context, slow: bool | None = None) -> bool:
    scene = context.scene
    is_here = _loops and scene and scene.use_preview_range and scene.session_uid == _loops[0].scene_uid
    return bool(is_here and slow in (None, _loops[0].is_slow))


def end() -> None:
    workspace.cancel(tick)
    _restore()


def _restore() -> None:
    while _loops:
        loop = _loops.pop()
        if scene := workspace.by_uid(bpy.data.scenes, loop.scene_uid):
            set_preview(scene, loop.start, loop.end)
            scene.use_preview_range = loop.was_on
            if loop.is_slow:
                workspace.go_to(scene, loop.frame)


def set_preview(scene: bpy.types.Scene, start: int, end: int) -> None:
    # Each end is clamped to the other as it is set.
    scene.frame_preview_start = min(start, scene.frame_preview_start)
    scene.frame_preview_end = end
    scene.frame_preview_start = start


def move_to(scene: bpy.types.Scene, finding: Finding, fps: float) -> None:
    scene.use_preview_range = True
    set_preview(scene, math.floor(finding.frame_start - LEAD_S * fps), math.ceil(finding.frame_end + LEAD_S * fps))


def _is_playing() -> bool:
    return any(window.screen.is_animation_playing for window, _ in workspace.areas(*workspace.EDITORS))


def tick() -> float | None:
    """Plays in slow motion by subframes. A lower frame rate would stutter, and change what the checks measure."""
    context, scene = bpy.context, bpy.context.scene
    if not scene or not is_on(context) or _is_playing():
        _restore()
        workspace.redraw()
        return None
    loop, now, first = _loops[0], time.monotonic(), scene.frame_preview_start
    step = (now - loop.ticked) * playback.scene_fps(scene) * options.of(context).slow_speed
    loop.ticked = now
    frame = first + (scene.frame_float + step - first) % max(scene.frame_preview_end - first, 1)
    scene.frame_set(math.floor(frame), subframe=frame % 1)
    return TICK_S


def _why_no_loop(context: bpy.types.Context) -> str | None:
    result = results.shown(context)
    return None if is_on(context) or (result and result.place) else "Select a finding"


class MOTION_QUALITY_OT_loop_finding(bpy.types.Operator):
    bl_idname = "motion_quality.loop_finding"
    bl_label = "Loop Finding"
    bl_description = "Play the finding's frames in a loop. Click again to get your preview range back"

    slow: BoolProperty(name="Slow Motion", options={"SKIP_SAVE"})

    poll = unless(_why_no_loop)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        scene, result, was_on = context.scene, results.shown(context), is_on(context, self.slow)
        assert scene
        end()
        if not was_on and result and result.place:
            preview = scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end
            _loops.append(_Loop(scene.session_uid, *preview, scene.frame_float, self.slow))
            move_to(scene, result.place, result.report.fps)
        if not bpy.app.background and context.screen and _is_playing() != is_on(context, slow=False):
            bpy.ops.screen.animation_play()
        if is_on(context, slow=True):
            bpy.app.timers.register(tick)
        workspace.redraw()
        return {"FINISHED"}
