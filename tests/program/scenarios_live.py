"""An animator drags a key and watches the findings follow. Runs inside Blender; test_live_window.py judges it."""

import os
import sys
import time
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen

FRAME = 40
STILL_S = 2.5  # far longer than Live takes to start


def pops():
    return [each.frame_worst for each in ui.result().report.findings if each.check == "pop" and each.bone == "Neck"]


def hold_still():
    deadline = time.monotonic() + STILL_S
    yield from ui.until(lambda: time.monotonic() > deadline)


def updated():
    yield from ui.until(lambda: not ui.result().is_stale)


def select_key():
    track = ui.module("blender.animation.actions").active_track(bpy.context.object)
    for curve in track.curves:
        for name in ("select_control_point", "select_left_handle", "select_right_handle"):
            curve.keyframe_points.foreach_set(name, [False] * len(curve.keyframe_points))
    curve = track.curve_collection.find('pose.bones["Neck"].rotation_quaternion', index=1)
    next(each for each in curve.keyframe_points if each.co.x == FRAME).select_control_point = True
    with ui.within("VIEW_3D"):
        bpy.ops.ed.undo_push()


def begin_drag(x, y, is_up):
    """Moves the key by a typed amount, and leaves the drag open."""
    for key in ("G", "Y", *(() if is_up else ("MINUS",)), "PERIOD", "TWO"):
        text = {"MINUS": "-", "PERIOD": ".", "TWO": "2"}.get(key)
        yield from ui.move(x, y)
        ui.window().event_simulate(key, "PRESS", x=x, y=y, **({"unicode": text} if text else {}))
        ui.window().event_simulate(key, "RELEASE", x=x, y=y)
    yield from ui.until(lambda: ui.result().is_stale)


def follow():
    yield from ui.split("VIEW_3D", 0.4, "FCURVES")
    ui.area("FCURVES").spaces.active.dopesheet.show_only_selected = False
    yield from ui.open_sidebar()
    _, row = yield from ui.click_button("motion_quality.analyze")
    yield from ui.until(ui.result)
    seen["at first"], graph, sidebar = pops(), ui.region("FCURVES"), ui.region("VIEW_3D", "UI")
    x, y = graph.x + graph.width // 2, graph.y + graph.height // 2
    select_key()

    yield from begin_drag(x, y, is_up=True)
    yield from hold_still()
    seen["while dragging"] = ui.result().is_stale, pops()
    yield from ui.screenshot("dragging")
    yield from ui.press("RET", x, y)
    yield from updated()
    seen["after the drag"] = pops()
    yield from ui.screenshot("updated")

    yield from ui.press("SPACE", x, y)
    yield from begin_drag(x, y, is_up=False)
    yield from ui.press("RET", x, y)
    yield from hold_still()
    seen["while playing"] = ui.window().screen.is_animation_playing, ui.result().is_stale
    yield from ui.press("SPACE", x, y)
    yield from updated()
    seen["after playing"] = pops()

    switch = sidebar.x + sidebar.width - 42, row
    yield from ui.press("LEFTMOUSE", *switch)
    yield from begin_drag(x, y, is_up=False)
    yield from ui.press("RET", x, y)
    yield from hold_still()
    seen["switched off"] = bpy.context.window_manager.motion_quality.live, ui.result().is_stale
    yield from ui.screenshot("off")
    hand = bpy.context.object.pose.bones["Hand.L"]
    hand.rotation_quaternion = (0, 1, 0, 0)
    yield from ui.press("LEFTMOUSE", *switch)
    yield from updated()
    seen["switched on"], seen["unkeyed pose"] = pops(), list(hand.rotation_quaternion)
    yield from ui.press("Z", x, y, ctrl=True)
    yield from updated()
    seen["undone"] = pops()


ui.run(globals()[os.environ["SCENARIO"]]())
