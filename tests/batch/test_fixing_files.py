"""`fix` writes each format back with only the defects changed."""

import json
import shutil

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from motion_quality import api
from motion_quality.cli.main import main
from motion_quality.formats.bvh import reader as bvh
from motion_quality.formats.fbx import document as fbx
from motion_quality.formats.fbx import records as fbx_records
from motion_quality.formats.gltf.container import Container
from walks import EXAMPLE, defects_in, kinds, write_bvh

pytestmark = pytest.mark.usefixtures("warm_workers")

DAMAGED = defects.raised(
    defects.spiked(gait.walk(30, 5, {"L": defects.slide("L", 1, 0.06)}), "Head", 4, 15), 2.9, 3.1, -0.06
)
FIXES = ["remove_pop", "lift_to_ground", "lock_foot"]


def applied(file):
    assert file.error is None
    return [repair.fix for clip in file.clips for repair in clip.repairs if repair.status == "applied"]


def test_a_bvh_keeps_every_byte_that_no_fix_needs(tmp_path):
    source = write_bvh(tmp_path / "walk.bvh", defects.spiked(gait.walk(30, 3), "Head", 1, 15))
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    (file,) = api.fix(source, output=tmp_path / "fixed.bvh")
    before, after = (path.read_bytes().split(b" ") for path in (source, tmp_path / "fixed.bvh"))
    assert (applied(file), kinds(file.clips[0])) == (["remove_pop"], [])
    assert 1 <= sum(a != b for a, b in zip(before, after, strict=True)) <= 3


@pytest.mark.no_blender
@pytest.mark.parametrize("rate", [24, 120, 240])
def test_each_fix_brings_back_the_true_motion_at_any_rate(tmp_path, rate):
    sound = gait.walk(rate, 5.4)
    walks = {
        "drop_to_ground": defects.raised(sound, 3.2, 4.2, 0.09, blend=0.4),
        "fill_gap": defects.frozen(sound, 2, 2.15),
        "lift_to_ground": defects.raised(sound, 2.6, 2.8, -0.06),
        "lock_foot": gait.walk(rate, 5.4, {"R": defects.slide("R", 2, 0.06)}),
        "remove_pop": defects.spiked(sound, "Chest", 2.5, 15),
        "smooth_range": defects.shaken(sound, "Spine", 2, 3, 1.2),
    }
    for name, walk in {**walks, "sound": sound}.items():
        write_bvh(tmp_path / "in" / f"{name}.bvh", walk)
    files = api.fix(tmp_path / "in", output=tmp_path / "out")
    assert [(applied(file), kinds(file.clips[0])) for file in files] == [*(([name], []) for name in walks), ([], [])]

    def error(folder, name):
        poses = (
            bvh.parse((tmp_path / folder / f"{each}.bvh").read_bytes(), "").clip.positions for each in (name, "sound")
        )
        return np.linalg.norm(np.subtract(*poses))

    assert {name: error("out", name) / error("in", name) < 0.45 for name in walks} == dict.fromkeys(walks, True)


@pytest.mark.no_blender
def test_the_command(tmp_path, capsys):
    source, junk = write_bvh(tmp_path / "in" / "deep" / "walk.bvh", DAMAGED), tmp_path / "in" / "junk.bvh"
    original, out = source.read_bytes(), tmp_path / "out"

    def run(*arguments):
        return main(["fix", *map(str, arguments)]), *capsys.readouterr()

    assert run(source, "--dry-run")[0] == 0 and not out.exists()
    assert run(source)[0] == run(source, "--output", source)[0] == run(source, "--output", "a.fbx")[0] == 2
    status, text, _ = run(source, "--output", out, "--frames", "100-150", "--format", "json")
    assert (status, [each["fix"] for each in json.loads(text)["files"][0]["clips"][0]["repairs"]]) == (0, FIXES[:1])
    assert "1 fix applied" in run(source, "--output", out, "--only", "foot_slide")[1]
    junk.write_text("junk")
    assert run(tmp_path / "in", "--output", out)[0] == 2
    assert ((out / "junk.bvh").read_text(), kinds(api.check(out / "deep")[0].clips[0])) == ("junk", [])
    assert source.read_bytes() == original


def test_a_blend_is_saved_as_a_copy_that_can_be_reverted(extension, tmp_path):
    (file,) = api.fix(EXAMPLE, output=tmp_path / "fixed.blend")
    assert (len(applied(file)), [path.name for path in tmp_path.iterdir()]) == (6, ["fixed.blend"])
    bpy.ops.wm.open_mainfile(filepath=file.output)
    assert kinds(api.check_armature(bpy.context.object)) == []
    extension.revert()
    assert len(defects_in(api.check_armature(bpy.context.object))) == 6


def as_text(source, target):
    """The same FBX in ASCII."""

    def convert(record):
        for child in record.children:
            child.raw, child.values = (
                None,
                [each() if callable(each) else each for each in child.values if each is not None],
            )
            child.values = [int(each) if isinstance(each, bool) else each for each in child.values]
            child.values = ["::".join(e.split("\0\1")[::-1]) if isinstance(e, str) else e for e in child.values]
            child.raw = None if child.values else b""
            convert(child)

    root = fbx_records.parse(source.read_bytes()).root
    convert(root)
    target.write_bytes(fbx_records.Document(root, footer=b"; FBX 7.4.0 project file\n").to_bytes())


def test_exports_keep_their_skeleton_rate_clips_and_skin(scene, tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    other = character.rig(gait.walk(30, 1.2), "Other")
    sound = other.animation_data.action
    sound.name = "Sound"
    bpy.data.objects.remove(other)
    character.skin(rig := character.rig(DAMAGED), rings=6)
    lane = rig.animation_data.nla_tracks.new()
    lane.strips.new("Sound", 1, sound)
    lane.mute = True
    bpy.ops.export_scene.fbx(
        filepath=str(source / "a.fbx"), bake_anim_simplify_factor=0, primary_bone_axis="X", secondary_bone_axis="Y"
    )
    bpy.ops.export_scene.gltf(filepath=str(source / "b.glb"))
    bpy.ops.export_scene.gltf(filepath=str(source / "c.gltf"), export_format="GLTF_SEPARATE")
    bpy.ops.export_scene.gltf(filepath=str(source / "d.glb"), export_force_sampling=False)
    shutil.copy(source / "b.glb", source / "e.vrm")
    if "fbx_import" in dir(bpy.ops.wm):
        as_text(source / "a.fbx", source / "f.fbx")

    fixed = api.fix(source, output=out)
    assert [applied(file) for file in fixed] == [FIXES] * len(fixed)
    for before, after in zip(api.check(source, settings=api.Settings(only=["pop"])), api.check(out), strict=True):
        facts = [[(c.action, c.fps, c.frame_start, c.frame_end, c.body.feet) for c in f.clips] for f in (before, after)]
        assert (facts[1], len(facts[0])) == (facts[0], 2)
        assert [kinds(clip) for clip in after.clips] == [[], []]

    old, new = (Container(folder / "b.glb") for folder in (source, out))
    assert all(old.json[part] == new.json[part] for part in ("nodes", "skins", "meshes"))
    assert (out / "c.bin").read_bytes() == (source / "c.bin").read_bytes()
    old, new = (fbx.File(folder / "a.fbx").objects.by_id for folder in (source, out))
    is_kept = ([c.raw for c in record.children] == [c.raw for c in new[uid].children] for uid, record in old.items())
    assert {record.name for record, kept in zip(old.values(), is_kept, strict=True) if not kept} == {"AnimationCurve"}
    data = (source / "a.fbx").read_bytes()
    assert fbx_records.parse(data).to_bytes() == data
