"""Poses worked out from the curves are Blender's own, and any other rig is left to Blender."""

import bpy
import numpy as np
import pytest

import scenes
from example import character, gait
from motion_quality.blender.animation import actions
from motion_quality.blender.sampling import fcurve_fk, fingerprint, key_memory, sampler
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import length

WALK = gait.walk(60, 7)
FRAMES = np.arange(1.0, len(WALK.root) + 1)
WAVE = np.sin(FRAMES / 17)[:, None] * [0.3, -0.2, 0.1]


def is_plain(rig, track=None):
    try:
        return bool(fcurve_fk.PlainPoses(rig, track, FRAMES))
    except fcurve_fk.NotPlainError:
        return False


def assert_as_blender(rig, monkeypatch, track=None):
    own = sampler.sample(bpy.context.scene, rig, track)
    with monkeypatch.context() as patch:
        patch.setattr(fcurve_fk, "_is_plain", lambda *_: False)
        true = sampler.sample(bpy.context.scene, rig, track)
    assert length(own.positions - true.positions).max() < 1e-5
    assert quaternion.angle_between(own.rotations, true.rotations).max() < 1e-5  # 0.01 mm at a metre
    assert np.abs(own.skeleton.tips - true.skeleton.tips).max() < 1e-5


def curves(rig):
    return actions.active_track(rig).curves


def thinned(rig, interpolation, **options):
    for curve in curves(rig):
        points = actions.key_points(curve)[30:-30:9]
        curve.keyframe_points.clear()
        for frame, value in points:
            key = curve.keyframe_points.insert(frame + 0.25 * (frame % 2), value, options={"FAST"})
            key.interpolation = interpolation
        for name, value in options.items():
            setattr(curve, name, value)
        curve.update()
    action = rig.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 1, FRAMES[-1]


def edited(rig, **options):
    bpy.ops.object.mode_set(mode="EDIT")
    for name, value in options.items():
        setattr(rig.data.edit_bones["Shin.L"], name, value)
    bpy.ops.object.mode_set(mode="OBJECT")
    scenes.key(rig, 'pose.bones["Shin.L"].location', WAVE / 10)
    scenes.key(rig, 'pose.bones["Thigh.L"].scale', 1 + WAVE)


def carried(rig, is_moving):
    bpy.context.scene.collection.objects.link(above := bpy.data.objects.new("Carrier", None))
    above.rotation_euler, above.scale, rig.parent = (0.3, 0, 1), (0.9, 1, -1.1), above
    rig.matrix_parent_inverse.translation = (1, 2, 0)
    scenes.key(above if is_moving else rig, "rotation_euler", WAVE)
    scenes.key(rig, "location", WAVE)


def held(rig):
    for curve in curves(rig)[10:40:3]:
        curve.mute = True
    rig.pose.bones["Hand.R"].location, rig.pose.bones["Spine"].scale = (0, 0.1, 0), (1, 1.2, -1)


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_every_rotation_mode(scene, monkeypatch, mode):
    rig = character.rig(WALK, rotation_mode=mode)
    assert is_plain(rig)
    assert_as_blender(rig, monkeypatch)


CHANGES = {
    **{kind: (True, lambda rig, kind=kind: thinned(rig, kind)) for kind in ("CONSTANT", "LINEAR", "BEZIER", "BOUNCE")},
    "extrapolated": (True, lambda rig: thinned(rig, "LINEAR", extrapolation="LINEAR")),
    "modifier": (True, lambda rig: curves(rig)[5].modifiers.new("NOISE")),
    "muted and held": (True, held),
    "connected": (True, lambda rig: edited(rig, use_connect=True, roll=1)),
    "sheared": (True, lambda rig: edited(rig)),
    "still parent": (True, lambda rig: carried(rig, False)),
    "moving parent": (False, lambda rig: carried(rig, True)),
    "hinged": (False, lambda rig: edited(rig, use_inherit_rotation=False)),
    "world location": (False, lambda rig: edited(rig, use_local_location=False)),
    **{kind: (False, lambda rig, kind=kind: edited(rig, inherit_scale=kind)) for kind in ("NONE", "ALIGNED")},
    "constraint": (False, lambda rig: rig.pose.bones["Head"].constraints.new("LIMIT_ROTATION")),
    "driver": (False, lambda rig: setattr(rig.pose.bones["Head"].driver_add("location", 0).driver, "expression", "1")),
    "delta": (False, lambda rig: setattr(rig, "delta_location", (1, 0, 0))),
    "influence": (False, lambda rig: setattr(rig.animation_data, "action_influence", 0.5)),
    "strip": (False, lambda rig: rig.animation_data.nla_tracks.new().strips.new("", 9, rig.animation_data.action)),
}


@pytest.mark.parametrize("name", CHANGES)
def test_interpolation_inheritance_and_what_else_moves_a_rig(scene, monkeypatch, name):
    expected, change = CHANGES[name]
    change(rig := character.rig(WALK))
    assert is_plain(rig) == expected
    assert_as_blender(rig, monkeypatch)


@pytest.mark.parametrize("name", [name for name, (is_expected, _) in CHANGES.items() if is_expected])
def test_a_short_action_that_is_tried_on_the_rig(scene, monkeypatch, name):
    CHANGES[name][1](rig := character.rig(WALK))
    track = actions.active_track(rig)
    track.action.use_frame_range, track.action.frame_start, track.action.frame_end = True, 20, 60
    rig.pose.bones["Head"].rotation_mode = "ZXY"
    assert fcurve_fk.PlainPoses(rig, track, FRAMES[19:60])
    assert_as_blender(rig, monkeypatch, track)


def test_another_action_starts_from_rest(scene, monkeypatch):
    other = actions.active_track(character.rig(WALK, "Other"))
    for curve in [each for each in other.curves if "Forearm" in each.data_path]:
        other.curve_collection.remove(curve)
    rig = character.rig(WALK)
    assert is_plain(rig, other)
    assert_as_blender(rig, monkeypatch, other)


def test_invalid_keys_are_left_to_blender(scene):
    curves(rig := character.rig(WALK))[5].keyframe_points[50].co.y = np.nan
    assert [each.kind for each in sampler.sample(scene, rig).faults] == ["not_finite"]


def test_keys_in_memory_are_those_that_blender_gives(scene, monkeypatch):
    track = actions.active_track(character.rig(WALK))
    curve, digests = track.curves[4], [tuple(each.digest for each in fingerprint.keys_of(track))]
    key = curve.keyframe_points[77]
    for name, value in {"interpolation": "ELASTIC", "easing": "EASE_OUT", "handle_left": (70, 3)}.items():
        setattr(key, name, value)
        digests.append(tuple(each.digest for each in fingerprint.keys_of(track)))
    assert key_memory.view(curve) is not None and len(set(digests)) == 4
    monkeypatch.setattr(key_memory, "FEWEST_KEYS", np.inf)
    assert key_memory.view(curve) is None and tuple(each.digest for each in fingerprint.keys_of(track)) == digests[-1]


def test_mirroring_only_the_handles_of_a_key_changes_a_long_curves_digest(scene):
    scene.collection.objects.link(holder := bpy.data.objects.new("Holder", None))
    scenes.key(holder, "location", np.zeros((300, 3)), interpolation=2)
    curve, digests = actions.active_track(holder).curves[0], set()
    key = curve.keyframe_points[100]
    key.handle_left_type = key.handle_right_type = "FREE"
    for slope in (0.5, -0.5):
        key.handle_left.y, key.handle_right.y = -slope, slope
        digests.add(fingerprint.of_curve(curve))
    assert key_memory.view(curve) is not None and len(digests) == 2
