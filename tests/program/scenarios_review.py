"""A review, with real clicks and keys. Runs inside Blender; test_review_window.py judges what it saw."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import head_of, seen

SHORTCUT = {"shift": True, "alt": True}
PIE = {"Next": (1, 0), "Previous": (-1, 0), "Fix": (0, 1), "Ignore": (0, -1), "Before": (-1, 1), "Note": (-1, -1)}


def chosen():
    return bpy.context.window_manager.motion_quality


def middle():
    view = ui.region("VIEW_3D")
    return view.x + view.width // 3, view.y + view.height // 2


def selected():
    return ui.result().finding and ui.result().finding.check


def from_pie(entry):
    x, y = middle()
    yield from ui.press("D", x, y, **SHORTCUT)
    yield from ui.press("LEFTMOUSE", x + 110 * PIE[entry][0], y + 110 * PIE[entry][1])
    yield from ui.until(lambda: ui.progress() is None)


def notes():
    """In the Layout workspace, with its low Timeline."""
    bpy.ops.wm.save_as_mainfile(filepath=str(ui.OUTPUT / "shot.blend"))
    scene, history = bpy.context.scene, ui.module("ui.operators.history")
    yield from ui.open_sidebar()
    yield from ui.show_frames("TIMELINE", -10, 370)
    yield from ui.click_button("motion_quality.analyze(", below=60)
    yield from ui.until(ui.result)

    ui.look_at((20, 20, 0), 3)
    x, y = yield from ui.find_button("direction='NEXT'", across=0.35, below=250)
    sidebar = ui.region("VIEW_3D", "UI")
    yield from ui.press("LEFTMOUSE", x, y)
    seen["unframed"] = list(ui.area("VIEW_3D").spaces.active.region_3d.view_location)
    yield from ui.press("LEFTMOUSE", sidebar.x + sidebar.width - 46, y)
    yield from ui.press("LEFTMOUSE", x, y)
    (yield from ui.screenshot("framed"))["bone"] = ui.pixel_of(head_of("Forearm.R"))

    yield from ui.click_button("mark_done", across=0.93, below=280)
    seen["done"] = [each.check for each in ui.result().report.findings if each.done]
    yield from ui.press("LEFTMOUSE", x, y)
    yield from ui.click_button("motion_quality.ignore", across=0.75, below=280)
    place = yield from ui.find_button("remove_mark", across=0.93, below=260)
    yield from ui.press("LEFTMOUSE", x, place[1] - 24)
    yield from ui.type_text("soft sand", x, place[1] - 24)
    seen["ignored"] = [(each.check, each.reason) for each in ui.result().report.ignored]

    lanes = ui.lanes_in("TIMELINE")
    yield from ui.press("LEFTMOUSE", *ui.place_in("TIMELINE", 280, lanes.top - 2))
    seen["bar on the ruler"] = [selected()]
    yield from ui.press("LEFTMOUSE", *ui.place_in("TIMELINE", 47, lanes.top + 10))
    seen["bar on the ruler"] += [selected(), scene.frame_current]

    yield from ui.press("PERIOD", *middle(), **SHORTCUT)
    seen["keys"] = [selected()]
    bpy.context.preferences.addons[ui.PACKAGE].preferences.use_shortcuts = True
    yield from ui.settle()
    for key in ("COMMA", "COMMA", "COMMA", "PERIOD"):
        yield from ui.press(key, *middle(), **SHORTCUT)
        seen["keys"].append(selected())

    yield from from_pie("Note")
    yield from ui.type_text("too sudden", *middle())
    seen["notes"] = [asdict(each) for each in ui.result().report.review_notes]
    seen["pie"] = []
    for entry in ("Previous", "Fix", "Before", "Before", "Next", "Next", "Ignore"):
        yield from from_pie(entry)
        seen["pie"].append(
            (selected(), len(history.entries(bpy.context.object)), history.shows_before(bpy.context.object))
        )
    seen["ignored by the pie"] = [(each.check, each.reason) for each in ui.result().report.ignored]

    bpy.ops.motion_quality.add_markers()
    bpy.ops.motion_quality.show_finding(index=[each.check for each in ui.result().report.findings].index("pop"))
    yield from ui.screenshot("low")
    chosen().show_lanes = chosen().show_review = False
    yield from ui.screenshot("low bare")
    chosen().show_lanes = chosen().show_review = True
    yield from ui.split("VIEW_3D", 0.35, "DOPESHEET")
    ui.area("DOPESHEET").spaces.active.show_region_ui = False
    seen["dope sheet"] = ui.lanes_in("DOPESHEET").bottom, ui.region("DOPESHEET").height
    ui.area("DOPESHEET").ui_type, chosen().show_curves = "FCURVES", False
    yield from ui.settle()
    yield from ui.show_frames("FCURVES", -10, 370)
    ui.show_panels("review_page", "review")
    scene.frame_set(1)
    yield from ui.screenshot("lanes")

    bpy.context.object.pose.bones["Hand.L"].rotation_quaternion = (0, 1, 0, 0)
    yield from ui.click_button("write_review")
    yield from ui.until(lambda: list(ui.OUTPUT.glob("*.html")))
    left = len(bpy.data.scenes), len(bpy.data.images), ui.area("VIEW_3D").spaces.active.overlay.show_overlays
    seen["after writing"] = scene.frame_current, bpy.context.object.pose.bones["Hand.L"].rotation_quaternion[1], *left
    yield from ui.click_button("show_place")
    seen["note clicked"] = scene.frame_current, bpy.context.active_pose_bone.name
    yield from ui.click_button("mark_done", across=0.13)
    seen["note done"] = [ui.result().report.review_notes[0].done]
    yield from ui.press("Z", *middle(), ctrl=True)
    seen["note done"].append(ui.result().report.review_notes[0].done)
    pencil = yield from ui.click_button('text="too sudden"', across=0.82)
    yield from ui.type_text("softer", *pencil)
    seen["note edited"] = [(note.bone, note.frame_start, note.text) for note in ui.result().report.review_notes]


def as_imported(rig):
    """Gives the rig what a glTF has in a scene at 24 fps: keys between the frames, and enormous tails."""
    bpy.context.scene.render.fps = 24
    for curve in ui.module("blender.animation.actions").active_track(rig).curves:
        points = np.empty(2 * len(curve.keyframe_points), np.float32)
        curve.keyframe_points.foreach_get("co", points)
        points[::2] = (points[::2] + 3) * 0.8
        curve.keyframe_points.foreach_set("co", points)
        curve.update()
    with ui.within("VIEW_3D"):
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in rig.data.edit_bones:
            bone.use_connect = False
        for bone in rig.data.edit_bones:
            bone.length *= 100
        bpy.ops.object.mode_set(mode="OBJECT")
    rig.data.display_type = "OCTAHEDRAL"


def canceled(command, across):
    """Presses Esc once the first clip is through. Returns the progress until then."""
    work = ui.module("ui.state.running")
    usual, work.PORTION_S = work.PORTION_S, 0.02
    place = yield from ui.click_button(command, across)
    yield from ui.until(lambda: ui.progress() > 0.5, ticks=0)
    progress = ui.progress()
    yield from ui.tap("ESC", *place)
    work.PORTION_S = usual
    return progress, ui.progress(), ui.module("ui.operators.library")._shown[0].summary


def characters():
    """In the Animation workspace, with two characters."""
    scene, hero, library = bpy.context.scene, bpy.context.object, ui.module("ui.operators.library")
    as_imported(hero)
    twin = hero.copy()
    twin.name, twin.location.x, twin.animation_data.action = "Twin", 30, hero.animation_data.action.copy()
    scene.collection.objects.link(twin)
    twin.select_set(False)
    ui.window().workspace = bpy.data.workspaces["Animation"]
    yield from ui.settle(8)
    yield from ui.open_sidebar()
    yield from ui.open_sidebar("DOPESHEET", "Motion Quality")
    yield from ui.click_button("analyze_scene", across=0.94, below=60)
    yield from ui.until(lambda: library._shown[0].summary)
    seen["scene"] = [len(ui.module("ui.state.results").of(rig).report.findings) for rig in (hero, twin)]

    chosen().search, chosen().frame_view = "pop", True
    yield from ui.click_button("direction='NEXT'", 0.35, "DOPESHEET")
    seen["subframe"] = [ui.result().finding.frame_worst, scene.frame_float]
    yield from ui.click_button("exact=True", below=230)
    seen["subframe"] += [scene.frame_float, scene.show_subframe]
    chosen().search, scene.show_subframe = "slide", False
    yield from ui.click_button("direction='NEXT'", 0.35, "DOPESHEET")
    chosen().search = ""
    yield from ui.click_button("show_sticks", below=300)
    seen["bones"] = hero.data.display_type
    yield from ui.settle(6)
    yield from ui.screenshot("tails")
    yield from ui.click_button("fix='lock_foot'", 0.25, "DOPESHEET")
    yield from ui.until(lambda: ui.result().report.repairs)
    seen["fixed in the dope sheet"] = [each.status for each in ui.result().report.repairs]

    ui.area("DOPESHEET").spaces.active.show_region_ui = False
    ui.area("DOPESHEET").ui_type = "FCURVES"
    chosen().show_curves = False
    yield from ui.settle(6)
    bpy.ops.motion_quality.show_finding(index=[each.check for each in ui.result().report.findings].index("jitter"))
    chosen().plots, chosen().show_contacts = "LINEAR", True
    yield from ui.settle(6)
    with ui.within("FCURVES"):
        graph, layout = bpy.context.region, ui.module("ui.overlay.lane_layout")
        strips = layout.strips_for(bpy.context, ui.result(), ui.lanes_in("FCURVES"))
        first, last = (graph.view2d.region_to_view(x, 0)[0] for x in (0, graph.width))
        plots = ui.module("ui.state.curves").visible_plots(bpy.context, hero)["Forearm.R"]
        values = np.concatenate([each.points(first, last, 1)[:, 1] for each in plots[1:]])
        seen["graph"] = strips.plots, strips.bottom, graph.view2d.view_to_region(0, values.max(), clip=False)[1]
    yield from ui.screenshot("plots")

    ui.show_panels("report")
    yield from ui.click_button("add_markers")
    seen["markers"] = [[each.name for each in scene.timeline_markers]]
    ui.show_panels("main")
    x, y = yield from ui.find_button("motion_quality.analyze(", below=60)
    yield from ui.press("LEFTMOUSE", x, y + 24)
    yield from ui.tap("TWO", x, y + 24)
    seen["active"] = bpy.context.object.name, [each.name for each in bpy.context.selected_objects]
    ui.show_panels("report")
    yield from ui.until(lambda: not ui.result().is_stale)
    yield from ui.click_button("add_markers")
    seen["markers"].append([each.name for each in scene.timeline_markers])

    ui.show_panels("clips")
    seen["all actions"] = yield from canceled("analyze_all", 0.25)
    ui.show_panels("library")
    seen["whole scene"] = yield from canceled("analyze_scene", 0.25)
    yield from ui.screenshot("library")


ui.run(globals()[os.environ["SCENARIO"]]())
