"""The commands, their JSON and their exit statuses."""

import json
import shutil
import subprocess
import sys

import bpy
import pytest

from example import character, defects, gait
from motion_quality import __version__, api
from motion_quality.core.checks import CHECKS
from walks import EXAMPLE, EXAMPLE_FINDINGS, FIRST, ROOT, defects_in, kinds, kinds_in_json, write_bvh

SOUND = gait.walk(30, 3)
SPIKED = defects.spiked(SOUND, "Head", 1, 10)


def test_the_example_gives_pure_json_from_any_folder(tmp_path):
    command = [sys.executable, "-m", "motion_quality", "check", str(EXAMPLE), "--format", "json"]
    variables = {"PYTHONPATH": str(ROOT), "PYTHONPYCACHEPREFIX": sys.pycache_prefix or ""}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=variables)
    assert (done.returncode, done.stderr) == (1, "")
    (clip,) = json.loads(done.stdout)["files"][0]["clips"]
    assert kinds_in_json(clip) == EXAMPLE_FINDINGS


def test_json_has_the_promised_shape(run, tmp_path):
    path = write_bvh(tmp_path / "walk.bvh", SPIKED)
    document = json.loads(run("check", path, "--format", "json")[1])
    assert (document["schema"], document["tool"]) == (1, {"name": "motion-quality", "version": __version__})
    (file,) = document["files"]
    (clip,) = file["clips"]
    assert (file["path"], file["error"]) == (str(path), None)
    head = {"armature": "walk", "action": "walk", "fps": 30.0, "sample_rate": 30.0, "frame_start": 1, "frame_end": 91}
    assert clip.items() >= head.items()
    assert (clip["checks"]["pop"], clip["checks"]["jitter"]) == ({"status": "found"}, {"status": "passed"})
    assert clip["contacts"][0].keys() >= {"bone", "frame_start", "frame_end"}
    (finding,) = clip["findings"][FIRST:]
    expected = {"check": "pop", "severity": "warning", "bone": "Head", "control": "Head", "unit": "cm"}
    assert finding.items() >= (expected | {"frame_start": 31, "frame_end": 31, "frame_worst": 31}).items()
    assert finding["value"] > finding["limit"] > 0
    assert finding.keys() >= {"message", "fixes"}


@pytest.mark.parametrize(
    ("walk", "options", "status"),
    [
        (SOUND, [], 0),
        (SPIKED, [], 1),
        (SPIKED, ["--fail-on", "error"], 0),
        (SPIKED, ["--skip", "pop,freeze"], 0),
        (SPIKED, ["--only", "jitter"], 0),
        (SPIKED, ["--limit", "pop=20"], 0),
        (SOUND, ["--floor", "10"], 1),
        (SOUND, ["--only", "slide"], 2),
        (SOUND, ["--only", "pop", "--skip", "pop"], 2),
        (SOUND, ["--action", "run"], 2),
    ],
)
def test_exit_status(run, tmp_path, walk, options, status):
    assert run("check", write_bvh(tmp_path / "walk.bvh", walk), *options)[0] == status


@pytest.mark.usefixtures("warm_workers")
def test_unreadable_files_get_a_sentence_and_the_others_still_run(run, tmp_path):
    for name in ("a.bvh", "b.fbx", "c.glb", "d.blend", "notes.txt"):
        (tmp_path / name).write_text("junk")
    shutil.copy(EXAMPLE, tmp_path / "e.blend")
    write_bvh(tmp_path / "deeper" / "F.BVH", SOUND)
    status, out, _ = run("check", tmp_path, tmp_path / "gone.bvh", "--format", "json")
    errors = {file["path"].rpartition("/")[2]: file["error"] for file in json.loads(out)["files"]}
    assert status == 2
    assert list(errors) == ["a.bvh", "b.fbx", "c.glb", "d.blend", "F.BVH", "e.blend", "gone.bvh"]
    assert (errors.pop("e.blend"), errors.pop("F.BVH")) == (None, None)
    assert all(error and "\n" not in error and "crashed" not in error for error in errors.values()), errors


def test_the_totals_count_an_unread_file(run, tmp_path):
    assert run("check", tmp_path / "gone.bvh")[1].endswith("in 0 clips; 1 file not inspected\n")


def test_text_names_what_was_skipped_and_keeps_names_from_steering_the_terminal(run, tmp_path):
    out = run("check", write_bvh(tmp_path / "a\x1b[2Jb.bvh", gait.walk(30, 0.2)))[1]
    assert "skipped jitter: It needs 15 samples" in out
    assert "\x1b" not in out


def test_output_goes_to_a_file_but_never_over_an_animation(run, tmp_path):
    path = write_bvh(tmp_path / "walk.bvh", SPIKED)
    assert run("check", path, "--output", tmp_path / "out" / "report.txt")[:2] == (1, "")
    assert "Spikes by" in (tmp_path / "out" / "report.txt").read_text()
    assert run("check", path, "--output", path)[0] == 2
    assert path.read_text().startswith("HIERARCHY")


@pytest.mark.parametrize("check", CHECKS)
def test_explain(run, check):
    assert check in run("explain")[1]
    assert f"Limit: {CHECKS[check].limit or 'None'}".removesuffix(".0") in run("explain", check)[1]


@pytest.mark.parametrize("rate", [25, 120])
@pytest.mark.usefixtures("warm_workers")
def test_exports_are_read_at_their_true_rate(scene, tmp_path, rate):
    character.skin(character.rig(defects.spiked(gait.walk(rate, 2), "Forearm.L", 1, 15)), rings=6)
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"), bake_anim_simplify_factor=0)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "b.glb"))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "c.gltf"), export_format="GLTF_SEPARATE")
    shutil.copy(tmp_path / "b.glb", tmp_path / "d.vrm")
    files = api.check(tmp_path)
    assert [file.error for file in files] == [None] * 4
    for (clip,) in (file.clips for file in files):
        assert (clip.fps, clip.sample_rate, kinds(clip)) == (rate, rate, [("pop", "Forearm.L")])
        assert defects_in(clip)[0].frame_worst - clip.frame_start == rate
    assert "Mannequin" in bpy.data.objects  # the caller's scene is still open


@pytest.mark.usefixtures("warm_workers")
def test_choosing_clips_in_a_blend(scene, tmp_path):
    character.rig(SOUND, "Hero").animation_data.action.name = "Sound"
    character.rig(SPIKED, "Villain").animation_data.action.name = "Spiked"
    path = tmp_path / "two.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path))

    def clips(**selection):
        return [(clip.armature, clip.action, len(defects_in(clip))) for clip in api.check(path, **selection)[0].clips]

    assert clips() == [("Hero", "Sound", 0), ("Villain", "Spiked", 1)]
    assert clips(armature="Hero", all_actions=True) == [("Hero", "Sound", 0), ("Hero", "Spiked", 1)]
    assert "did you mean 'Hero'" in api.check(path, armature="hero")[0].error


@pytest.mark.usefixtures("warm_workers")
def test_a_file_without_animation_is_an_error(scene, tmp_path):
    character.rig(SOUND).animation_data_clear()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "still.blend"))
    assert "no animated armature" in api.check(tmp_path)[0].error


def test_a_blender_that_does_not_start_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("MOTION_QUALITY_BLENDER", str(tmp_path / "missing"))
    assert "Blender did not start" in api.check(EXAMPLE)[0].error
