"""A research file that is dropped on a real window."""

import numpy as np
import pytest

import research_files as made
from walks import EXAMPLE

pytestmark = pytest.mark.program


def test_a_dropped_file_becomes_an_armature_that_the_panel_judges(blender, tmp_path):
    np.save(tmp_path / "walk.npy", made.joints_of(*made.smpl_walk(20, 3, slide=0.1)))
    seen = blender.play("import.dropping", EXAMPLE, tmp_path)
    assert seen["fps"] == 20 and "foot_slide" in seen["warnings"]
    assert any(each.endswith("operators.importing") for each in seen["menu"])


def test_a_take_on_the_plain_figure_is_retargeted_by_a_click(blender, tmp_path):
    np.save(tmp_path / "walk.npy", made.joints_of(*made.smpl_walk(20, 2)))
    seen = blender.play("import.retargeting", EXAMPLE, tmp_path)
    assert seen["kind"] == "retarget" and seen["pairs"] > 15
