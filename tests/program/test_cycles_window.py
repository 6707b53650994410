"""Make Loop and Root Motion in a real window."""

import bpy
import pytest

import scenes
from example import gait

pytestmark = pytest.mark.program


def test_a_listed_range_is_looped_put_in_place_and_undone(play, scene, tmp_path):
    scenes.build(scenes.bones_of(gait.walk(30, 3))).animation_data.action.name = "Walk"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"))
    seen, _ = play("cycles.loop", tmp_path / "walk.blend")
    assert seen["actions"] == ["Walk Loop", "Walk Loop In Place"] and seen["undone"] == "Walk Loop"
    assert seen["looped"] == seen["second"]
