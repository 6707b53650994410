"""Fixes on an NLA layer, judged by the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from keyed import as_bytes, heads, select, thin_out, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.io import exporters
from motion_quality.blender.keys import fix_layer, keys
from motion_quality.ui.operators import history
from walks import kinds

SLIDING = defects.spiked(gait.walk(30, 2.4, {"L": defects.slide("L", 1, 0.06)}), "Head", 0.7, 15)
PLANTED = range(42, 56)  # the ball of the sliding foot
FRAMES = np.arange(1, 74, 2)


def slide(rig):
    return wander(heads(rig, PLANTED, ["Toe.L"])[:, 0])


def keys_of(track):
    return as_bytes({(each.data_path, each.array_index): keys.read(each) for each in track.curves})


def apart_cm(first, second):
    return 100 * np.linalg.norm(first - second, axis=2).max()


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE"])
def test_a_layer_plays_as_a_fix_in_the_action_does_and_leaves_that_untouched(extension, mode):
    rig = character.rig(SLIDING, rotation_mode=mode)
    source, original = actions.active_track(rig), heads(rig, FRAMES)
    untouched = keys_of(source)
    extension.fix_all()
    in_action = heads(rig, FRAMES)
    extension.revert()
    extension.fix_all(layer=True)
    assert keys_of(source) == untouched and not source.action.motion_quality.journal
    assert apart_cm(heads(rig, FRAMES), in_action) < 0.1 and apart_cm(original, in_action) > 4
    report = api.check_armature(rig)
    assert (kinds(report), report.action, report.frame_end) == ([], source.action.name, 73)

    strip = fix_layer.strip_of(rig)
    strip.influence = 0.5
    assert slide(rig) == pytest.approx(3, abs=0.5)
    strip.influence = 0
    assert apart_cm(heads(rig, FRAMES), original) < 0.001
    strip.influence = 1
    extension.show_fixes(state="BEFORE")
    assert apart_cm(heads(rig, FRAMES), original) < 0.001
    extension.show_fixes(state="AFTER")
    assert apart_cm(heads(rig, FRAMES), in_action) < 0.1
    extension.revert()
    assert (actions.track_of(rig.animation_data), len(rig.animation_data.nla_tracks)) == (source, 0)
    assert (keys_of(source), len(bpy.data.actions)) == (untouched, 1)


def test_a_hand_keyed_action_gets_a_layer_with_few_keys(extension):
    thin_out(rig := character.rig(SLIDING, rotation_mode="ZXY"), 3)
    extension.fix_all(layer=True, kind="foot_slide")
    counts = [len(each.keyframe_points) for each in actions.track_of(fix_layer.strip_of(rig)).curves]
    assert slide(rig) < 1 and max(counts) < 14


def test_a_posed_but_unkeyed_bone_keeps_its_pose(extension):
    rig = character.rig(SLIDING)
    track = actions.active_track(rig)
    for each in [each for each in track.curves if each.data_path == 'pose.bones["Foot.L"].rotation_quaternion']:
        track.curve_collection.remove(each)
    rig.pose.bones["Foot.L"].rotation_quaternion = (0.995, 0.1, 0, 0)
    original = heads(rig, FRAMES)
    select(rig, "Foot.L")
    extension.fix_range(fix="lock_foot", frame_start=42, frame_end=52, layer=True)
    assert [each.name for each in rig.animation_data.nla_tracks] == ["Walk Fixes Unkeyed Pose", "Walk", "Walk Fixes"]
    assert apart_cm(heads(rig, FRAMES[:11]), original[:11]) < 0.001 and apart_cm(heads(rig, FRAMES), original) > 1
    extension.merge_layer()
    assert apart_cm(heads(rig, FRAMES[:11]), original[:11]) < 0.001 and len(bpy.data.actions) == 1
    extension.revert()
    assert apart_cm(heads(rig, FRAMES), original) < 0.001


def test_merging_down_keeps_the_pose_at_the_layers_weight_and_can_be_reverted(extension):
    rig = character.rig(SLIDING)
    source = actions.active_track(rig)
    untouched = keys_of(source)
    extension.fix_all(layer=True, kind="foot_slide")
    fix_layer.strip_of(rig).influence = 0.6
    with pytest.raises(RuntimeError, match="set its weight to 1"):
        extension.fix(index=[each.check for each in api.check_armature(rig).findings].index("pop"))
    shown = heads(rig, FRAMES)
    extension.merge_layer()
    assert apart_cm(heads(rig, FRAMES), shown) < 0.01
    assert (rig.animation_data.action, len(rig.animation_data.nla_tracks)) == (source.action, 0)
    assert [each.repair.fix for each in history.entries(rig)] == ["merged_layer"]
    extension.revert()
    assert keys_of(source) == untouched


@pytest.mark.usefixtures("warm_workers")
def test_a_linked_character_is_fixed_saved_checked_and_merged_into_a_copy(extension, tmp_path, run):
    bpy.data.libraries.write(library := str(tmp_path / "library.blend"), {character.rig(SLIDING)})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(library, link=True) as (_, loaded):
        loaded.objects = ["Mannequin"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    bpy.context.view_layer.objects.active = loaded.objects[0].override_create(remap_local_usages=True)
    bpy.context.scene.render.fps = 30
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert run("fix", tmp_path / "shot.blend", "--layer", "--output", tmp_path / "fixed.blend")[0] == 0
    assert [len(each.clips) for each in api.check(tmp_path / "fixed.blend", all_actions=True)] == [1]

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "fixed.blend"))
    rig = bpy.context.object
    shown = heads(rig, FRAMES)
    assert slide(rig) < 0.5 and actions.active_track(rig).action.library and len(history.entries(rig)) == 2
    extension.merge_layer()
    assert apart_cm(heads(rig, FRAMES), shown) < 0.01 and not rig.animation_data.action.library


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_an_export_with_the_layers_options_has_the_fixes(extension, scene, tmp_path, suffix):
    character.skin(rig := character.rig(SLIDING), rings=6)
    extension.fix_all(layer=True)
    scene.frame_end = 73
    exporters.export(path := tmp_path / f"walk{suffix}", rig.name, (), exporters.WITH_LAYERS[suffix])
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    (bpy.ops.import_scene.fbx if suffix == ".fbx" else bpy.ops.import_scene.gltf)(filepath=str(path))
    imported = next(each for each in bpy.data.objects if each.pose)
    assert wander(heads(imported, PLANTED[1:], ["Toe.L"])[:, 0]) < 0.5 and len(bpy.data.actions) == 1


def test_a_layer_over_a_repeating_strip_fixes_one_lap_and_merges_by_baking(extension):
    rig = character.rig(defects.spiked(gait.walk(30, 1.2), "Head", 0.6, 15))
    data = rig.animation_data
    data.nla_tracks.new().strips.new("Walk", 1, data.action).repeat, data.action = 2, None
    frames = [19, 55]

    def nods():
        return [heads(rig, [frame]).size and rig.pose.bones["Head"].rotation_quaternion.angle for frame in frames]

    select(rig, "Head")
    before = nods()
    extension.fix_range(fix="remove_pop", frame_start=54, frame_end=56, layer=True)
    after = nods()
    assert after[0] == pytest.approx(before[0], abs=1e-4) and after[1] < before[1] / 3
    extension.merge_layer()
    assert nods() == pytest.approx(after, abs=1e-3) and data.action.name.endswith("Merged")


def test_a_layer_repeats_with_a_cycle(extension, scene):
    walk = defects.spiked(gait.walk(30, 1.2), "Head", 0.6, 15)
    rig = character.rig(walk)
    for each in actions.active_track(rig).curves:
        each.modifiers.new("CYCLES").mode_after = "REPEAT_OFFSET"
    scene.frame_end = 120
    hips = heads(rig, [100], ["Hips"])
    extension.fix_all(layer=True, kind="pop")
    assert heads(rig, [100], ["Hips"]) == pytest.approx(hips, abs=1e-5)
    heads(rig, [19 + 2 * 36])
    assert rig.pose.bones["Head"].rotation_quaternion.angle < np.radians(5)


def test_a_run_that_fixes_nothing_leaves_no_layer(extension):
    rig = character.rig(SLIDING)
    rig.pose.bones["Head"].lock_rotation = [True] * 3
    rig.animation_data.use_nla = False
    extension.fix_all(layer=True, kind="pop")
    data = rig.animation_data
    assert (len(data.nla_tracks), len(bpy.data.actions), data.use_nla, bool(data.action)) == (0, 1, False, True)


def test_the_action_and_the_layer_can_be_keyed_and_the_fixes_stay(extension, scene):
    def key_hips(which, frame):
        extension.edit_keys(which=which)
        start = heads(rig, [frame], ["Hips"])[0, 0]
        rig.pose.bones["Hips"].location.y += 0.01
        rig.pose.bones["Hips"].keyframe_insert("location", frame=frame)
        name, playing = rig.animation_data.action.name, len(actions.playing_fix_strips(rig))
        extension.edit_keys(which=which)
        return name, playing, round(100 * (heads(rig, [frame], ["Hips"])[0, 0] - start)[2], 2)

    rig = character.rig(SLIDING)
    extension.fix_all(layer=True, kind="foot_slide")
    assert key_hips("ACTION", 10) == ("Walk", 0, 1)
    assert slide(rig) < 0.5
    assert key_hips("LAYER", 20) == ("Walk Fixes", 1, 1)
    extension.revert()  # the animator's key keeps the layer there
    assert slide(rig) > 5 and fix_layer.strip_of(rig) and not rig.animation_data.action


@pytest.mark.parametrize("layer", [False, True])
def test_the_actions_influence_counts_over_a_muted_strip(extension, layer):
    rig = character.rig(SLIDING)
    data = rig.animation_data
    data.nla_tracks.new().strips.new("Old", 1, data.action.copy()).mute, data.action_influence = True, 0.6
    before = heads(rig, FRAMES)
    extension.fix_all(kind="pop", layer=layer)
    heads(rig, [22])
    assert rig.pose.bones["Head"].rotation_quaternion.angle < np.radians(3)
    assert apart_cm(heads(rig, FRAMES[20:]), before[20:]) < 0.01


@pytest.mark.usefixtures("warm_workers")
@pytest.mark.parametrize(("name", "suffix"), [("FBX", ".fbx"), ("GLTF", ".glb")])
def test_check_export_shows_that_a_plain_export_drops_the_layer(extension, scene, name, suffix):
    character.skin(rig := character.rig(SLIDING), rings=6)
    extension.fix_all(layer=True, kind="foot_slide")
    scene.frame_end = 73
    plain, whole = (api.check_export(rig, format=name, options=own) for own in ({}, exporters.WITH_LAYERS[suffix]))
    assert ("foot_slide" in [each.check for each in plain.introduced], whole.introduced) == (True, ())
