"""USD skeletons are checked at their true rate, and never rewritten."""

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from files import checked, fixed, joints_cm
from keyed import heads
from motion_quality import api
from walks import kinds, write_bvh

pytestmark = pytest.mark.usefixtures("warm_workers")

POP = [("pop", "Head")]


def export(path, rate=30):
    rig = character.rig(defects.spiked(gait.walk(rate, 2), "Head", 1, 25))
    character.skin(rig)
    bpy.ops.wm.usd_export(filepath=str(path), export_animation=True)
    return rig


@pytest.mark.parametrize(("name", "rate"), [("a b@é.usda", 30), ("a.usdc", 60), ("a.usdz", 25)])
def test_a_skeleton_is_read_at_its_own_rate(scene, tmp_path, name, rate):
    export(tmp_path / name, rate)
    (clip,) = checked(tmp_path / name, only=["pop"])
    assert (clip.fps, clip.frame_end, kinds(clip), clip.findings[0].frame_worst) == (rate, 2 * rate + 1, POP, rate + 1)


def test_the_motion_of_the_object_counts(scene, tmp_path):
    rig = character.rig(gait.walk(30, 1))
    scenes.key(rig, "location", np.outer(np.linspace(0, 2, 31), gait.X))
    bpy.ops.wm.usd_export(filepath=str(tmp_path / "a.usda"), export_animation=True)
    wanted = 100 * heads(rig, range(1, 32), ["Hips"])[:, 0]
    assert joints_cm(tmp_path / "a.usda")[0][:, 0] == pytest.approx(wanted, abs=0.01)


def test_a_fix_copies_the_file_and_says_so(scene, tmp_path):
    export(source := tmp_path / "a.usdc")
    target, (clip,) = fixed(source, "pop")
    assert (target.read_bytes(), kinds(clip), "Nothing was fixed" in clip.notes[-1]) == (source.read_bytes(), POP, True)


def test_a_prop_is_passed_over_in_a_folder_and_junk_is_not(scene, tmp_path):
    scenes.floor()
    bpy.ops.wm.usd_export(filepath=str(tmp_path / "floor.usda"))
    (tmp_path / "junk.usd").write_text("junk")
    write_bvh(tmp_path / "walk.bvh", gait.walk(30, 1))
    assert [(bool(each.error), len(each.clips)) for each in api.check(tmp_path)] == [(False, 0), (True, 0), (False, 1)]
