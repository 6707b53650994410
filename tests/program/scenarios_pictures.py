"""The steps of docs/walkthrough.md, for scripts/make_pictures.py. Runs inside Blender."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import head_of

WHOLE_CLIP = (-10, 370)


def show(check):
    bpy.ops.motion_quality.show_finding(index=[each.check for each in ui.result().report.findings].index(check))
    yield from ui.settle()


def shot(name):
    yield from ui.settle()
    yield from ui.screenshot(name)


def flatten_spike(bone, frame):
    for curve in ui.module("blender.animation.actions").active_track(bpy.context.object).curves:
        if f'"{bone}"' in curve.data_path:
            before, key, after = curve.keyframe_points[frame - 2 : frame + 1]
            key.co.y = (before.co.y + after.co.y) / 2
            curve.update()


def walkthrough():
    chosen, operators, scene = bpy.context.window_manager.motion_quality, bpy.ops.motion_quality, bpy.context.scene
    original = bpy.context.object.animation_data.action.copy()
    original.name, bpy.context.preferences.system.viewport_aa = "Walk, as imported", "8"
    bpy.context.preferences.addons[ui.PACKAGE].preferences.use_shortcuts = True
    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", *WHOLE_CLIP)
    yield from ui.split("VIEW_3D", 0.32, "FCURVES")
    ui.area("FCURVES").spaces.active.show_region_ui = False
    operators.analyze()
    yield from show("jitter")
    ui.look_at(head_of("Hips"), 3.6, turn=-60, tilt=80)
    yield from ui.show_frames("FCURVES", *WHOLE_CLIP)
    yield from shot("panel")

    yield from show("pop")
    yield from ui.show_frames("FCURVES", 120, 230)
    yield from shot("spike")
    flatten_spike("Head", 175)
    yield from ui.until(lambda: "pop" not in [each.check for each in ui.result().report.findings])
    yield from shot("no spike")

    ui.area("FCURVES").ui_type = "DOPESHEET"
    ui.area("DOPESHEET").spaces.active.show_region_ui = False
    yield from show("foot_slide")
    yield from ui.show_frames("DOPESHEET", *WHOLE_CLIP)
    scene.frame_set(52)
    ui.look_at(head_of("Foot.L"), 1.5, turn=15, tilt=55)
    yield from shot("slide")
    view = ui.region("VIEW_3D")
    place = view.x + 330, view.y + 300
    yield from ui.press("D", *place, shift=True, alt=True)
    yield from shot("pie")
    yield from ui.tap("ESC", *place)

    operators.note(text="Let the arm trail a little longer", bone="Hand.R", frame_start=85, frame_end=105)
    yield from show("freeze")
    operators.ignore(reason="A held beat")
    yield from show("floating")
    operators.mark_done()
    scene.frame_set(95)
    ui.look_at(head_of("Hips"), 3.6, turn=-60, tilt=80)
    ui.show_panels("review")
    yield from shot("review")
    with ui.within("VIEW_3D"):
        operators.write_review(filepath=str(ui.OUTPUT / "review.html"))

    operators.fix_all()
    operators.show_fix(number=min(ui.module("ui.state.applied").entries(bpy.context.object), key=start_of).id)
    scene.frame_set(52)
    ui.look_at(head_of("Foot.L"), 1.5, turn=15, tilt=55)
    ui.show_panels("fixes")
    yield from shot("fixed")

    chosen.reference_action = original.name
    operators.compare(action=original.name)
    scene.frame_set(285)
    ui.look_at(head_of("Hips"), 3.8, turn=-60, tilt=80)
    chosen.show_ghost = chosen.show_footprints = chosen.show_sketch = False
    ui.show_panels("compare")
    yield from shot("compare")


def start_of(entry):
    return entry.repair.frame_start


ui.run(globals()[os.environ["SCENARIO"]]())
