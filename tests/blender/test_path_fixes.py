"""Fixes of a cycle on a path, judged on every lap of the pose that Blender evaluates."""

import bpy
import numpy as np
import pytest

import cycling
import scenes
from cycling import LAP
from example import defects, gait
from keyed import heads, thin_out
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import keys

SLIDES = api.Settings(only=["foot_slide"])
FRAMES = range(1, 2 * LAP + 2)
WALK = cycling.in_place(gait.walk(30, gait.CYCLE_S))


def keys_of(*owners):
    return [keys.read(each).tobytes() for owner in owners for each in actions.active_track(owner).curves]


def applied(report):
    return [each.fix for each in report.repairs if each.status == "applied"]


def is_kept(tracks, earlier):
    """Whether the tracks have their earlier keys. Any curve that they gained holds one value."""
    return all(
        [keys.read(curve).tobytes() for curve in track.curves if len(curve.keyframe_points) > 1] == own
        for track, own in zip(tracks, earlier, strict=True)
    )


@pytest.mark.parametrize(("timing", "pace"), [("eased", 1), ("modifier", 1.2)])
def test_the_path_is_timed_to_the_stride_and_back(extension, timing, pace):
    rig = cycling.on_a_path(cycling.cycle(), laps=2, pace=pace, timing=timing)
    cycle, own, before = actions.active_track(rig), keys_of(rig), heads(rig, FRAMES, ["Hips"])
    assert cycling.slides(rig, 2).max() > 8
    assert applied(api.fix_armature(rig, settings=SLIDES)) == ["match_path"]
    assert cycling.slides(rig, 2).max() < 0.3 and is_kept([cycle], [own]) and not actions.fix_strips(rig)
    assert (actions.active_track(rig) == cycle) == (timing == "eased")
    heads(rig, [60])
    extension.revert()
    assert np.abs(heads(rig, FRAMES, ["Hips"]) - before).max() < 1e-5


def test_another_follower_of_the_path_keeps_its_timing(scene):
    rig, camera = cycling.on_a_path(cycling.cycle(), laps=2, pace=0.8), bpy.data.objects.new("Camera", None)
    scene.collection.objects.link(camera)
    camera.constraints.new("FOLLOW_PATH").target = bpy.data.objects["Path"]
    timing = keys_of(bpy.data.curves["Path"])
    api.fix_armature(rig, settings=SLIDES)
    assert cycling.slides(rig, 2).max() < 0.3 and keys_of(bpy.data.curves["Path"]) == timing


def test_the_stride_is_fitted_to_a_path_that_has_no_room(scene):
    rig = cycling.on_a_path(cycling.cycle(), laps=2, pace=0.8, spare=0.8)
    cycle, own, before = actions.active_track(rig), keys_of(rig), heads(rig, FRAMES, ["Hips"])
    assert applied(api.fix_armature(rig, settings=SLIDES)) == ["match_stride"]
    assert cycling.slides(rig, 2).max() < 0.7 and is_kept([cycle], [own])
    assert np.abs(heads(rig, FRAMES, ["Hips"]) - before).max() < 0.015


@pytest.mark.parametrize("kind", ["plain", "empties"])
def test_the_feet_are_planted_through_a_turn_on_a_layer(extension, kind):
    rig = cycling.cycle() if kind == "plain" else cycling.repeated(cycling.ik_rig(WALK, has_empties=True))
    owners = [cycling.on_a_path(rig, laps=2, turn=100), *map(cycling.repeated, rig.children)]
    own, before = keys_of(*owners), heads(rig, FRAMES)
    assert cycling.slides(rig, 2).max() > 4
    report = api.fix_armature(rig, layer=True)
    assert applied(report) == ["plant_feet"] and not [each for each in report.findings if each.severity != "info"]
    assert cycling.slides(rig, 2).max() < 0.7 and keys_of(*owners) == own
    assert any(actions.fix_strips(each) for each in rig.children or [rig])
    extension.revert()
    assert np.abs(heads(rig, FRAMES) - before).max() < 1e-5 and not any(map(actions.fix_strips, owners))


@pytest.mark.parametrize("kind", ["plain", "empties"])
def test_without_a_layer_the_laps_are_baked_into_a_new_action_and_the_cycle_is_kept(extension, scene, kind):
    walk = defects.spiked(WALK, "Head", 0.6, 15)
    rig = cycling.cycle(walk) if kind == "plain" else cycling.repeated(cycling.ik_rig(walk, has_empties=True))
    owners = [cycling.on_a_path(rig, laps=2, turn=100), *map(cycling.repeated, rig.children)]
    scene.frame_end, shown = 3 * LAP, range(1, 3 * LAP, 2)  # the cycle plays on after the path has ended
    extension.analyze()
    extension.note(text="Swing the arm", frame_start=3, frame_end=9)
    cycles, own, before = list(map(actions.active_track, owners)), list(map(keys_of, owners)), heads(rig, shown)
    report = api.fix_armature(rig)
    assert {"remove_pop", "plant_feet"} <= set(applied(report)) and cycling.slides(rig, 2).max() < 0.7
    assert not any(len(owner.animation_data.nla_tracks) for owner in owners)
    assert report.findings == api.check_armature(rig).findings and report.action == rig.animation_data.action.name
    assert (scenes.warnings_in(report), report.frame_end, len(report.review_notes)) == ([], 2 * LAP + 1, 1)
    assert set(cycles).isdisjoint(map(actions.active_track, owners))
    assert is_kept(cycles, own) and all(cycle.action.use_fake_user for cycle in cycles)
    assert applied(api.fix_armature(rig)) == []
    extension.set_strength(strength=0.5)
    assert 1.5 < cycling.slides(rig, 2).max() < 4
    extension.revert()
    assert np.abs(heads(rig, shown) - before).max() < 1e-4


def test_a_walk_that_does_not_repeat_is_planted_in_its_own_action(scene):
    rig = cycling.on_a_path(scenes.build(scenes.bones_of(cycling.in_place(gait.walk(30, 2.4)))), laps=2, turn=100)
    action = rig.animation_data.action
    assert applied(api.fix_armature(rig, settings=SLIDES)) == ["plant_feet"] and cycling.slides(rig, 2).max() < 0.7
    assert rig.animation_data.action == action and not rig.animation_data.nla_tracks


def test_every_footfall_of_a_hand_keyed_walk_is_planted_and_not_only_the_worst(scene):
    rig = scenes.build(scenes.bones_of(cycling.in_place(gait.walk(30, 2.4))))
    thin_out(rig, 3)
    cycling.on_a_path(rig, laps=2, turn=100)
    assert applied(api.fix_armature(rig, settings=SLIDES)) == ["plant_feet"] and cycling.slides(rig, 2).max() < 1


def test_a_knee_without_a_pole_does_not_swing_out(scene):
    rig = cycling.ik_rig(WALK)
    for curve in actions.active_track(rig).curves:
        if "Thigh" in curve.data_path or "Shin" in curve.data_path:
            actions.active_track(rig).curve_collection.remove(curve)
    for side in gait.SIDES:
        rig.pose.bones[f"Thigh.{side}"].rotation_quaternion = 1, -0.02, 0, 0
        rig.pose.bones[f"Shin.{side}"].rotation_quaternion = 1, 0.04, 0, 0
    cycling.on_a_path(cycling.repeated(rig), laps=2, turn=100)

    def jolt():
        return np.linalg.norm(np.diff(heads(rig, FRAMES, ["Shin.L", "Shin.R"]), 2, axis=0), axis=2).max()

    before = jolt()
    assert applied(api.fix_armature(rig, settings=SLIDES)) == ["plant_feet"]
    assert cycling.slides(rig, 2).max() < 0.8 and jolt() < before + 0.01


def test_a_sound_cycle_on_a_path_gets_no_fix(scene):
    rig = cycling.on_a_path(cycling.cycle(), laps=2)
    assert api.fix_armature(rig, settings=SLIDES).repairs == () and not actions.fix_strips(rig)


def test_a_slide_of_a_foot_that_follows_an_empty_is_keyed_on_that_empty(scene):
    rig = cycling.ik_rig(gait.walk(30, 2 * gait.CYCLE_S, {"L": defects.slide("L", 1, 0.06)}), has_empties=True)
    left, right = rig.children
    before = keys_of(left), keys_of(right)
    assert cycling.slides(rig, 2).max() > 4
    assert applied(api.fix_armature(rig, settings=SLIDES)) == ["lock_foot"] and cycling.slides(rig, 2).max() < 1
    assert (keys_of(left) == before[0], keys_of(right) == before[1], actions.fix_strips(left)) == (False, True, [])
