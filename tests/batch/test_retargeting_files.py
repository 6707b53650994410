"""The command `retarget`, and Import Motion Data on a character."""

import json

import bpy
import numpy as np
import pytest

import research_files
import retargets
from example import gait
from motion_quality import api
from walks import write_bvh

QUICK = api.Settings(only=["foot_slide"])


def saved_character(path):
    retargets.character(retargets.bones(0.7, 0.8))
    bpy.context.scene.render.fps = 24
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def test_a_folder_goes_onto_one_character_at_its_true_speed(scene, warm_workers, run, capsys, tmp_path):
    write_bvh(tmp_path / "takes/slow.bvh", gait.walk(30, 2))
    write_bvh(tmp_path / "takes/dense.bvh", gait.walk(120, 1))
    (tmp_path / "takes/broken.bvh").write_text("HIERARCHY")
    hero, output = saved_character(tmp_path / "hero.blend"), tmp_path / "out.blend"
    capsys.readouterr()  # Blender's word that it has saved
    status, out, _ = run("retarget", tmp_path / "takes", hero, "--output", output, "--format", "json", "--only", "pop")
    assert status == 2 and [bool(file["error"]) for file in json.loads(out)["files"]] == [True, False, False]
    bpy.ops.wm.open_mainfile(filepath=str(output))
    seconds = {action.name: np.ptp(action.frame_range) / 24 for action in bpy.data.actions}
    assert seconds == pytest.approx({"dense": 1, "slow": 2}, abs=0.04)
    assert bpy.data.objects["Hero"].animation_data.action.name == "slow"


@pytest.mark.parametrize("suffix", [".fbx", ".gltf"])
def test_an_export_plays_the_take(scene, warm_workers, tmp_path, suffix):
    take, output = write_bvh(tmp_path / "walk.bvh", gait.walk(24, 2)), tmp_path / f"out{suffix}"
    api.retarget(take, saved_character(tmp_path / "hero.blend"), output=output, settings=QUICK)
    (clip,) = api.check(output, settings=QUICK)[0].clips
    assert (clip.frame_end - clip.frame_start) / clip.fps == pytest.approx(2, abs=0.05)
    assert len(clip.contacts) >= 4 and not clip.findings


def test_the_character_is_never_overwritten(scene, tmp_path):
    take, hero = write_bvh(tmp_path / "walk.bvh", gait.walk(30, 1)), saved_character(tmp_path / "hero.blend")
    before = hero.read_bytes()
    for output in (hero, tmp_path / "out.bvh"):
        with pytest.raises(api.InputError):
            api.retarget(take, hero, output=output)
    assert hero.read_bytes() == before


def test_joint_positions_are_imported_onto_the_active_character(extension, tmp_path):
    joints = research_files.joints_of(*research_files.smpl_walk(20, 2))
    np.save(tmp_path / "walk.npy", joints)
    hero = retargets.character()
    bpy.ops.motion_quality.import_motion(filepath=str(tmp_path / "walk.npy"), show_on="CHARACTER")
    assert list(bpy.data.objects) == [hero]
    hips, ball = retargets.played(
        hero, ["pelvis", "ball.L"], np.linspace(*hero.animation_data.action.frame_range, 40)
    ).swapaxes(0, 1)
    assert np.linalg.norm(hips[-1] - hips[0]) == pytest.approx(
        100 * np.linalg.norm(joints[-1, 0] - joints[0, 0]), rel=0.1
    )
    assert abs(ball[:, 2].min() - 2) < 2


def test_the_plain_figure_has_the_takes_own_motion_and_a_sound_skin(extension, tmp_path):
    path, paths = str(write_bvh(tmp_path / "walk.bvh", gait.walk(30, 2))), []
    for show_on in ("SKELETON", "FIGURE"):
        bpy.ops.motion_quality.import_motion(filepath=path, show_on=show_on)
        paths.append(retargets.played(bpy.context.object, gait.NAMES, range(1, 60, 9)))
    assert np.abs(paths[0] - paths[1]).max() < 0.01
    (skin,) = bpy.context.object.children
    assert all(
        sum(group.weight for group in point.groups) == pytest.approx(1, abs=1e-4) for point in skin.data.vertices
    )
    heights = [point.co.z for point in skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices]
    assert abs(min(heights)) < 0.015 and 1.6 < max(heights) < 1.9
    checks = api.Settings(only=["foot_slide", "ground_penetration", "floating", "self_penetration"])
    assert not api.check_armature(bpy.context.object, settings=checks).findings
