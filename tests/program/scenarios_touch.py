"""An animator pins a grip and restores contacts with the mouse. Runs inside Blender; test_touch_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen


def checks():
    return [each.check for each in ui.result().report.findings if each.check in ("lost_grip", "lost_contact")]


def fixed_by(command, across=0.5):
    earlier = ui.result()
    yield from ui.click_button(command, across)
    yield from ui.until(lambda: ui.result() is not earlier)
    return [(each.fix, each.status) for each in ui.result().report.repairs]


def pin():
    yield from ui.open_sidebar()
    ui.show_panels("grips", "compare")
    bpy.context.window_manager.motion_quality.show_contacts = True
    bpy.ops.motion_quality.analyze()
    seen["at first"] = checks()
    bpy.ops.motion_quality.show_finding(index=[each.check for each in ui.result().report.findings].index("lost_grip"))
    bpy.ops.motion_quality.compare(armature="Source")
    ui.look_at((0, -0.2, 1.1), 2.2, turn=25)
    yield from ui.screenshot("grips")
    seen["restored"] = yield from fixed_by("restore_contacts")
    bpy.ops.motion_quality.revert()
    seen["pinned"] = yield from fixed_by("pin_grip", across=0.96)
    seen["at last"] = checks()


ui.run(globals()[os.environ["SCENARIO"]]())
