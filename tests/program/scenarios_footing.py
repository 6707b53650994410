"""An animator says with one click what bears the body. Runs inside Blender; test_footing_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen


def checks():
    return [finding.check for finding in ui.result().report.findings if finding.severity != "info"]


def answer():
    yield from ui.open_sidebar()
    bpy.ops.motion_quality.analyze()
    seen["at first"] = checks()
    listed = [finding.check for finding in ui.result().report.findings]
    bpy.ops.motion_quality.show_finding(index=listed.index("floor_offset"))
    yield from ui.screenshot("footing")
    earlier = ui.result()
    yield from ui.click_button("footing='carried'", 0.5, below=200)
    yield from ui.until(lambda: ui.result() is not earlier)
    seen["at last"], seen["notes"] = checks(), ui.result().report.notes


ui.run(globals()[os.environ["SCENARIO"]]())
