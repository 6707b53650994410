"""An animator makes a loop and puts it in place. Runs inside Blender; test_cycles_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen


def action():
    return bpy.context.object.animation_data.action.name


def made_by(command, across):
    earlier = action()
    place = yield from ui.click_button(command, across)
    yield from ui.until(lambda: action() != earlier)
    seen.setdefault("actions", []).append(action())
    return place


def loop():
    yield from ui.open_sidebar()
    ui.show_panels("cycles")
    yield from ui.screenshot("empty")
    yield from ui.click_button("find_loops", across=0.3)
    yield from ui.screenshot("ranges")
    seen["second"] = [getattr(ui.result().loops[1][1], name) for name in ("frame_start", "frame_end")]
    yield from made_by("rank=2", 0.5)
    seen["looped"] = [getattr(ui.result().report.conversion.range, name) for name in ("frame_start", "frame_end")]
    place = yield from made_by("IN_PLACE", 0.2)
    yield from ui.screenshot("in place")
    yield from ui.press("Z", *place, ctrl=True)
    seen["undone"] = action()


def browsers():
    windows = bpy.context.window_manager.windows
    return [(window, area) for window in windows for area in window.screen.areas if area.type == "FILE_BROWSER"]


def export():
    bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="POSE")
    yield from ui.open_sidebar()
    ui.show_panels("cycles")
    place = yield from made_by("to='ROOT'", 0.5)
    yield from ui.press("Z", *place, ctrl=True)
    seen["top after undo"] = bpy.context.object.data.bones[0].name
    yield from made_by("to='ROOT'", 0.5)
    seen["top"], seen["mode"] = bpy.context.object.data.bones[0].name, bpy.context.object.mode
    ui.show_panels("hand_off")
    yield from made_by("reduce_keys", 0.5)
    yield from ui.click_button("export_clips")
    yield from ui.until(browsers)
    ((window, area),) = browsers()
    area.spaces.active.params.directory = bytes(ui.OUTPUT)
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.file.execute()
    yield from ui.until(lambda: ui.progress() is not None)
    yield from ui.until(lambda: ui.progress() is None)
    yield from ui.screenshot("exported")


ui.run(globals()[os.environ["SCENARIO"]]())
