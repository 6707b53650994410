"""What a user does in the window. Runs inside Blender; test_window.py judges what it saw."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen


def curves():
    return ui.module("blender.actions").active_track(bpy.context.object).curves


def over_viewport():
    view = ui.region("VIEW_3D")
    return view.x + view.width // 4, view.y + view.height // 2


def inspect():
    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", -10, 370)
    yield from ui.screenshot("before")
    bpy.context.object.pose.bones["Hand.L"].rotation_quaternion = (0, 1, 0, 0)
    yield from ui.click_button("motion_quality.analyze")
    yield from ui.until(ui.result)
    seen["unkeyed pose"] = list(bpy.context.object.pose.bones["Hand.L"].rotation_quaternion)
    seen["findings"] = [(each.check, each.frame_start, each.frame_end) for each in ui.result().report.findings]
    bpy.context.window_manager.motion_quality.show_legend = False
    yield from ui.screenshot("timeline")

    x, y = yield from ui.find_button("direction='NEXT'")
    yield from ui.press("LEFTMOUSE", x, y)
    seen["next"] = bpy.context.scene.frame_current, bpy.context.active_pose_bone.name
    yield from ui.press("LEFTMOUSE", x, y + 90)
    seen["clicked row"] = ui.result().active

    yield from ui.split("VIEW_3D", 0.6, "FCURVES")
    yield from ui.split("FCURVES", 0.4, "DOPESHEET")
    for editor in ("TIMELINE", "DOPESHEET", "FCURVES"):
        yield from ui.show_frames(editor, 100, 230)
    bpy.context.window_manager.motion_quality.show_curves = False
    yield from ui.screenshot("zoomed")
    bpy.ops.motion_quality.show_finding(index=3)
    yield from ui.screenshot("plain curves")
    bpy.context.window_manager.motion_quality.show_curves = True
    yield from ui.screenshot("curves")

    bpy.context.window_manager.motion_quality.show_curves = False
    bpy.context.preferences.view.ui_scale = 1.3
    theme = Path(bpy.utils.preset_paths("interface_theme")[0], "Blender_Light.xml")
    bpy.ops.script.execute_preset(filepath=str(theme), menu_idname="USERPREF_MT_interface_theme_presets")
    yield from ui.settle(10)
    yield from ui.show_frames("FCURVES", -10, 370)
    yield from ui.screenshot("light")

    with ui.within("VIEW_3D"):
        bpy.ops.ed.undo_push()
        curves()[5].keyframe_points[20].co.y += 0.1
        bpy.ops.ed.undo_push()
    yield from ui.until(lambda: ui.result().is_stale)
    yield from ui.screenshot("stale")
    yield from ui.press("Z", *over_viewport(), ctrl=True)
    yield from ui.until(lambda: not ui.result().is_stale)


def fix():
    def keys():
        return hash(b"".join(ui.module("blender.editing.keys").read(curve).tobytes() for curve in curves()))

    def kinds():
        return [each.check for each in ui.result().report.findings if each.severity != "info"]

    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", -10, 370)
    bpy.ops.motion_quality.analyze()
    yield from ui.click_button("direction='NEXT'")
    seen["keys"] = [keys()]
    yield from ui.click_button("fix='lock_foot'", across=0.25)
    yield from ui.until(lambda: ui.result().report.repairs)
    seen["keys"].append(keys())
    seen["after fix"] = kinds()
    yield from ui.screenshot("fixed")

    with ui.within("VIEW_3D"):
        bpy.context.window_manager.operators[-1].strength = 0.4
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)
    yield from ui.settle()
    seen["adjusted"] = ui.result().report.findings[2].value, len(ui.module("ui.history").entries(bpy.context.object))

    yield from ui.press("Z", *over_viewport(), ctrl=True)
    yield from ui.until(lambda: not ui.result().report.repairs)
    seen["keys"].append(keys())
    seen["after undo"] = kinds(), ui.result().is_stale, bpy.context.mode
    yield from ui.screenshot("undone")


def cancel():
    action = bpy.context.object.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 1, 200_000
    yield from ui.open_sidebar()
    place = yield from ui.click_button("motion_quality.analyze")
    seen["progress"] = ui.module("ui.analyze").progress()
    yield from ui.press("ESC", *place)
    seen["after"] = ui.module("ui.analyze").progress(), ui.result(), len(bpy.data.scenes)


ui.run(globals()[os.environ["SCENARIO"]]())
