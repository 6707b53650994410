"""`clean` writes every format that `fix` does. The results are read by Blender's own importers."""

import json

import bpy
import pytest

from blank import empty_scene
from example import character, gait
from keyed import heads
from motion_quality import api
from spoiled import TOES, drifting, from_video, slides
from walks import write_bvh

pytestmark = pytest.mark.usefixtures("warm_workers")

SPOILED = drifting(from_video(gait.walk(30, 4)), height=0)


def slides_in(path):
    empty_scene()
    bpy.context.scene.render.fps = 30
    {
        ".bvh": lambda name: bpy.ops.import_anim.bvh(filepath=name, global_scale=0.01),
        ".fbx": lambda name: bpy.ops.import_scene.fbx(filepath=name, anim_offset=0),
        ".glb": lambda name: bpy.ops.import_scene.gltf(filepath=name),
        ".blend": lambda name: bpy.ops.wm.open_mainfile(filepath=name),
    }[path.suffix](str(path))
    rig = next(each for each in bpy.data.objects if each.pose)
    first = round(rig.animation_data.action.frame_range[0])
    return slides(heads(rig, range(first, first + len(SPOILED.root)), TOES), 30)


def test_every_format(scene, tmp_path):
    source = write_bvh(tmp_path / "in" / "a.bvh", SPOILED).parent
    character.skin(character.rig(SPOILED), rings=6)
    bpy.ops.export_scene.fbx(filepath=str(source / "b.fbx"), bake_anim_simplify_factor=0)
    bpy.ops.export_scene.gltf(filepath=str(source / "c.glb"))
    bpy.ops.wm.save_as_mainfile(filepath=str(source / "d.blend"))
    files = api.clean(source, output=tmp_path / "out")
    assert [(file.error, [each.status for each in file.clips[0].repairs]) for file in files] == [
        (None, ["applied"])
    ] * 4
    assert slides_in(source / "a.bvh").min() > 2
    assert {path.name: slides_in(path).max() < 1 for path in (tmp_path / "out").iterdir()} == dict.fromkeys(
        ("a.bvh", "b.fbx", "c.glb", "d.blend"), True
    )


@pytest.mark.no_blender
def test_the_command(run, tmp_path):
    source, output = write_bvh(tmp_path / "take.bvh", SPOILED), tmp_path / "cleaned.bvh"
    status, text, _ = run("clean", source, "--dry-run")
    assert (status, "clean_up" in text, output.exists()) == (0, True, False)
    _, text, _ = run("clean", source, "--output", output, "--frames", "20-100", "--keep-path", "--format", "json")
    (repair,) = json.loads(text)["files"][0]["clips"][0]["repairs"]
    assert (repair["frame_start"], repair["frame_end"]) == (20, 100) and repair["root_moved_cm"] < 5
    assert output.read_text().splitlines()[-20:] == source.read_text().splitlines()[-20:]


@pytest.mark.parametrize("arguments", [(), ("--dry-run", "--strength", "-1"), ("--dry-run", "--frames", "9-3")])
def test_a_wrong_call(run, tmp_path, arguments):
    try:
        status = run("clean", write_bvh(tmp_path / "take.bvh", SPOILED), *arguments)[0]
    except SystemExit as refusal:
        status = refusal.code
    assert status == 2
