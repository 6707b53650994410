"""The extension as a pipeline installs and calls it."""

import json
import os
import shutil
import sys
import tomllib

import pytest
from distributed import LocalCluster

from example import gait
from walks import EXAMPLE, EXAMPLE_FINDINGS, ROOT, kinds_in_json, write_bvh, write_library

pytestmark = pytest.mark.program


def found(done):
    (file,) = json.loads(done.stdout)["files"]
    return kinds_in_json(file["clips"][0])


def test_blender_validates_the_zip(blender, archive):
    done = blender("-c", "extension", "validate", archive)
    assert (done.returncode, "Success" in done.stdout) == (0, True), done.stdout + done.stderr


def test_check_a_file(blender):
    done = blender("-b", "-c", "motion_quality", "check", EXAMPLE, "--format", "json")
    assert (done.returncode, found(done)) == (1, EXAMPLE_FINDINGS)


def test_check_the_open_scene(blender):
    done = blender("-b", EXAMPLE, "-c", "motion_quality", "check", "--format", "json", "--only", "pop")
    assert (done.returncode, found(done)) == (1, [("pop", "Head")])


def test_fix_the_open_scene(blender, tmp_path):
    done = blender("-b", EXAMPLE, "-c", "motion_quality", "fix", "--output", tmp_path, "--format", "json")
    assert (done.returncode, found(done)) == (0, [])
    assert found(blender("-b", "-c", "motion_quality", "check", tmp_path / EXAMPLE.name, "--format", "json")) == []


def test_workers_run_under_blender_too(blender, tmp_path):
    write_library(tmp_path)
    done = blender("-b", "-c", "motion_quality", "audit", tmp_path, EXAMPLE, "--jobs", 2, "--output", tmp_path / "out")
    assert (done.returncode, "in 5 clips" in done.stdout) == (1, True), done.stdout + done.stderr
    assert "function player" in (tmp_path / "out" / "index.html").read_text()


def test_a_run_on_a_cluster_goes_to_the_pip_package(blender, tmp_path):
    take, command = write_bvh(tmp_path / "walk.bvh", gait.walk(30, 2)), tmp_path / "motion-quality"
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None) as own:
        call = "-b", "-c", "motion_quality", "check", take, "--format", "json", "--scheduler", own.scheduler_address
        done = blender(*call, MOTION_QUALITY_COMMAND=str(command))
        assert (done.returncode, 'pip install ".[cluster]"' in done.stderr) == (2, True), done.stderr
        command.write_text(f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec "{sys.executable}" -m motion_quality "$@"')
        command.chmod(0o755)
        done = blender(*call, PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        assert (done.returncode, found(done), own.scheduler.n_tasks) == (0, [], 1), done.stderr


def test_exit_statuses(blender, tmp_path):
    sound = write_bvh(tmp_path / "sound.bvh", gait.walk())
    (tmp_path / "junk.fbx").write_text("junk")
    calls = [("check", sound), ("explain", "pop"), ("check", tmp_path), ("check", "--no-such-flag")]
    assert [blender("-b", "-c", "motion_quality", *call).returncode for call in calls] == [0, 0, 2, 2]


def test_the_bundled_wheel_serves_the_panel_and_outlasts_the_workers(blender, tmp_path):
    shot = shutil.copy(EXAMPLE, tmp_path)
    assert blender("-b", "-c", "motion_quality", "check", shot, "--only", "pop").returncode == 1
    # Workers start with the factory's settings, in which no extension is enabled.
    where = blender("-b", "--factory-startup", "--python-expr", "import tomlkit; print(tomlkit.__file__)")
    assert "/extensions/" in where.stdout, where.stdout + where.stderr
    save = "import bpy; bpy.context.scene.motion_quality.limit_pop = 50; bpy.ops.motion_quality.save_settings()"
    assert blender("-b", shot, "--python-exit-code", 3, "--python-expr", save).returncode == 0
    assert tomllib.loads((tmp_path / "motion-quality.toml").read_text())["limits"] == {"pop": 50}


def test_export_the_open_scene_and_a_file(blender, tmp_path):
    options = "--only", "freeze", "--format", "json", "--output"
    calls = (
        ("-b", EXAMPLE, "-c", "motion_quality", "export", *options, tmp_path / "a.glb"),
        ("-b", "-c", "motion_quality", "export", EXAMPLE, *options, tmp_path / "a.fbx"),
    )
    for call in calls:
        (file,) = json.loads((done := blender(*call)).stdout)["files"]
        assert (done.returncode, file["error"], call[-1].exists()) == (1, None, True)  # the example freezes
        assert file["clips"][0]["conversion"]["error_cm"] < 0.02
