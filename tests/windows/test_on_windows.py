"""What only Windows shows. SECOND_DRIVE names a folder on another drive than the temporary one."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import bpy
import pytest

import scenes
from example import character, defects, gait
from motion_quality import api
from motion_quality.batch.run import Run
from motion_quality.core.config.selection import Selection
from motion_quality.core.repair.options import FixOptions
from walks import EXAMPLE, EXAMPLE_FINDINGS, ROOT, kinds, start, wait_until, write_bvh, write_library

SPIKED = defects.spiked(gait.walk(30, 2), "Head", 1, 15)
IN_BLENDER = """
import os, sys
from motion_quality.cli.main import main_in_blender
assert sys.stdout.isatty()
os._exit(10 + main_in_blender(sys.argv[1:]))
"""


@pytest.fixture
def other_drive(tmp_path):
    with tempfile.TemporaryDirectory(dir=os.environ["SECOND_DRIVE"]) as folder:
        assert Path(folder).drive != tmp_path.drive
        yield Path(folder)


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """A .cmd file as studios wrap Blender in. Ours leads to the wheel, with the script that Blender would run."""
    (folder := tmp_path / "R&D").mkdir()
    (folder / "blender.cmd").write_text(f'@if not "%~3"=="--python" exit 1\n@"{sys.executable}" -P %4\n')
    monkeypatch.setenv("MOTION_QUALITY_BLENDER", str(folder / "blender.cmd"))


@pytest.fixture
def stuck(scene, tmp_path):
    """A .blend whose script locks a file and never ends, and that file."""
    character.rig(SPIKED)
    text, held = bpy.data.texts.new("stuck.py"), tmp_path / "held"
    text.write(f"import time\nheld = open({str(held)!r}, 'w')\ntime.sleep(1000)")
    text.use_module = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "stuck.blend"), copy=True)
    return tmp_path / "stuck.blend", held


def is_free(path):
    try:
        path.unlink()
    except PermissionError:
        return False
    return True


def test_workers_check_and_fix_side_by_side(run, tmp_path):
    write_library(tmp_path / "in", 3)
    shutil.copy(EXAMPLE, tmp_path / "in")
    status, out, _ = run("fix", tmp_path / "in", "--output", tmp_path / "out", "--jobs", 2, "--only", "pop")
    assert (status, len(os.listdir(tmp_path / "out"))) == (0, 4), out


def test_importers_may_print_in_a_console(scene, tmp_path):
    character.skin(character.rig(SPIKED))
    bpy.ops.export_scene.gltf(filepath=str(take := tmp_path / "a.glb"))
    call = "compare", take, take, "--format", "json", "--output", tmp_path / "compared.json"
    # The process gets a console of its own, which has no window.
    status = subprocess.call(
        [sys.executable, "-c", IN_BLENDER, *call], cwd=ROOT, creationflags=subprocess.CREATE_NO_WINDOW
    )
    assert (status, json.loads((tmp_path / "compared.json").read_text())["error"]["max_cm"]) == (10, 0)


def test_a_gltf_is_fixed_onto_another_drive_with_its_texture_and_is_cached(scene, tmp_path, other_drive):
    character.skin(character.rig(SPIKED))
    scenes.textured_box(tmp_path / "wood.png")
    (source := tmp_path / "models" / "a.gltf").parent.mkdir()
    bpy.ops.export_scene.gltf(filepath=str(source), export_format="GLTF_SEPARATE", export_texture_dir="../maps")
    steps, settings = [], api.Settings(only=["pop"])
    for _ in range(2):
        running = Run(selection=Selection(), settings=settings, cache=tmp_path / "cache", progress=steps.append)
        (file,) = running.fix([source], FixOptions(), other_drive)
        assert [each.status for each in file.clips[0].repairs] == ["applied"]
    assert [step.share for step in steps] == [1, None]
    (image,) = json.loads((other_drive / "a.gltf").read_text())["images"]
    assert (image["uri"], (other_drive / "wood.png").read_bytes()) == (
        "wood.png",
        (tmp_path / "maps/wood.png").read_bytes(),
    )


def test_a_baseline_and_the_settings_hold_in_any_letter_case(run, tmp_path, monkeypatch):
    write_bvh(tmp_path / "Takes" / "Walk.bvh", SPIKED)
    write_bvh(tmp_path / "Takes" / "Drafts" / "Run.bvh", SPIKED)
    (tmp_path / "motion-quality.toml").write_text('baseline = "known.json"\nexclude = ["takes/drafts"]')
    monkeypatch.chdir(tmp_path)
    assert run("check", "TAKES", "--accept", "--timeout", 0)[0] == 0
    written = Path("known.json").read_text()
    assert list(json.loads(written)["files"]) == ["Takes/Walk.bvh"]
    assert run("check", "takes\\WALK.BVH")[0] == 0
    monkeypatch.chdir("TAKES")
    assert (run("check", "walk.bvh")[0], run("check", "walk.bvh", "--baseline", "")[0]) == (0, 1)
    run("check", "walk.bvh", "--accept")
    assert (tmp_path / "known.json").read_bytes() == written.encode()


def test_a_cmd_file_can_start_blender(launcher):
    assert kinds(api.check(EXAMPLE)[0].clips[0]) == EXAMPLE_FINDINGS


def test_the_time_limit_ends_a_worker_behind_its_launcher(launcher, stuck, run, monkeypatch):
    blend, held = stuck
    # The time is up once the script runs.
    monkeypatch.setattr("motion_quality.batch.worker.time", SimpleNamespace(monotonic=lambda: 1e4 * held.exists()))
    status, out, _ = run("check", blend, "--run-scripts")
    assert (status, "given up" in out, is_free(held)) == (2, True, True)


def test_a_killed_command_leaves_no_worker(stuck):
    blend, held = stuck
    with start("check", blend, "--run-scripts") as parent:
        wait_until(held.exists)
        assert not is_free(held)
        parent.kill()
    wait_until(lambda: is_free(held))
