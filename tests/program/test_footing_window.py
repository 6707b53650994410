"""The answers to what bears the body, in a real window."""

from dataclasses import replace

import bpy
import pytest

from example import character, gait

pytestmark = pytest.mark.program


@pytest.mark.usefixtures("scene")
def test_one_click_settles_a_clip_that_stands_too_high(play, tmp_path):
    walk = gait.walk(30, 2)
    character.skin(character.rig(replace(walk, root=walk.root + 0.4 * gait.Z)))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "ride.blend"))
    seen, _ = play("footing.answer", tmp_path / "ride.blend")
    assert (seen["at first"], seen["at last"]) == (["floor_offset"], [])
    assert "carries the body" in seen["notes"][0]
