"""The Clips list in a real window."""

import bpy
import pytest

from clip_sets import lap, rig_with, spiked

pytestmark = pytest.mark.program


@pytest.mark.usefixtures("scene")
def test_a_click_plays_a_clip_and_one_undo_takes_back_the_fixes_of_all(play, tmp_path):
    rig_with(Limp=spiked(40, 50), Hobble=spiked(44, 30), Plod=spiked(48, 20), Walk=lap())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "set.blend"))
    seen, _ = play("clips.fixed_and_undone", tmp_path / "set.blend")
    assert seen["analyzed"] == {"Limp": "Pop", "Hobble": "Pop", "Plod": "Pop", "Walk": "Clean"}
    assert seen["playing"] == ["Limp", True] and set(seen["fixed"].values()) == {"Clean"}
    assert seen["undone"] == seen["undone again"] == seen["analyzed"]
    assert (seen["canceled"]["Limp"], seen["canceled"]["Plod"]) == ("Clean", "Pop")
