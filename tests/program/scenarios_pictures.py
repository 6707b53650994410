"""The manual's pictures, for scripts/make_pictures.py. Runs inside Blender."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

ROOT = Path(__file__).parents[2]
sys.path[:0] = map(str, (ROOT / "tests" / "program", ROOT / "tests", ROOT / "scripts", ROOT))
import window as ui  # noqa: E402
from window import head_of, seen  # noqa: E402

import clip_sets  # noqa: E402
import shots  # noqa: E402
from example import character, defects, gait  # noqa: E402
from example.bvh import bvh_text  # noqa: E402

WHOLE_CLIP = (-10, 370)
WIDTH_PX, TIMELINE_PX, VIEWPORT_PX = 900, 80, 640
LIBRARY_PX = 384
operators = bpy.ops.motion_quality


def arrange():
    """Narrows the 3D Viewport, so that a picture is legible at its true size."""
    bpy.context.preferences.system.viewport_aa = "8"
    ui.area("TIMELINE").ui_type = "INFO"
    with ui.within("VIEW_3D"):
        bpy.ops.screen.area_split(direction="VERTICAL", factor=1 - WIDTH_PX / ui.area("VIEW_3D").width)
    yield from ui.settle()
    views = (area for area in ui.window().screen.areas if area.type == "VIEW_3D")
    min(views, key=lambda area: area.width).ui_type = "INFO"
    space = ui.area("VIEW_3D").spaces.active
    space.show_region_toolbar = space.show_region_tool_header = space.show_gizmo = False
    space.overlay.show_text = space.overlay.show_cursor = space.overlay.show_relationship_lines = False
    space.overlay.show_outline_selected = space.overlay.show_object_origins = False
    yield from ui.open_sidebar()


def add_editors():
    """Puts a Timeline as low as the default one under the 3D Viewport, and a Graph Editor under that."""
    yield from ui.split("VIEW_3D", 1 - (VIEWPORT_PX + TIMELINE_PX) / ui.area("VIEW_3D").height, "FCURVES")
    yield from ui.split("VIEW_3D", TIMELINE_PX / ui.area("VIEW_3D").height, "TIMELINE")
    for editor in ("FCURVES", "TIMELINE"):
        ui.area(editor).spaces.active.show_region_ui = False
    ui.area("TIMELINE").spaces.active.show_region_channels = False
    yield from ui.settle()


def shot(name, editors=("VIEW_3D", "TIMELINE"), pointer=None):
    """Notes the part of the screen that these editors fill, and where in it a mouse pointer belongs."""
    yield from ui.settle()
    noted = yield from ui.screenshot(name)
    top, bottom, height = ui.area(editors[0]), ui.area(editors[-1]), ui.window().height
    noted["crop"] = f"{top.width}x{top.y + top.height - bottom.y}+{top.x}+{height - top.y - top.height}"
    if pointer:
        noted["pointer"] = int(pointer[0] - top.x), int(top.y + top.height - pointer[1])


def look_at(point, distance, turn=-60, tilt=80):
    """Centers the point in what the sidebar leaves free."""
    aside = np.array([np.cos(np.radians(turn)), np.sin(np.radians(turn)), 0])
    ui.look_at(np.array(point) + 0.22 * distance * aside, distance, turn, tilt)


def show(check):
    with ui.within("VIEW_3D"):
        operators.show_finding(index=[finding.check for finding in ui.result().report.findings].index(check))
    yield from ui.settle()


def worked(command, across=0.4, below=100):
    place = yield from ui.click_button(command, across, below=below)
    yield from ui.until(lambda: ui.progress() is None)
    return place


def replace_character(build):
    with ui.within("VIEW_3D"):
        if bpy.context.object:
            bpy.ops.object.mode_set(mode="OBJECT")
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
        rig = build()
        character.skin(rig)
    rig.data.display_type, bpy.context.scene.use_preview_range = "STICK", False
    bpy.context.scene.frame_set(1)
    return rig


def loop():
    """The README's animation: analyze, click a finding, fix it, fix the rest."""
    scene, seen["animation"] = bpy.context.scene, []

    def frame(seconds, pointer):
        seen["animation"].append((name := f"loop {len(seen['animation'])}", seconds))
        yield from shot(name, pointer=pointer)

    def footfall(pointer):
        for number in range(40, 55, 2):
            scene.frame_set(number)
            yield from frame(0.14, pointer)
        seen["animation"][-1] = seen["animation"][-1][0], 1.2

    bpy.context.object.data.display_type = "STICK"
    scene.frame_set(47)
    foot, hips = head_of("Foot.L"), head_of("Hips")
    look_at(hips, 2.6, turn=35)
    yield from ui.show_frames("TIMELINE", *WHOLE_CLIP)
    analyze = yield from ui.find_button("motion_quality.analyze(", below=60)
    yield from frame(1.2, analyze)
    yield from ui.press("LEFTMOUSE", *analyze)
    yield from ui.until(ui.result)
    row = analyze[0], analyze[1] - 70
    yield from frame(1.6, row)
    yield from ui.press("LEFTMOUSE", *row)
    look_at(np.add(foot, (0, -0.05, 0.2)), 1.15, turn=15, tilt=58)
    fix = yield from ui.find_button("fix='lock_foot'", across=0.3, below=280)
    yield from footfall(fix)
    yield from shot("slide")
    yield from ui.press("LEFTMOUSE", *fix)
    yield from ui.until(lambda: ui.result().report.repairs and ui.progress() is None)
    yield from footfall(fix)
    main = yield from ui.find_button("motion_quality.fix_all(", below=280)
    look_at(hips, 2.6, turn=35)
    yield from frame(1.2, main)
    yield from ui.press("LEFTMOUSE", *main)
    yield from ui.until(lambda: ui.progress() is None)
    yield from frame(2.5, main)
    yield from ui.unfold("fixes")
    lock = min(ui.module("ui.state.applied").entries(bpy.context.object), key=lambda entry: entry.repair.frame_start)
    operators.show_fix(number=lock.id)
    yield from shot("fixed")
    yield from ui.unfold()


def flatten_spike(bone, frame):
    for curve in ui.module("blender.animation.actions").active_track(bpy.context.object).curves:
        if f'"{bone}"' in curve.data_path:
            before, key, after = curve.keyframe_points[frame - 2 : frame + 1]
            key.co.y = (before.co.y + after.co.y) / 2
            curve.update()


def review():
    scene, rig = bpy.context.scene, replace_character(lambda: character.rig(defects.example()))
    original = rig.animation_data.action.copy()
    original.name = "Walk, as imported"
    operators.analyze()
    yield from show("jitter")
    look_at(head_of("Hips"), 2.7)
    yield from shot("panel")

    yield from show("pop")
    yield from ui.show_frames("FCURVES", 120, 230)
    yield from shot("spike", ["FCURVES"])
    flatten_spike("Head", 175)
    yield from ui.until(lambda: "pop" not in [finding.check for finding in ui.result().report.findings])
    yield from shot("no spike", ["FCURVES"])

    yield from show("jitter")
    bpy.context.preferences.addons[ui.PACKAGE].preferences.use_shortcuts = True
    view = ui.region("VIEW_3D")
    place = view.x + 300, view.y + 280
    yield from ui.press("D", *place, shift=True, alt=True)
    yield from shot("pie", ["VIEW_3D"])
    yield from ui.tap("ESC", *place)

    operators.note(text="Let the arm trail a little longer", bone="Hand.R", frame_start=85, frame_end=105)
    yield from show("freeze")
    operators.ignore(reason="A held beat")
    scene.frame_set(95)
    ui.show_panels("review", "review_page")
    yield from shot("review")
    with ui.within("VIEW_3D"):
        operators.write_review(filepath=str(ui.OUTPUT / "review.html"))

    operators.fix_all()
    chosen = bpy.context.window_manager.motion_quality
    chosen.reference_action = original.name
    operators.compare(action=original.name)
    scene.frame_set(285)
    look_at(head_of("Hips"), 2.9)
    yield from ui.show_frames("FCURVES", *WHOLE_CLIP)
    ui.show_panels("compare")
    yield from shot("compare", ["VIEW_3D", "FCURVES"])


def basics():
    yield from arrange()
    yield from add_editors()
    yield from loop()
    yield from review()


def polish():
    rig = replace_character(lambda: shots.play(shots.puppet(), shots.PUPPET, shots.corner))
    rig.name, rig.animation_data.action.name = "Mannequin", "Reach"
    yield from ui.show_frames("TIMELINE", -1, 33)
    yield from worked("motion_quality.analyze(", below=60)
    yield from worked("show_finding", below=220)
    look_at((0.2, -0.15, 1.3), 1.7, turn=80, tilt=85)
    yield from shot("polish")
    yield from worked("motion_quality.fix(", 0.3, below=230)
    with ui.within("VIEW_3D"):
        bpy.ops.pose.paths_calculate(range="SCENE")
    yield from shot("polish-fixed")


def capture():
    """A walk as from video: every joint trembles, and the body drifts."""
    walk, random = gait.walk(30, 5), np.random.default_rng(0)
    for seed, bone in enumerate(walk.bones.names):
        walk = defects.shaken(walk, bone, 0, np.inf, 0.5, seed)
    drift = 0.07 * np.sin(np.outer(walk.times, [3.5, 2.6, 1.5]) + random.uniform(0, 6, 3)) * [1, 1, 0.4]
    replace_character(lambda: character.rig(replace(walk, root=walk.root + drift)))
    bpy.context.object.animation_data.action.name, bpy.context.scene.frame_end = "Take 12", len(walk.root)
    bpy.context.object.motion_quality.profile = "mocap"
    yield from ui.show_frames("TIMELINE", -4, 156)
    yield from worked("motion_quality.analyze(", below=60)
    yield from show("foot_slide")
    look_at(head_of("Hips"), 2.8, turn=35, tilt=72)
    yield from shot("capture")
    yield from worked("motion_quality.clean_up", below=380)
    yield from shot("capture-cleaned")


def moves():
    sliding = gait.walk(30, 2.4, {"L": defects.slide("L", 1, 0.08)})
    return {
        "Idle": clip_sets.gesture("Chest", 3),
        "Wave": clip_sets.gesture("UpperArm.R", -110),
        "Walk": clip_sets.lap(36),
        "Walk Slow": clip_sets.lap(48),
        "Walk Fast": clip_sets.spiked(28, 20),
        "Walk Hurt": sliding,
    }


def clips():
    replace_character(lambda: clip_sets.rig_with(**moves()))
    yield from ui.unfold("clips")
    yield from worked("analyze_all", 0.25, below=260)
    listed = bpy.context.window_manager.motion_quality_clips
    listed.order, listed.plays = "WORST", False
    operators.play_clip(action="Walk Hurt")
    yield from show("foot_slide")
    look_at(head_of("Hips"), 2.4, turn=35, tilt=72)
    yield from shot("clips", ["VIEW_3D"])
    yield from worked("fix_clips", 0.7, below=260)
    with ui.within("VIEW_3D"):
        operators.export_clips(filepath=str(ui.OUTPUT / "mannequin.glb"))
    yield from ui.unfold("clips", "hand_off")
    yield from shot("clips-exported", ["VIEW_3D"])


def library():
    walk, folder = gait.walk(60, 4), ui.OUTPUT / "takes"
    folder.mkdir(exist_ok=True)
    takes = {
        "walk_01": walk,
        "walk_02": gait.walk(60, 4, {"L": defects.slide("L", 1, 0.09)}),
        "walk_03": defects.spiked(walk, "Head", 2, 20),
        "walk_04": defects.shaken(walk, "Forearm.R", 1, 2, 2),
        "walk_05": defects.raised(walk, 1.5, 2.2, -0.09),
        "walk_06": defects.frozen(walk, 2, 2.2),
    }
    for name, take in takes.items():
        (folder / f"{name}.bvh").write_text(bvh_text(take))
    api, report = ui.module("api"), ui.OUTPUT / "report.json"
    report.write_text(api.to_json(api.check([folder], jobs=1)))
    bpy.data.batch_remove(list(bpy.data.objects))
    operators.open_report(filepath=str(report))
    yield from ui.unfold("library")
    noted = yield from ui.screenshot("library")
    sidebar = ui.region("VIEW_3D", "UI")
    noted["crop"] = f"{sidebar.width}x{LIBRARY_PX}+{sidebar.x}+{ui.window().height - sidebar.y - sidebar.height}"


def jobs():
    yield from arrange()
    yield from library()
    yield from clips()
    yield from ui.unfold()
    yield from add_editors()
    yield from polish()
    yield from capture()


ui.run(globals()[os.environ["SCENARIO"]]())
