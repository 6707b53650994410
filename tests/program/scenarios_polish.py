"""An animator fixes Polish notes on Rigify, and goes on. Runs inside Blender; test_polish_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy

ROOT = Path(__file__).parents[2]
sys.path[:0] = map(str, (ROOT / "tests" / "program", ROOT / "tests", ROOT / "scripts", ROOT))
import window as ui  # noqa: E402
from window import seen  # noqa: E402

import shots  # noqa: E402
from keyed import all_keys, changed_bones, heads, select  # noqa: E402

# Each shot, with the frame of the pose that is worked on afterwards.
POSES = {"wobble": 14, "knee": 15}


def notes():
    checks = ui.module("core.checks").CHECKS
    return [at for at, found in enumerate(ui.result().report.findings) if checks[found.check].group == "Polish"]


def key_count(rig):
    return sum(map(len, all_keys(rig).values()))


def repose(rig, control, bone, frame):
    """Moves the control a centimeter on that frame and keys it. Returns how far the bone then moves, by frame."""
    before = heads(rig, range(1, 31), [bone])
    bpy.context.scene.frame_set(frame)
    select(rig, control)
    with ui.within("VIEW_3D"):
        bpy.ops.transform.translate(value=(0.01, 0, 0))
        bpy.ops.anim.keyframe_insert_by_name(type="Location")
    return (100 * (heads(rig, range(1, 31), [bone]) - before)[:, 0, 0]).tolist()


def rigify():
    bpy.ops.preferences.addon_enable(module="rigify")
    with ui.within("VIEW_3D"):
        bpy.ops.object.armature_basic_human_metarig_add()
        metarig = bpy.context.object
        bpy.ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    return bpy.data.objects["rig"]


def through_camera():
    """Looks through a camera that cranes up with the hand."""
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Crane", bpy.data.cameras.new("Crane"))
    scene.collection.objects.link(scene.camera)
    scene.camera.rotation_euler = (1.57, 0, 1.57)
    for frame, height in ((1, 1.1), (30, 1.7)):
        scene.camera.location = (3, -0.2, height)
        scene.camera.keyframe_insert("location", frame=frame)
    scene.frame_set(scene.frame_current)
    ui.area("VIEW_3D").spaces.active.region_3d.view_perspective = "CAMERA"
    yield from ui.screenshot("camera")
    ui.area("VIEW_3D").spaces.active.region_3d.view_perspective = "PERSP"


def fix_and_go_on():
    for item in list(bpy.data.objects):
        bpy.data.objects.remove(item)
    rig, bpy.context.scene.render.fps = rigify(), 30
    yield from ui.open_sidebar()
    for name, frame in POSES.items():
        shots.play(rig, shots.RIGIFY, getattr(shots, name))
        bpy.ops.motion_quality.analyze()
        note, before, count = ui.result().report.findings[notes()[0]], all_keys(rig), key_count(rig)
        with ui.within("VIEW_3D"):
            bpy.ops.motion_quality.show_finding(index=notes()[0])
        ui.look_at(ui.head_of(note.bone), 2, turn=75, tilt=85)
        yield from ui.screenshot(name)
        if name == "wobble":
            yield from through_camera()
        earlier = ui.result()
        yield from ui.click_button("motion_quality.fix(", across=0.25, below=230)
        yield from ui.until(lambda earlier=earlier: ui.result() is not earlier and ui.progress() is None)
        seen[name] |= {"note": [note.check, note.control], "left": notes(), "added": key_count(rig) - count}
        seen[name]["changed"] = sorted(changed_bones(before, all_keys(rig)))
        seen[name]["moved"] = repose(rig, note.control, "DEF-spine" if name == "knee" else "DEF-hand.L", frame)
        bpy.ops.motion_quality.analyze()
        seen[name]["later"] = notes()


ui.run(globals()[os.environ["SCENARIO"]]())
