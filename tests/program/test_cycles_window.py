"""Make Loop and Root Motion in a real window."""

import bpy
import pytest

import scenes
from example import gait
from motion_quality.formats.gltf.container import Container

pytestmark = pytest.mark.program


def test_a_listed_range_is_looped_put_in_place_and_undone(play, scene, tmp_path):
    scenes.build(scenes.bones_of(gait.walk(30, 3))).animation_data.action.name = "Walk"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"))
    seen, _ = play("cycles.loop", tmp_path / "walk.blend")
    assert seen["actions"] == ["Walk Loop", "Walk Loop In Place"] and seen["undone"] == "Walk Loop"
    assert seen["looped"] == seen["second"]


def test_a_cycle_gets_a_root_and_few_keys_and_is_exported(play, scene, tmp_path):
    scenes.build(scenes.bones_of(gait.walk(30, gait.CYCLE_S))).animation_data.action.name = "Walk"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"))
    seen, folder = play("cycles.export", tmp_path / "walk.blend")
    assert (seen["top after undo"], seen["top"], seen["mode"]) == ("Hips", "root", "POSE")
    written = [animation["name"] for animation in Container(folder / "Rig.glb").json["animations"]]
    assert sorted(written) == ["Walk", "Walk Root Motion", "Walk Root Motion Reduced"]
