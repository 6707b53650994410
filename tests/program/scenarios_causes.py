"""An animator fixes causes on Rigify, and animates on. Runs inside Blender; test_causes_window.py judges it."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import window as ui
from window import seen

CAUSES = ("pop", "rotation_flip", "gimbal_lock", "pole_flip", "rotation_mode")


def findings():
    return [finding for finding in ui.result().report.findings if finding.check in CAUSES]


def path_of(owner, bone):
    """In cm, on each frame."""
    scene, frame, points = bpy.context.scene, bpy.context.scene.frame_current, []
    for shown in range(1, 41):
        scene.frame_set(shown)
        points.append(
            owner.matrix_world @ owner.pose.bones[bone].tail if bone else owner.matrix_world.translation.copy()
        )
    scene.frame_set(frame)
    return 100 * np.array(points)


def jolt(path):
    return float(np.linalg.norm(np.diff(path, 2, axis=0), axis=1).max())


def animated(rig, name, frame):
    """Turns or moves a control on this frame and keys it, with the keyboard."""
    bpy.context.scene.frame_set(frame)
    for bone in rig.data.bones:
        bone.select = bone.name == name
    rig.data.bones.active = rig.data.bones[name]
    view = ui.region("VIEW_3D")
    place = view.x + view.width // 3, view.y + view.height // 2
    yield from ui.press("R" if "fk" in name else "G", *place)
    for key, letter in (
        (("X", "x"), ("EIGHT", "8")) if "fk" in name else (("Z", "z"), ("PERIOD", "."), ("ZERO", "0"), ("FIVE", "5"))
    ):
        ui.window().event_simulate(key, "PRESS", unicode=letter, x=place[0], y=place[1])
        ui.window().event_simulate(key, "RELEASE", x=place[0], y=place[1])
    yield from ui.tap("RET", *place)
    yield from ui.tap("I", *place)


def fix_and_animate():
    yield from ui.open_sidebar()
    bpy.context.window_manager.motion_quality.live = False
    ui.area("VIEW_3D").spaces.active.overlay.show_overlays = False  # a software renderer takes long over the controls
    for scene in [scene for scene in bpy.data.scenes if "control" in scene]:
        ui.window().scene = scene
        yield from ui.settle()
        rig = bpy.context.view_layer.objects.active
        with ui.within("VIEW_3D"):
            bpy.ops.object.mode_set(mode="POSE")
            bpy.ops.motion_quality.analyze()
            cause = max(findings(), key=lambda finding: finding.fixes[0] == scene["fix"])
            bpy.ops.motion_quality.show_finding(index=ui.result().report.findings.index(cause))
        yield from ui.settle()
        earlier = ui.result()
        yield from ui.click_button(scene["fix"], across=0.2)
        yield from ui.until(lambda earlier=earlier: ui.result() is not earlier)
        repairs, watched = ui.result().report.repairs, (scene.objects.get("Sword", rig), scene["watched"])
        left, fixed = [finding.message for finding in findings()], path_of(*watched)
        yield from animated(rig, scene["control"], scene["frame"])
        edited = path_of(*watched)
        with ui.within("VIEW_3D"):
            bpy.ops.motion_quality.analyze()
        seen[scene.name] = {
            "repairs": [(repair.fix, repair.status) for repair in repairs],
            "left": left,
            "moved": float(np.linalg.norm(edited - fixed, axis=1).max()),
            "jolts": [jolt(fixed), jolt(edited)],
            "left after the edit": [finding.message for finding in findings()],
        }


ui.run(globals()[os.environ["SCENARIO"]]())
