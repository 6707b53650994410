"""An animator drags a key and watches the findings follow. Runs inside Blender; test_live_window.py judges it."""

import os
import sys
import time
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen

TYPED = {"-": "MINUS", ".": "PERIOD", "0": "ZERO", "2": "TWO"}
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
        curve.hide = True  # drawing them all is slow without a graphics card
    curve = track.curve_collection.find('pose.bones["Neck"].rotation_quaternion', index=1)
    curve.hide = False
    for key in curve.keyframe_points:
        key.select_control_point = key.select_left_handle = key.select_right_handle = key.co.x == FRAME
    with ui.within("VIEW_3D"):
        bpy.ops.ed.undo_push()


def begin_drag(x, y, amount):
    """Moves the key by a typed amount, and leaves the drag open."""
    yield from ui.move(x, y)
    for key, text in (("G", ""), ("Y", ""), *((TYPED[each], each) for each in amount)):
        yield
        ui.window().event_simulate(key, "PRESS", x=x, y=y, **({"unicode": text} if text else {}))
        ui.window().event_simulate(key, "RELEASE", x=x, y=y)
    yield from ui.settle()


def follow():
    select_key()
    yield from ui.split("VIEW_3D", 0.4, "FCURVES")
    ui.area("FCURVES").spaces.active.dopesheet.show_only_selected = False
    yield from ui.open_sidebar()
    _, row = yield from ui.click_button("motion_quality.analyze")
    yield from ui.until(ui.result)
    seen["at first"], graph, sidebar = pops(), ui.region("FCURVES"), ui.region("VIEW_3D", "UI")
    x, y = graph.x + graph.width // 2, graph.y + graph.height // 2

    yield from begin_drag(x, y, "0.2")
    yield from ui.until(lambda: ui.result().is_stale)
    yield from hold_still()
    seen["while dragging"] = ui.result().is_stale, pops()
    yield from ui.press("RET", x, y)
    yield from updated()
    seen["after the drag"] = pops()

    yield from ui.press("SPACE", x, y)
    yield from begin_drag(x, y, "-0.202")
    yield from ui.press("RET", x, y)
    yield from hold_still()
    seen["while playing"] = ui.window().screen.is_animation_playing, pops()
    yield from ui.press("SPACE", x, y)
    yield from ui.until(lambda: not pops())
    seen["after playing"] = ui.result().is_stale

    switch = sidebar.x + sidebar.width - 42, row
    yield from ui.press("LEFTMOUSE", *switch)
    yield from begin_drag(x, y, "-0.22")
    yield from ui.press("RET", x, y)
    yield from hold_still()
    yield from ui.until(lambda: ui.result().is_stale)
    seen["switched off"] = bpy.context.window_manager.motion_quality.live, ui.result().is_stale
    hand = bpy.context.object.pose.bones["Hand.L"]
    hand.rotation_quaternion = (0, 1, 0, 0)
    yield from ui.press("LEFTMOUSE", *switch)
    yield from updated()
    seen["switched on"], seen["unkeyed pose"] = pops(), list(hand.rotation_quaternion)
    yield from ui.press("Z", x, y, ctrl=True)
    yield from ui.until(lambda: not pops())
    seen["undone"] = ui.result().is_stale


ui.run(globals()[os.environ["SCENARIO"]]())
