"""What `fix` may replace, what goes along with a file, and what a search must not miss."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import bpy
import pytest

import scenes
from blank import empty_scene
from example import character, defects, gait
from keyed import curve
from motion_quality import api
from motion_quality.batch import blends, jobs
from motion_quality.core.config.selection import Selection
from motion_quality.core.repair.options import FixOptions
from motion_quality.formats import registry
from walks import kinds, write_bvh

pytestmark = pytest.mark.usefixtures("warm_workers")

SOUND = gait.walk(30, 2)
SPIKED = defects.spiked(SOUND, "Head", 1, 15)
POP = [("pop", "Head")]


def fixed_here(source, target, **more):
    """One job in this process, which saves starting a second Blender."""
    options = FixOptions(output=str(target))
    return jobs.Job(str(source), Selection(), api.Settings(only=["pop"]), options, **more).run().report


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), relative_remap=False)
    return path


@pytest.mark.parametrize("failure", ["action", "timeout", "damage", "crashed check"])
def test_a_failed_rerun_keeps_the_earlier_output(run, tmp_path, monkeypatch, failure):
    source, target = write_bvh(tmp_path / "take.bvh", SPIKED), tmp_path / "out" / "take.bvh"
    assert run("fix", source, "--output", target)[0] == 0
    earlier = contents(target.parent)
    assert earlier[target] != source.read_bytes()
    if failure == "damage":
        source.write_text("junk")
    if failure == "crashed check":
        monkeypatch.setattr("motion_quality.core.analysis.run.Analysis._detect", lambda *_: 1 / 0)
    more = {"action": ["--action", "typo"], "timeout": ["--timeout", "0.0001"]}.get(failure, [])
    status, out, _ = run("fix", source, "--output", target, "--format", "json", *more)
    assert (status, contents(target.parent), "output" in json.loads(out)["files"][0]) == (2, earlier, False)


def test_a_first_run_that_fails_still_writes_the_input(run, tmp_path):
    source = write_bvh(tmp_path / "take.bvh", SPIKED)
    assert run("fix", source, "--output", tmp_path / "out.bvh", "--timeout", "0.0001")[0] == 2
    assert (tmp_path / "out.bvh").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("kind", ["original", "excluded", "edited output", "behind a link"])
def test_an_original_in_a_searched_folder_is_never_replaced(run, tmp_path, kind):
    takes = write_bvh(tmp_path / "takes" / "x.bvh", SPIKED).parent
    target = takes / "b"
    if kind == "edited output":
        run("fix", takes, "--output", target)
    if kind == "excluded":
        (takes / "motion-quality.toml").write_text('exclude = ["b/*"]')
    if kind == "behind a link":
        (takes / "b").symlink_to(target := tmp_path / "share")
    write_bvh(target / "x.bvh", gait.walk(30, 1))
    before = contents(tmp_path)
    status, _, err = run("fix", takes, "--output", target)
    assert (status, "would replace the input" in err, contents(tmp_path)) == (2, True, before)


def test_a_report_replaces_no_file_that_its_run_reads(run, tmp_path):
    take, known, config = write_bvh(tmp_path / "a.bvh", SPIKED), tmp_path / "known.json", tmp_path / "my.toml"
    config.write_text('baseline = "known.json"')
    run("audit", take, "--config", config, "--accept", "--output", audit := tmp_path / "audit")
    (tmp_path / "alias.json").symlink_to(known)
    before = contents(tmp_path)
    for call in (
        ("check", take, "--config", config, "--output", tmp_path / "alias.json"),
        ("check", take, "--config", config, "--output", config),
        ("check", take, "--baseline", tmp_path / "new.json", "--accept", "--output", tmp_path / "new.json"),
        ("compare", take, take, "--config", config, "--output", config),
        ("merge", audit, "--output", audit / "report.json"),
        ("merge", audit, "--format", "audit", "--output", audit),
    ):
        status, _, err = run(*call)
        assert (status, "would replace the input" in err, contents(tmp_path)) == (2, True, before), call


def test_earlier_outputs_among_the_inputs_are_replaced_and_the_originals_beside_them_are_fixed(tmp_path):
    source, beside = write_bvh(tmp_path / "x.bvh", SPIKED), write_bvh(tmp_path / "b" / "y.bvh", SPIKED)
    for walk in (SPIKED, SOUND):
        write_bvh(source, walk)
        assert [Path(each.path) for each in api.fix(tmp_path, output=tmp_path / "b")] == [beside, source]
    assert (tmp_path / "b" / "x.bvh").read_bytes() == source.read_bytes()


def test_links_are_followed_once_and_broken_ones_are_named(run, tmp_path):
    takes, share = (write_bvh(tmp_path / name, SOUND).parent for name in ("takes/z/a.bvh", "share/b.bvh"))
    links = {"more": share, "same": share, "alias": takes, "up": takes.parent, "self.bvh": "self.bvh", "loop": "loop"}
    for name, target in (links | {"unmounted": tmp_path / "gone", "notes.txt": "gone.txt"}).items():
        (takes.parent / name).symlink_to(target)
    status, out, _ = run("fix", takes.parent, "--output", tmp_path / "out", "--format", "json", "--jobs", 1)
    read = {os.path.relpath(file["path"], takes.parent): not file["error"] for file in json.loads(out)["files"]}
    assert (status, read) == (2, {"more/b.bvh": True, "self.bvh": False, "unmounted": False, "z/a.bvh": True})
    assert sorted(contents(tmp_path / "out")) == [tmp_path / "out" / name for name in ("more/b.bvh", "z/a.bvh")]


def test_a_crash_of_the_command_exits_with_two(run, tmp_path, monkeypatch):
    monkeypatch.setattr("motion_quality.formats.reports.report_text.chunks", lambda *_: 1 / 0)
    status, _, err = run("check", write_bvh(tmp_path / "a.bvh", SOUND))
    assert (status, "crashed (ZeroDivisionError" in err, "Traceback" in err) == (2, True, False)


@pytest.mark.parametrize("stem", ["a" * 245, "é" * 124, "a" * 249])
def test_the_longest_names_can_be_written(scene, run, tmp_path, stem):
    character.rig(SPIKED)
    shutil.move(save(tmp_path / "a.blend"), tmp_path / f"{stem}.blend")
    write_bvh(tmp_path / f"{stem}.bvh", SPIKED)
    for name in (f"{stem}.bvh", f"{stem}.blend"):
        assert fixed_here(tmp_path / name, tmp_path / "out" / name).error is None
    assert sorted(os.listdir(tmp_path / "out")) == [f"{stem}.blend", f"{stem}.bvh"]
    assert run("audit", tmp_path / f"{stem}.bvh", "--output", tmp_path / "audit", "--trim")[0] == 1


def test_each_rig_is_checked_and_fixed_once_in_its_own_scene(scene, tmp_path):
    shared, other = character.rig(SOUND, "Shared"), character.rig(SPIKED, "Other")
    second = bpy.data.scenes.new("Shot 2")
    second.render.fps = 25
    other.users_collection[0].objects.unlink(other)
    for rig in (shared, other):
        second.collection.objects.link(rig)
    source = save(tmp_path / "shots.blend")
    clips = jobs.Job(str(source), Selection(), api.Settings(only=["pop"])).run().report.clips
    assert [(clip.armature, clip.fps, kinds(clip)) for clip in clips] == [("Other", 25, POP), ("Shared", 30, [])]
    assert [len(clip.repairs) for clip in fixed_here(source, tmp_path / "out.blend").clips] == [1, 0]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert POP[0] not in kinds(api.check_armature(bpy.data.objects["Other"]))


@pytest.mark.parametrize("is_animated", [True, False])
def test_a_blend_keeps_its_workspaces_and_finds_its_textures(scene, tmp_path, is_animated):
    if is_animated:
        character.rig(SPIKED)
    scenes.textured_box(texture := tmp_path / "in" / "maps" / "wood.png").filepath = "//maps/wood.png"
    bpy.data.workspaces[0].name = "Mine"
    source, target = save(tmp_path / "in" / "a.blend"), tmp_path / "out" / "deep" / "a.blend"
    empty_scene()
    assert fixed_here(source, target).output == str(target)
    with bpy.data.libraries.load(str(target)) as (saved, _):
        assert "Mine" in saved.workspaces
    bpy.ops.wm.open_mainfile(filepath=str(target))
    assert texture in [Path(bpy.path.abspath(each.filepath)).resolve() for each in bpy.data.images]


def named_by(path):
    """The content of each file that a glTF names, all of which must lie in the output."""
    document = json.loads(path.read_text())
    files = [
        (path.parent / unquote(each["uri"])).resolve()
        for each in document["buffers"] + document["images"]
        if ":" not in each["uri"]
    ]
    assert all("out" in each.parts for each in files) == ("out" in path.parts)
    return [each.read_bytes() for each in files]


@pytest.mark.parametrize("is_animated", [True, False])
def test_a_gltf_takes_its_buffer_and_textures_along_on_every_run(scene, tmp_path, is_animated):
    if is_animated:
        character.skin(character.rig(SPIKED))
    scenes.textured_box(tmp_path / "wood.png")
    source, target = tmp_path / "in" / "models" / "a b.gltf", tmp_path / "out" / "models" / "a b.gltf"
    source.parent.mkdir(parents=True)
    bpy.ops.export_scene.gltf(filepath=str(source), export_format="GLTF_SEPARATE", export_texture_dir="../maps")

    def rerun():
        api.fix(tmp_path / "in", output=tmp_path / "out", cache=tmp_path / "cache", settings=api.Settings(only=["pop"]))
        assert named_by(target) == named_by(source)

    rerun()
    (tmp_path / "out" / "maps" / "wood.png").unlink()
    rerun()
    with (tmp_path / "in" / "maps" / "wood.png").open("ab") as texture:
        texture.write(b"painted")
    rerun()


def test_an_fbx_takes_its_textures_along_and_replaces_no_other_file(scene, tmp_path):
    scenes.textured_box(texture := tmp_path / "in" / "maps" / "wood.png")
    bpy.ops.export_scene.fbx(filepath=str(source := tmp_path / "in" / "a.fbx"), path_mode="RELATIVE")
    (tmp_path / "out" / "maps").mkdir(parents=True)
    (other := tmp_path / "out" / "maps" / "wood.png").write_text("another")
    fixed_here(source, target := tmp_path / "out" / "a.fbx")
    (copy,) = set(registry.FBX.curves(target).companions())
    assert (copy.parent, copy.read_bytes(), other.read_text()) == (other.parent, texture.read_bytes(), "another")


def test_a_bvh_that_reads_back_wrong_is_not_delivered(tmp_path, monkeypatch):
    source, target = write_bvh(tmp_path / "a.bvh", SPIKED), write_bvh(tmp_path / "out" / "a.bvh", SOUND)
    earlier = contents(target.parent)
    monkeypatch.setitem(registry.FORMATS, ".bvh", replace(registry.BVH, write=lambda bvh, _: bvh.text.encode()))
    assert "'Head' would not have its fixed pose at frame 31" in fixed_here(source, target).error
    assert contents(target.parent) == earlier


@pytest.mark.parametrize(("bone", "said"), [("Head", "not have its fixed pose"), ("Hand.L", "no fix names")])
def test_a_blend_that_reads_back_wrong_is_not_delivered(scene, tmp_path, monkeypatch, bone, said):
    def careless(*arguments):
        curve(bpy.data.objects["Mannequin"], bone).keyframe_points[5].co.y += 0.1
        save_copy(*arguments)

    character.rig(SPIKED)
    source, save_copy = save(tmp_path / "a.blend"), blends.save_copy
    target = Path(shutil.copy(source, tmp_path / "b.blend"))
    monkeypatch.setattr(blends, "save_copy", careless)
    assert said in fixed_here(source, target).error
    assert (target.read_bytes(), len(os.listdir(tmp_path))) == (source.read_bytes(), 2)
