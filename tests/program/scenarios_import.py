"""Research data in a real window."""

import os
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import window as ui


def dropping():
    """The file `walk.npy` lies in the scenario's folder."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
    yield from ui.settle()
    with ui.within("VIEW_3D"):  # as Blender calls it for a dropped file
        bpy.ops.wm.drop_import_file("INVOKE_DEFAULT", True, directory=str(ui.OUTPUT), files=[{"name": "walk.npy"}])
    yield from ui.until(lambda: bpy.data.armatures)
    yield from ui.open_sidebar()
    with ui.within("VIEW_3D"):
        bpy.ops.motion_quality.analyze()
    yield from ui.until(ui.result)
    ui.seen["fps"] = bpy.context.scene.render.fps
    ui.seen["warnings"] = [each.check for each in ui.result().report.findings if each.severity != "info"]
    ui.seen["menu"] = [each.__module__ for each in bpy.types.TOPBAR_MT_file_import.draw._draw_funcs]
    bpy.context.scene.frame_set(33)
    ui.look_at(bpy.context.object.pose.bones["pelvis"].head, 4)
    yield from ui.screenshot("dropped")


def retargeting():
    """The take `walk.npy` comes in on a plain figure, and goes onto the example's character by a click."""
    hero = bpy.context.object
    with ui.within("VIEW_3D"):
        bpy.ops.motion_quality.import_motion(filepath=str(ui.OUTPUT / "walk.npy"), show_on="FIGURE")
    bpy.context.object.location.x = 1
    bpy.context.view_layer.objects.active = hero
    earlier = hero.animation_data.action.name
    yield from ui.open_sidebar()
    ui.show_panels("retarget")
    yield from ui.click_button("motion_quality.retarget", across=0.3)
    yield from ui.until(lambda: hero.animation_data.action.name != earlier)
    ui.seen["kind"], ui.seen["pairs"] = ui.result().report.conversion.kind, len(hero.motion_quality.pairs)
    bpy.context.scene.frame_set(20)
    yield from ui.screenshot("retargeted")


ui.run(globals()[os.environ["SCENARIO"]]())
