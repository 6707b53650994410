"""What a user does in the window. Runs inside Blender; test_window.py judges what it saw."""

import os
import sys
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import head_of, seen

OVERLAYS = ("sketch", "ghost", "footprints", "contacts", "comparison", "legend", "curves")


def curves():
    return ui.module("blender.animation.actions").active_track(bpy.context.object).curves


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

    x, y = yield from ui.find_button("direction='NEXT'", across=0.4, below=250)
    yield from ui.press("LEFTMOUSE", x, y)
    seen["next"] = bpy.context.scene.frame_current, bpy.context.active_pose_bone.name
    yield from ui.press("LEFTMOUSE", x, y + 90)
    seen["clicked row"] = ui.result().active

    yield from ui.split("VIEW_3D", 0.6, "FCURVES")
    yield from ui.split("FCURVES", 0.4, "DOPESHEET")
    for editor in ("TIMELINE", "DOPESHEET", "FCURVES"):
        yield from ui.show_frames(editor, 100, 230)
    bpy.context.window_manager.motion_quality.show_curves = False
    bpy.context.scene.frame_set(110)  # the playhead's number covers the Dope Sheet's lane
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

    bpy.context.window_manager.motion_quality.live = False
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
        return hash(b"".join(ui.module("blender.keys.keys").read(curve).tobytes() for curve in curves()))

    def kinds():
        return [each.check for each in ui.result().report.findings if each.severity != "info"]

    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", -10, 370)
    bpy.ops.motion_quality.analyze()
    yield from ui.click_button("direction='NEXT'", across=0.4, below=250)
    seen["keys"] = [keys()]
    yield from ui.click_button("fix='lock_foot'", across=0.25, below=280)
    yield from ui.until(lambda: ui.result().report.repairs)
    seen["keys"].append(keys())
    seen["after fix"] = kinds()
    yield from ui.screenshot("fixed")

    with ui.within("VIEW_3D"):
        bpy.context.window_manager.operators[-1].strength = 0.4
        bpy.ops.ed.undo_redo("EXEC_DEFAULT", True)
    yield from ui.settle()
    seen["adjusted"] = (
        ui.result().report.findings[2].value,
        len(ui.module("ui.operators.history").entries(bpy.context.object)),
    )

    yield from ui.press("Z", *over_viewport(), ctrl=True)
    yield from ui.until(lambda: not ui.result().report.repairs)
    seen["keys"].append(keys())
    seen["after undo"] = kinds(), ui.result().is_stale, bpy.context.mode
    yield from ui.screenshot("undone")


def only(*shown):
    for name in OVERLAYS:
        setattr(bpy.context.window_manager.motion_quality, f"show_{name}", name in shown)


def show(check, bone, distance=1.6):
    bpy.ops.motion_quality.show_finding(index=[each.check for each in ui.result().report.findings].index(check))
    yield from ui.settle()
    ui.look_at(head_of(bone), distance)
    yield from ui.settle()


def shot_at(name, bone):
    yield from ui.settle(6)
    (yield from ui.screenshot(name))["bone"] = ui.pixel_of(head_of(bone))


def viewport():
    yield from ui.open_sidebar()
    bpy.ops.motion_quality.analyze()
    for check, bone in {"jitter": "Hand.R", "ground_penetration": "Foot.L", "foot_slide": "Foot.L"}.items():
        yield from show(check, bone)
        only()
        yield from shot_at(f"bare {check}", bone)
        only("sketch")
        yield from shot_at(check, bone)
    for name in ("footprints", "ghost"):
        only(name)
        yield from shot_at(name, "Foot.L")
    bpy.ops.motion_quality.fix(go_on=False)
    yield from shot_at("original", "Foot.L")

    yield from show("pop", "Hips", 4)
    scene = bpy.context.scene
    before = scene.frame_float, scene.use_preview_range
    place = yield from ui.click_button("slow=True", across=0.78, below=230)
    seen["slow"] = [scene.frame_float]
    yield from ui.settle()
    seen["slow"].append(scene.frame_float)
    yield from ui.press("LEFTMOUSE", *place)
    seen["restored"] = before == (scene.frame_float, scene.use_preview_range)


def editors():
    chosen, rig = bpy.context.window_manager.motion_quality, bpy.context.object
    yield from ui.open_sidebar()
    yield from ui.split("VIEW_3D", 0.5, "FCURVES")
    bpy.ops.motion_quality.analyze()
    yield from show("pop", "Hips", 3.5)
    yield from ui.show_frames("FCURVES", 100, 230)
    only()
    yield from ui.screenshot("bare")
    for plots in ("LINEAR", "ANGULAR"):
        chosen.plots = plots
        yield from ui.settle(6)
        yield from ui.screenshot(plots)
    chosen.plots = "NONE"
    only("contacts")
    yield from ui.screenshot("contacts")
    seen["findings"] = [(each.check, each.frame_start, each.frame_end) for each in ui.result().report.findings]
    seen["heels"] = [(h.frame_start, h.frame_end) for each in ui.result().report.contacts for h in each.heel]

    graph, seen["clicks"] = ui.region("FCURVES"), []
    with ui.within("FCURVES"):
        lanes = ui.module("ui.overlay.lane_layout").lanes_for(bpy.context, ui.result())
    on_lane = lanes.floor_of("freeze") + lanes.height // 2
    for frame, y in ((120, on_lane), (120, graph.height - 10), (210, on_lane)):
        yield from ui.press("LEFTMOUSE", graph.x + graph.view2d.view_to_region(frame, 0, clip=False)[0], graph.y + y)
        seen["clicks"].append((ui.result().finding.check, bpy.context.scene.frame_current))

    original = rig.animation_data.action.copy()
    bpy.ops.motion_quality.fix_all(kind="ground_penetration")
    bpy.ops.motion_quality.compare(action=original.name)
    bpy.context.scene.frame_set(138)
    ui.look_at(head_of("Hips"), 5.5)
    yield from ui.show_frames("FCURVES", 100, 230)
    only("comparison")
    yield from ui.screenshot("compared")
    chosen.reference_color = (0, 0, 1)
    yield from ui.screenshot("recolored")


def library():
    walk = ui.OUTPUT / "walk.glb"
    with ui.within("VIEW_3D"):
        bpy.ops.export_scene.gltf(filepath=str(walk))
    report = ui.OUTPUT / "report.json"
    report.write_text(ui.module("api").to_json(ui.module("api").check([walk, bpy.data.filepath])))
    yield from ui.open_sidebar()
    bpy.ops.motion_quality.open_report(filepath=str(report))
    seen["visits"] = []
    for suffix in (".glb", ".blend"):
        entries = ui.module("ui.operators.library")._shown[0].entries
        at = next(at for at, each in enumerate(entries) if each.path.endswith(suffix) and each.finding.check == "pop")
        with ui.within("VIEW_3D"):
            bpy.ops.motion_quality.go_to_entry(index=at)
        yield from ui.until(lambda: ui.region("VIEW_3D", "UI").active_panel_category == "Animation")
        seen["visits"].append(
            (Path(bpy.data.filepath).name, ui.result().finding.check, bpy.context.scene.frame_current)
        )
        yield from ui.screenshot(f"library{suffix}")
        yield from ui.find_button("go_to_entry")  # the list is still open
    bpy.ops.motion_quality.check_export(format="FBX")
    ui.show_panels("compare")
    yield from ui.screenshot("export")
    seen["export"] = ui.result().compared.comparison.differences["position"].max


def playback():
    """For the benchmark: the seconds of each frame, with the overlays on and off in turn."""
    chosen = bpy.context.window_manager.motion_quality
    yield from ui.open_sidebar()
    yield from ui.split("VIEW_3D", 0.4, "FCURVES")
    bpy.ops.motion_quality.analyze()
    yield from show("foot_slide", "Hips", 5)
    for editor in ("TIMELINE", "FCURVES"):
        yield from ui.show_frames(editor, -10, 370)
    result = ui.result()
    own = [each for each in result.report.findings if each.severity != "info"]
    many = [replace(own[at % len(own)], frame_start=at * 0.072, frame_end=at * 0.072 + 0.1) for at in range(5000)]
    result.report = replace(result.report, findings=(*result.report.findings, *many[len(own) :]))
    ui.module("ui.state.options").make_room()
    stamps = []
    bpy.app.handlers.frame_change_post.append(lambda *_: stamps.append(time.perf_counter()))
    with ui.within("VIEW_3D"):
        bpy.ops.screen.animation_play()
    for state in ("on", "off") * 6:
        only(*(OVERLAYS if state == "on" else ()))
        chosen.show_lanes, chosen.plots = state == "on", "LINEAR" if state == "on" else "NONE"
        yield from ui.settle(10)
        stamps.clear()
        yield from ui.until(lambda: len(stamps) > 20)
        seen.setdefault(state, []).extend(later - earlier for earlier, later in pairwise(stamps))


def cancel():
    action = bpy.context.object.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 1, 200_000
    yield from ui.open_sidebar()
    place = yield from ui.click_button("motion_quality.analyze")
    seen["progress"] = ui.progress()
    yield from ui.press("ESC", *place)
    seen["after"] = ui.progress(), ui.result(), len(bpy.data.scenes)


def clean_up():
    def keys():
        return hash(b"".join(ui.module("blender.keys.keys").read(curve).tobytes() for curve in curves()))

    def entries():
        return len(ui.module("ui.operators.history").entries(bpy.context.object))

    work = ui.module("ui.state.running")
    work.PORTION_S = 1e-4  # one step for each redraw, so that there is time to press Esc
    yield from ui.open_sidebar()
    seen["keys"] = [keys()]
    bpy.ops.motion_quality.analyze()
    place = yield from ui.find_button("motion_quality.fix_all(", below=280)
    yield from ui.clean_up_from_menu(place)
    seen["running"] = ui.activity(), ui.progress()
    yield from ui.screenshot("cleaning")
    yield from ui.press("ESC", *place)
    seen["canceled"] = ui.progress(), entries()
    seen["keys"].append(keys())

    work.PORTION_S = 0.15
    yield from ui.clean_up_from_menu(place)
    yield from ui.until(lambda: ui.progress() is None)
    seen["keys"].append(keys())
    seen["result"] = entries(), [each.check for each in ui.result().report.findings if each.severity != "info"]
    yield from ui.screenshot("cleaned")
    yield from ui.press("Z", *over_viewport(), ctrl=True)
    yield from ui.until(lambda: not entries())
    seen["keys"].append(keys())


ui.run(globals()[os.environ["SCENARIO"]]())
