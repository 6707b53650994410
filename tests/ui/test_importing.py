"""File > Import > Motion Data."""

import bpy
import numpy as np
import pytest

import research_files as made
from example import gait
from motion_quality import api
from motion_quality.core.math import quaternion
from motion_quality.ui.operators import library
from walks import write_bvh

POSES, TRANS = made.smpl_walk(20, 3, slide=0.1)
JOINTS = made.joints_of(POSES, TRANS)


def heads_at(frame, names=made.NAMES):
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    rig = bpy.context.object
    return np.array([rig.matrix_world @ rig.pose.bones[name].head for name in names])


def write(folder, layout):
    if layout == "joints":
        np.save(path := folder / "walk.npy", JOINTS)
        return path
    poses, upright = POSES.copy(), quaternion.from_rotation_vector(np.array([np.pi / 2, 0, 0]))
    poses[:, 0] = quaternion.to_rotation_vector(
        quaternion.multiply(upright, quaternion.from_rotation_vector(poses[:, 0]))
    )
    trans = (TRANS + made.PELVIS) @ made.TO_Y_UP - made.PELVIS
    np.savez(path := folder / "walk.npz", poses=made.padded(poses, 24), trans=trans, mocap_framerate=20)
    return path


@pytest.mark.parametrize("layout", ["amass", "joints"])
def test_an_import_stands_upright_and_is_judged_and_fixed_as_its_file_is(extension, tmp_path, layout):
    path = write(tmp_path, layout)
    assert extension.import_motion(filepath=str(path)) == {"FINISHED"}
    scene, rig = bpy.context.scene, bpy.context.object
    assert (scene.render.fps, scene.frame_end) == (20, len(JOINTS))
    assert np.allclose(heads_at(31), JOINTS[30] @ made.TO_Y_UP, atol=1e-4)
    assert 0 < rig.data.bones["left_foot"].head_local.z < 0.06 and rig.data.bones["head"].head_local.z > 1.4

    def summary(clip):
        warnings = [(each.check, each.bone, each.frame_worst) for each in clip.findings if each.severity != "info"]
        return clip.profile, clip.checks["twist"].status, warnings

    assert summary(api.check_armature(rig)) == summary(api.check(path)[0].clips[0])
    api.fix_armature(rig)
    assert made.slide_cm(np.array([heads_at(at + 1) for at in range(len(JOINTS))]) @ made.TO_Y_UP.T, 20) < 1


def test_a_scene_with_animation_keeps_its_rate_and_the_bvh_its_speed(extension, tmp_path):
    extension.import_motion(filepath=str(write(tmp_path, "joints")), rate=24)
    walk = gait.walk(60, 1)
    extension.import_motion(directory=str(tmp_path), files=[{"name": write_bvh(tmp_path / "take.bvh", walk).name}])
    assert bpy.context.scene.render.fps == 24 and bpy.context.object.name == "take"
    assert np.allclose(heads_at(13, ["Hips"]), walk.root[30], atol=1e-4)
    with pytest.raises(RuntimeError, match=r"none\.npz: The file cannot be read"):
        extension.import_motion(filepath=str(tmp_path / "none.npz"))
    assert len(bpy.data.objects) == 2


def test_the_library_jumps_to_the_sample_of_a_finding_at_the_reports_rate(extension, tmp_path):
    sound = made.joints_of(*made.smpl_walk(20, 3))
    np.save(tmp_path / "batch.npy", np.stack([sound, JOINTS]))
    files = api.check(tmp_path / "batch.npy", settings=api.Settings(rate=25, only=["foot_slide"]))
    (tmp_path / "report.json").write_text(api.to_json(files))
    extension.open_report(filepath=str(tmp_path / "report.json"))
    extension.go_to_entry(index=0)
    scene, (slide,) = bpy.context.scene, files[0].clips[1].findings
    assert (scene.render.fps, bpy.context.object.animation_data.action.name) == (25, "1")
    assert slide.frame_start <= scene.frame_current <= slide.frame_end


def test_the_library_tells_apart_the_clips_of_a_file_and_files_of_one_name(extension, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("alone.npy", "a/take.npy", "b/take.npy", "batch.npy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(name, np.stack([JOINTS, JOINTS]) if name == "batch.npy" else JOINTS)
    files = api.check(".", settings=api.Settings(rate=20, only=["foot_slide"]), jobs=1)
    (tmp_path / "report.json").write_text(api.to_json(files))
    extension.open_report(filepath=str(tmp_path / "report.json"))
    shown = library._shown[0]
    titles = {library.title_of(shown, entry) for entry in shown.entries}
    assert titles == {"alone", "a/take.npy", "b/take.npy", "batch: 0", "batch: 1"}
