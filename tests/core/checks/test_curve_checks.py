"""Faults of the stored curves and of loops, in a real Blender and in files: found, fixed and taken back."""

import json
import struct
from dataclasses import replace

import bpy
import numpy as np
import pytest

import scenes
from blank import empty_scene
from example import character, defects, gait
from example.bvh import bvh_text
from example.gait import X, Z, ease
from keyed import all_keys, as_bytes, changed_bones, curve, heads, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.math import quaternion
from motion_quality.formats.bvh import reader as bvh
from poses import at, bent, clip_of, every_body, fixed, found, noisy, standing, with_turns
from roundings import ROUNDINGS
from scenes import warnings_of
from walks import check, defects_in, kinds, write_bvh

SOUND = gait.walk(30, 6)
FRAMES, BETWEEN = np.arange(1, 182), np.arange(1, 181, 0.5)


def rewrite(rig, bone, channel, change, rows):
    """Changes the (keys, width) values of these rows."""
    parts = [each for index in range(4) if (each := curve(rig, bone, channel, index))]
    values = np.stack([actions.key_points(each) for each in parts], axis=1)
    values[rows, :, 1] = change(values[rows, :, 1])
    for each, own in zip(parts, np.swapaxes(values, 0, 1), strict=True):
        each.keyframe_points.foreach_set("co", own.ravel())
        each.update()


def apart_cm(first, second):
    return 100 * np.linalg.norm(first - second, axis=2).max()


FLIPS = {
    "sign": ("QUATERNION", "rotation_quaternion", lambda values: -values),
    "wrap": ("ZXY", "rotation_euler", lambda values: values + 2 * np.pi * gait.Y),
    "flip": ("XYZ", "rotation_euler", lambda values: np.pi + values * [1, -1, 1]),
    "rotation changes": ("AXIS_ANGLE", "rotation_axis_angle", lambda values: -values),
}


@pytest.mark.parametrize("words", FLIPS)
@pytest.mark.parametrize("key_step", [1, 0.25])
def test_a_flip_is_unrolled_with_the_keyed_poses_unchanged(extension, words, key_step):
    mode, channel, change = FLIPS[words]
    rig, frames = (
        character.rig(gait.walk(30 / key_step, 2.4), rotation_mode=mode, key_step=key_step),
        np.arange(8, 70, 0.375),
    )
    sound = heads(rig, frames)
    assert warnings_of(rig) == []
    rewrite(rig, "Forearm.L", channel, change, slice(40, 60))
    flipped = as_bytes(all_keys(rig))
    findings = defects_in(api.check_armature(rig))
    assert {(each.check, each.bone) for each in findings} == {("rotation_flip", "Forearm.L")}
    assert [each.severity for each in findings] == ["warning" if each.value > 11.3 else "info" for each in findings]
    assert any(each.severity == "warning" for each in findings)
    assert (findings[0].frame_start, words in findings[0].message) == (1 + 39 * key_step, True)
    assert kinds(api.fix_armature(rig)) == warnings_of(rig) == []
    assert apart_cm(heads(rig, frames), sound) < 0.05
    extension.revert()
    assert as_bytes(all_keys(rig)) == flipped


def test_a_wrap_between_sparse_keys_is_an_error_but_a_spin_and_a_step_are_meant(scene):
    def spun(start, end, interpolation="BEZIER"):
        empty_scene()
        rig = character.rig(standing(30), rotation_mode="XYZ")
        keys = curve(rig, "Head", "rotation_euler", 1).keyframe_points
        keys.clear()
        for frame, degrees in ((20, start), (32, end)):
            keys.insert(frame, np.radians(degrees)).interpolation = interpolation
        return [each.severity for each in api.check_armature(rig).findings if each.check == "rotation_flip"]

    assert (spun(170, -170), spun(0, 360), spun(170, -170, "CONSTANT"), spun(100, 170)) == (["error"], [], [], [])


def test_a_change_of_sign_that_no_frame_shows_is_no_error(scene):
    rig = character.rig(standing(30))
    for index, value in enumerate((1, 0, 0, 0)):
        keys = curve(rig, "Head", "rotation_quaternion", index).keyframe_points
        keys.clear()
        for frame, sign in ((20, 1), (25, -1)):
            keys.insert(frame, sign * value)
    assert [each.severity for each in api.check_armature(rig).findings if each.check == "rotation_flip"] == ["warning"]


def test_a_bvh_may_wrap_as_is_usual_but_not_otherwise(tmp_path):
    turning = defects.turned(standing(30), "Hips", np.outer(np.linspace(150, 210, 90), Z))
    (note,) = (
        api.check(write_bvh(tmp_path / "usual.bvh", turning), settings=api.Settings(only=["rotation_flip"]))[0]
        .clips[0]
        .findings
    )
    assert (note.severity, note.fixes) == ("info", ("unroll",))
    lines = bvh_text(SOUND).splitlines()
    for row in range(-60, 0):
        words = lines[row].split()
        lines[row] = " ".join([*words[:7], f"{float(words[7]) + 360:.4f}", *words[8:]])
    (tmp_path / "odd.bvh").write_text("\n".join(lines))
    assert kinds(api.check(tmp_path / "odd.bvh")[0].clips[0]) == [("rotation_flip", "Spine")]
    assert kinds(api.fix(tmp_path / "odd.bvh", output=tmp_path / "out.bvh")[0].clips[0]) == []
    rows = [bvh.parse(text, "").rows for text in ((tmp_path / "out.bvh").read_bytes(), bvh_text(SOUND).encode())]
    assert np.allclose(*rows, atol=1e-5)


INVALID = {
    "NaN": ("Thigh.L", "rotation_quaternion", [1, np.nan, 1, 1]),
    "infinite": ("Hips", "location", [np.inf, 1, 1]),
    "length zero": ("UpperArm.R", "rotation_quaternion", [0, 0, 0, 0]),
    "scale is zero": ("Thigh.R", "scale", [0, 0, 0]),
}


@pytest.mark.parametrize("words", INVALID)
def test_invalid_keys_are_one_finding_and_are_interpolated_across(extension, words):
    (bone, channel, factors), rig = INVALID[words], character.rig(defects.spiked(SOUND, "Head", 5, 15))
    scenes.key(rig, 'pose.bones["Thigh.R"].scale', np.ones((181, 3)))
    sound = heads(rig, BETWEEN[:250])
    rewrite(rig, bone, channel, lambda values: (values + 1e-3) * factors, slice(50, 53))
    broken = all_keys(rig)
    report = api.check_armature(rig)
    assert kinds(report) == [("invalid_value", bone), ("pop", "Head")]
    finding = defects_in(report)[0]
    assert (finding.frame_start, finding.frame_end, finding.value, finding.severity) == (51, 53, 3, "error")
    assert words in finding.message
    json.loads(api.to_json([api.FileReport(path="", clips=(report,))]))
    assert kinds(api.fix_armature(rig)) == warnings_of(rig) == []
    assert apart_cm(heads(rig, BETWEEN[:250]), sound) < 0.6
    assert changed_bones(broken, all_keys(rig)) == {bone, "Head"}
    mended = as_bytes(all_keys(rig))
    extension.show_fixes(state="BEFORE")
    assert as_bytes(all_keys(rig)) == as_bytes(broken)
    extension.show_fixes(state="AFTER")
    assert as_bytes(all_keys(rig)) == mended


def test_a_curve_without_a_bone_is_a_warning_and_a_hidden_prop_a_note(scene):
    bones = scenes.bones_of(SOUND)
    rig = scenes.build(bones | {"Knife": scenes.Bone("Hand.L", bones["Hand.L"].tail, bones["Hand.L"].tail - 0.1 * Z)})
    scenes.key(rig, 'pose.bones["Knife"].scale', np.outer(FRAMES < 90, [1, 1, 1]))
    actions.active_track(rig).curve_collection.new('pose.bones["Tail"].location').keyframe_points.insert(1, 0)
    own = [each for each in api.check_armature(rig).findings if each.check == "invalid_value"]
    assert [(each.severity, each.bone, each.fixes) for each in own] == [("warning", None, ()), ("info", "Knife", ())]
    assert "'Tail'" in own[0].message


@every_body
def test_invalid_values_in_arrays_and_bvh(rate, size, tmp_path):
    walk = gait.walk(rate, 3)
    turns = walk.turns.copy()
    turns[rate, gait.NAMES.index("Shin.L")] = np.nan
    assert found("invalid_value", walk, size) == []
    assert [(each.bone, each.frame_start) for each in found("invalid_value", replace(walk, turns=turns), size)] == [
        ("Shin.L", rate + 1)
    ]
    (tmp_path / "a.bvh").write_text(bvh_text(replace(walk, turns=turns)))
    assert kinds(api.check(tmp_path / "a.bvh")[0].clips[0]) == [("invalid_value", "Shin.L")]
    assert kinds(api.fix(tmp_path / "a.bvh", output=tmp_path / "b.bvh")[0].clips[0]) == []
    lines = zip((tmp_path / "b.bvh").read_text().splitlines(), bvh_text(walk).splitlines(), strict=True)
    ((mended, true),) = [(a, b) for a, b in lines if a != b]
    assert np.allclose(np.array(mended.split(), float), np.array(true.split(), float), atol=1.5)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
@pytest.mark.usefixtures("warm_workers")
def test_an_invalid_key_in_an_export(scene, tmp_path, suffix):
    rig, path = character.rig(SOUND), tmp_path / f"a.{suffix}"
    scenes.key(rig, 'pose.bones["Forearm.L"].scale', np.where((FRAMES == 60)[:, None], 0.0, np.ones(3)))
    if suffix == "glb":
        scenes.key(rig, 'pose.bones["Forearm.L"].scale', np.where((FRAMES == 60)[:, None], 1.25, np.ones(3)))
        bpy.ops.export_scene.gltf(filepath=str(path))
        data = bytearray(path.read_bytes())
        floats = np.frombuffer(data, np.float32, offset=28 + struct.unpack_from("<I", data, 12)[0])
        floats[np.abs(floats - 1.25) < 1e-5] = np.nan
        path.write_bytes(data)
    else:
        bpy.ops.export_scene.fbx(
            filepath=str(path),
            add_leaf_bones=False,
            bake_anim_simplify_factor=0,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
        )
    assert ("invalid_value", "Forearm.L") in kinds(api.check(path)[0].clips[0])
    (file,) = api.fix(path, output=tmp_path / f"b.{suffix}")
    assert (file.error, kinds(file.clips[0])) == (None, [])


def test_a_keyed_scale_that_stretches_a_limb(scene):
    def make(is_stretched):
        rig = character.rig(SOUND)
        bulge = 1 + 0.2 * is_stretched * (ease(SOUND.times, 2, 2.5) - ease(SOUND.times, 3, 3.5))
        scenes.key(rig, 'pose.bones["UpperArm.L"].scale', np.stack([bulge**0, bulge, bulge**0], axis=1))
        return rig

    rig, _ = scenes.assert_found_and_fixed(make, [("bone_stretch", "UpperArm.L")], ["Hand.L"], within_cm=0.1)
    assert np.ptp(actions.key_points(curve(rig, "UpperArm.L", "scale"))[:, 1]) < 0.003


def test_a_rig_that_is_made_to_stretch_may(scene):
    rig, target = character.rig(standing(30)), bpy.data.objects.new("Target", None)
    scene.collection.objects.link(target)
    scenes.key(target, "location", [0.22, 0, 1.15] - np.outer(0.1 * ease(FRAMES[:90], 20, 60), Z))
    rig.pose.bones["UpperArm.L"].constraints.new("STRETCH_TO").target = target
    assert wander(heads(rig, [1, 90], ["Hand.L"])[:, 0]) > 9
    assert api.check_armature(rig).checks["bone_stretch"].status == "passed"


@pytest.mark.usefixtures("warm_workers")
def test_linear_keys_that_are_rarer_than_frames_are_rounded_off(scene, tmp_path):
    rig, frames = character.rig(gait.walk(15, 6), key_step=4), np.arange(5, 350)
    assert warnings_of(rig) == []
    true = gait.walk(60, 6).world()[0][frames - 1]
    for each in actions.active_track(rig).curves:
        each.keyframe_points.foreach_set("interpolation", [1] * len(each.keyframe_points))
    assert warnings_of(rig) == [("low_sample_rate", None)]
    straight = heads(rig, frames, gait.NAMES)
    bpy.ops.export_scene.fbx(
        filepath=str(tmp_path / "a.fbx"), add_leaf_bones=False, bake_anim_simplify_factor=0, bake_anim_step=4
    )
    assert kinds(api.fix_armature(rig)) == []
    assert np.abs(heads(rig, frames, gait.NAMES) - true).mean() < np.abs(straight - true).mean() / 2
    clips = api.fix(tmp_path / "a.fbx", output=tmp_path / "b.fbx", settings=api.Settings(profile="mocap"))[0].clips
    assert ([each.fix for each in clips[0].repairs], kinds(clips[0]), clips[0].sample_rate) == (["resample"], [], 60)


@pytest.mark.parametrize("name", ["three decimals", "a mantissa of 7 bits"])
@pytest.mark.parametrize("way", ["channels", "bvh", "glb", "fbx"])
@pytest.mark.usefixtures("warm_workers")
def test_rounding_shows_after_an_import(scene, tmp_path, name, way):
    walk = noisy(gait.walk(60, 3), 1e-4)
    if way == "bvh":
        path = write_bvh(tmp_path / "a.bvh", with_turns(walk, lambda q: quaternion.unit(ROUNDINGS[name](q))))
        bpy.ops.import_anim.bvh(filepath=str(path), global_scale=0.01, update_scene_fps=True)
        rig = bpy.context.object
    else:
        rig = character.rig(walk)
        for bone in gait.NAMES:
            rewrite(rig, bone, "rotation_quaternion", ROUNDINGS[name], slice(None))
    if way in ("glb", "fbx"):
        path = tmp_path / f"a.{way}"
        if way == "glb":
            bpy.ops.export_scene.gltf(filepath=str(path))
        else:
            bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, bake_anim_simplify_factor=0)
        before, after = api.check(path)[0].clips[0], api.fix(path, output=tmp_path / f"b.{way}")[0].clips[0]
    else:
        before, after = api.check_armature(rig), api.fix_armature(rig)
    (finding,) = defects_in(before)
    assert (finding.check, name in finding.message, kinds(after)) == ("quantization", True, [])


def lap(rate, gap=0.0, kink=0.0, is_doubled=False, repeats_first=True):
    """Two strides. The right arm ends these degrees off, or this many degrees a second too fast."""
    walk = gait.walk(rate, 2.4)
    bulge = kink * 1.2 / np.pi * np.sin(np.pi * walk.times / 2.4)
    walk = defects.turned(walk, "UpperArm.R", np.outer(gap * walk.times / 2.4 + bulge, X))
    rows = np.append(np.arange(len(walk.root) - (not repeats_first)), np.full(int(is_doubled), -1))
    return replace(walk, root=walk.root[rows], turns=walk.turns[rows])


every_lap = pytest.mark.parametrize(("rate", "size"), [(25, 0.75), (60, 1), (120, 100)])


@every_lap
@pytest.mark.parametrize("repeats_first", [True, False])
def test_a_gap_in_a_loop(rate, size, repeats_first):
    for sound in (0, 0.5):
        assert found("loop_seam", lap(rate, sound, repeats_first=repeats_first), size, loop=True) == []
    (finding,) = found("loop_seam", lap(rate, 8, repeats_first=repeats_first), size, loop=True)
    assert (finding.bone, finding.value) == ("UpperArm.R", pytest.approx(np.radians(8) * 58, rel=0.2))
    before, after = fixed("loop_seam", lap(rate, 8, repeats_first=repeats_first), size, loop=True)
    for bone in ("Toe.L", "Toe.R", "Hips"):
        assert np.abs(at(after, bone, size) - at(before, bone, size)).max() < 1


@every_lap
@pytest.mark.parametrize(("fault", "words"), [({"kink": 70}, "speed changes"), ({"is_doubled": True}, "doubled")])
def test_a_loop_that_jerks_or_stutters(rate, size, fault, words):
    (finding,) = analyze(clip_of(lap(rate, **fault), size), Settings(only=["loop_seam"], loop=True)).findings
    is_slight = (words, rate) == ("doubled", 120)  # a hitch of 8 ms
    assert (words in finding.message, finding.severity == "info", finding.fixes) == (True, is_slight, ("close_loop",))
    if not is_slight:
        fixed("loop_seam", lap(rate, **fault), size, loop=True)


def test_a_loop_that_is_cut_in_mid_stride_closes_without_a_slide():
    walk = gait.walk(60, 2.3)
    assert found("loop_seam", walk, loop=True)[0].value > 8
    fixed("loop_seam", walk, loop=True)


def test_a_loop_may_turn_and_a_clip_that_only_looks_like_one_gets_a_note():
    still = bent(standing(30), "Spine", 20 * X, 0.8, 1.5)
    spinning = defects.turned(lap(30), "Hips", np.outer(np.linspace(0, 90, 73), Z))
    assert (
        found("loop_seam", still, loop=True)
        == found("loop_seam", replace(spinning, root=lap(30).root * [0, 0, 1]), loop=True)
        == []
    )
    severities = [
        [each.severity for each in check(lap(30, gap), only=["loop_seam"], loop=loop).findings]
        for gap, loop in ((4, None), (40, None), (40, True), (4, False))
    ]
    assert severities == [["info"], [], ["error"], []]


@pytest.mark.parametrize("mark", ["flag", "modifier", "setting"])
def test_blender_marks_a_loop(extension, mark):
    rig = character.rig(lap(30, 20))
    assert warnings_of(rig) == []
    rig.animation_data.action.use_cyclic = mark == "flag"
    rig.motion_quality.loop = "YES" if mark == "setting" else "AUTO"
    for each in actions.active_track(rig).curves if mark == "modifier" else ():
        each.modifiers.new("CYCLES").mode_after = "REPEAT_OFFSET" if "location" in each.data_path else "REPEAT"
    extension.analyze()
    assert warnings_of(rig) == [("loop_seam", "UpperArm.R")]
    extension.fix_all()
    ends = heads(rig, [1, 73])
    assert warnings_of(rig) == [] and np.ptp(ends[1] - ends[0], axis=0).max() < 0.001


def test_a_limb_in_a_prop_is_found_unless_other_props_are_chosen(scene):
    rig = character.rig(bent(bent(standing(30, 6), "UpperArm.L", -45 * X, 2, 3), "Forearm.L", -45 * X, 2, 3))
    scenes.box("Table", (-0.5, -1, 0.9), (0.6, -0.25, 1.3))
    assert defects_in(api.check_armature(rig, settings=api.Settings(props=[]))) == []
    (finding,) = defects_in(api.check_armature(rig))
    assert (finding.check, finding.message.endswith("'Table'")) == ("self_penetration", True)
    assert kinds(api.fix_armature(rig, settings=api.Settings(props=["Table"]))) == []
    with pytest.raises(api.InputError, match="did you mean 'Table'"):
        api.check_armature(rig, settings=api.Settings(props=["Tabel"]))


def test_shapes_are_fitted_to_the_skin(scene):
    rig = character.rig(bent(bent(standing(30, 6), "UpperArm.L", [-20, 0, -85], 2, 3), "Forearm.L", -80 * X, 2, 3))
    assert warnings_of(rig) == []
    scenes.worn(rig, "Spine", (-0.17, -0.24, 1.0), (0.17, 0.1, 1.3))
    assert [check for check, _ in warnings_of(rig)] == ["self_penetration"]


def test_physdiff_measures_the_skin(scene):
    rig = character.rig(defects.raised(standing(30, 6), 0, 3, 0.03, blend=0.01))
    for side, sign in gait.SIDES.items():
        scenes.worn(rig, f"Foot.{side}", (0.09 * sign - 0.04, -0.2, 0), (0.09 * sign + 0.04, 0.05, 0.05))
    own = api.check_armature(rig, settings=api.Settings(floor=0)).measurements
    assert (own.physdiff_float_mm, own.physdiff_penetrate_mm) == (pytest.approx(15, abs=0.5), 0)


def test_a_report_without_measurements_still_opens():
    from motion_quality.formats.decoding import decoded
    from motion_quality.formats.reports import report_json

    data = report_json.clip_to_dict(report := check(SOUND))
    assert decoded(api.ClipReport, json.loads(json.dumps(data))) == report
    del data["measurements"]
    assert decoded(api.ClipReport, data) == replace(report, measurements=None)
