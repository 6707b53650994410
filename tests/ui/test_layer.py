"""Fixes on an NLA layer, judged by the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from keyed import as_bytes, heads, select, thin_out, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import fix_layer, keys
from walks import kinds

SLIDING = defects.spiked(gait.walk(30, 3, {"L": defects.slide("L", 1, 0.06)}), "Head", 0.7, 15)
PLANTED = range(42, 56)  # the ball of the sliding foot
FRAMES = np.arange(1, 92, 2)


def slide(rig):
    return wander(heads(rig, PLANTED, ["Toe.L"])[:, 0])


def keys_of(track):
    return as_bytes({(each.data_path, each.array_index): keys.read(each) for each in track.curves})


def apart_cm(first, second):
    return 100 * np.linalg.norm(first - second, axis=2).max()


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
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
    assert (kinds(report), report.action, report.frame_end) == ([], source.action.name, 91)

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
    thin_out(rig := character.rig(SLIDING), 3)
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
    assert len(actions.fix_strips(rig)) == 2
    assert apart_cm(heads(rig, FRAMES[:11]), original[:11]) < 0.001 and apart_cm(heads(rig, FRAMES), original) > 1
