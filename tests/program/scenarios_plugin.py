"""An animator uses a studio's plug-in. Runs inside Blender; test_plugin_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen


def checks():
    return [each.check for each in ui.result().report.findings]


def use():
    bpy.context.preferences.addons[ui.PACKAGE].preferences.plugin_folder = str(Path(__file__).parents[2] / "examples")
    bpy.context.object.location.x = 0.6
    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", -10, 370)
    yield from ui.click_button("motion_quality.analyze")
    yield from ui.until(ui.result)
    seen["at first"] = checks()
    bpy.ops.motion_quality.show_finding(index=checks().index("root_offset"))
    yield from ui.screenshot("finding")
    earlier = ui.result()
    yield from ui.click_button("center_root", across=0.3, below=150)
    yield from ui.until(lambda: ui.result() is not earlier)
    bpy.context.scene.frame_set(1)
    seen["at last"], seen["root"] = checks(), ui.head_of(0).xy.length
    ui.show_panels("checks")
    yield from ui.screenshot("settings")


ui.run(globals()[os.environ["SCENARIO"]]())
