"""USD skeletons are checked at their true rate, and never rewritten."""

from pathlib import Path

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from files import checked, fixed, joints_cm, sampled
from keyed import heads
from motion_quality import api
from motion_quality.blender.io import importers
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import length
from walks import kinds, write_bvh

pytestmark = [
    pytest.mark.usefixtures("warm_workers"),
    pytest.mark.skipif(bpy.app.version < (4, 4), reason="older bpy wheels lack USD's Python package"),
]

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


LEG = """#usda 1.0
(
    timeCodesPerSecond = 30
    upAxis = "Z"
    metersPerUnit = 1
    {span}
)
def SkelRoot "Root" {{
    def Skeleton "Leg" (prepend apiSchemas = ["SkelBindingAPI"]) {{
        uniform token[] joints = ["Hip", "Hip/Knee", "Hip/Knee/Toe"]
        uniform matrix4d[] restTransforms = [{rest}]
        {bind}
        rel skel:animationSource = </Root/Leg/Kick>
        def SkelAnimation "Kick" {{
            uniform token[] joints = ["Hip"]
            quatf[] rotations.timeSamples = {{0: [(1, 0, 0, 0)], 30: [(0.5, 0.8660254, 0, 0)]}}
            float3[] translations = [(0, 0, 1)]
            half3[] scales = [({size}, {size}, {size})]
        }}
    }}
}}
"""


def leg(path, size=1.0, has_bind=True, span=""):
    """A straight leg with joints 1, 0.5 and 0.4 m high, which swings by 120 degrees between two keys."""

    def matrices(sizes, heights):
        return ", ".join(
            f"(({s},0,0,0),(0,{s},0,0),(0,0,{s},0),(0,0,{z},1))" for s, z in zip(sizes, heights, strict=True)
        )

    bind = f"uniform matrix4d[] bindTransforms = [{matrices([size] * 3, [1, 0.5, 0.4])}]" if has_bind else ""
    rest = matrices([size, 1, 1], [1, -0.5 / size, -0.1 / size])
    path.write_text(LEG.format(span=span, rest=rest, bind=bind, size=size))
    return path


@pytest.mark.parametrize(("size", "has_bind"), [(1, True), (1.25, True), (100, True), (-1, True), (1.25, False)])
def test_a_skeleton_plays_as_usd_defines_it(tmp_path, size, has_bind):
    (clip,) = sampled(leg(tmp_path / "leg.usda", size, has_bind))
    turns = gait.about(gait.X, np.radians(np.linspace(0, 120, 31)))
    wanted = gait.Z + quaternion.rotate(turns[:, None], np.outer([0, -0.5, -0.6], gait.Z))
    assert clip.action == "Kick" and clip.positions == pytest.approx(wanted, abs=1e-4)
    assert length(clip.skeleton.tips[2]) == pytest.approx(0.1, abs=1e-4)


def test_only_the_stages_time_range_plays(tmp_path):
    (clip,) = sampled(leg(tmp_path / "leg.usda", span="startTimeCode = 5\nendTimeCode = 20"))
    assert clip.frames.tolist() == list(range(5, 21))


def test_the_layers_of_a_stage_are_known_and_a_missing_one_is_an_error(tmp_path):
    layer, shot = leg(tmp_path / "leg.usda"), tmp_path / "shot.usda"
    shot.write_text('#usda 1.0\ndef "Extra" (instanceable = true\nreferences = @./leg.usda@</Root>) {}\n')
    assert len(sampled(shot)) == 1 and list(map(Path, importers.usd_layers(shot))) == [layer]
    layer.unlink()
    assert "'leg.usda' cannot be found" in api.check(tmp_path)[0].error


def layered(folder):
    (folder / "layers").mkdir(parents=True)
    leg(folder / "layers" / "leg.usda")
    (folder / "layers" / "anim.usda").write_text("#usda 1.0\n(\nsubLayers = [@leg.usda@]\n)\n")
    (folder / "shot.usda").write_text("#usda 1.0\n(\ntimeCodesPerSecond = 30\nsubLayers = [@./layers/anim.usda@]\n)\n")
    return folder / "shot.usda"


def test_a_stage_that_lacks_one_layer_is_an_error_although_another_is_animated(tmp_path):
    shot = layered(tmp_path)
    shot.write_text(shot.read_text().replace("subLayers = [", "subLayers = [@./polish.usda@, "))
    assert "'polish.usda' cannot be found" in api.check(shot)[0].error


def test_the_cache_follows_a_stages_layers(tmp_path):
    shot = layered(tmp_path / "in")
    assert api.check(shot, cache=tmp_path / "cache")[0].clips[0].action == "Kick"
    (layer := tmp_path / "in" / "layers" / "leg.usda").write_text(layer.read_text().replace("Kick", "Stomp"))
    assert api.check(shot, cache=tmp_path / "cache")[0].clips[0].action == "Stomp"


@pytest.mark.parametrize("is_in_the_way", [False, True])
def test_a_copied_stage_keeps_its_animation_and_replaces_no_layer(tmp_path, is_in_the_way):
    shot, other = layered(tmp_path / "in"), tmp_path / "out" / "layers" / "leg.usda"
    if is_in_the_way:
        other.parent.mkdir(parents=True)
        other.write_text("#usda 1.0\n")
    api.fix(shot, output=tmp_path / "out" / "shot.usda")
    assert api.check(tmp_path / "out" / "shot.usda")[0].clips == api.check(shot)[0].clips != ()
    assert ("Kick" in other.read_text()) != is_in_the_way
    assert "would replace the input" in api.fix(shot, output=tmp_path / "in" / "layers" / "anim.usda")[0].error


def test_a_figure_of_plain_transforms_does_not_pass_for_a_prop(tmp_path):
    link = 'def Xform "Link" {\nfloat xformOp:rotateX.timeSamples = {0: 0, 9: 30}\n'
    link += 'uniform token[] xformOpOrder = ["xformOp:rotateX"]\n'
    for name, depth in (("door", 1), ("robot", 3)):
        (tmp_path / f"{name}.usda").write_text("#usda 1.0\n" + link * depth + "}\n" * depth)
    door, robot = api.check(tmp_path)
    assert door.error is None and "no UsdSkel skeleton" in robot.error
