"""An animator works through the Clips list with the mouse. Runs inside Blender; test_clips_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen


def verdicts():
    return {row.name: row.verdict for row in ui.module("ui.state.clip_list").listed(bpy.context)}


def worked(command, across):
    place = yield from ui.click_button(command, across)
    yield from ui.until(lambda: ui.progress() is None)
    return place


def fixed_and_undone():
    yield from ui.open_sidebar()
    ui.show_panels("clips")
    bpy.ops.ed.undo_push()
    yield from worked("analyze_all", 0.25)
    bpy.context.window_manager.motion_quality_clips.order = "WORST"
    yield from ui.settle()
    seen["analyzed"] = verdicts()
    x, y = yield from ui.find_button("choose_clip(action=", 0.13)
    yield from ui.press("LEFTMOUSE", x + 80, y)
    seen["playing"] = bpy.context.object.animation_data.action.name, ui.window().screen.is_animation_playing
    yield from ui.tap("ESC", x - 200, y)
    yield from ui.screenshot("clips")
    place = yield from worked("fix_clips", 0.7)
    seen["fixed"] = verdicts()
    yield from ui.press("Z", *place, ctrl=True)
    seen["undone"] = verdicts()

    work = ui.module("ui.state.running")
    work.PORTION_S = 0.02
    yield from ui.press("LEFTMOUSE", *place)
    yield from ui.until(lambda: ui.progress() > 0.25, ticks=0)  # the first of four is through
    yield from ui.tap("ESC", *place)
    yield from ui.until(lambda: ui.progress() is None)
    seen["canceled"] = verdicts()
    yield from ui.press("Z", *place, ctrl=True)
    seen["undone again"] = verdicts()


ui.run(globals()[os.environ["SCENARIO"]]())
