"""The checks between a rig's clips, and their fixes."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import cycling
from clip_sets import SET_CHECKS, fixed, found, gesture, lap, path, play, rig_with
from example import defects, gait
from example.gait import X, Z
from keyed import all_keys, as_bytes, thin_out, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import journal
from motion_quality.core.math import quaternion


def lift(rig, name):
    """The share of the clip at which the left foot is highest."""
    heights = path(rig, name, ["Foot.L"])[:, 0, 2]
    return np.argmax(heights) / (len(heights) - 1)


def gaits(**more):
    return rig_with(Walk=lap(36), Stroll=lap(48), **more)


def without(rig, bone):
    track = actions.active_track(rig)
    for curve in (curve for curve in track.curves if actions.bone_channel(curve)[0] == bone):
        track.curve_collection.remove(curve)


@pytest.mark.parametrize("keying", ["by hand", "without the repeated frame"])
def test_a_loop_on_the_other_foot_is_shifted_and_keeps_its_poses(extension, keying):
    rig = gaits(Hurry=lap(28, late=14, samples=28 if keying.startswith("without") else None))
    if keying == "by hand":
        thin_out(rig, 4)
    assert [found(rig, name) for name in ("Walk", "Stroll", "Hurry")] == [[], [], [("gait_phase", "warning")]]
    before, keys = path(rig, "Hurry", step=0.5), as_bytes(all_keys(rig))
    assert [status for status, _ in fixed(rig, "Hurry", "gait_phase")] == ["applied"]
    after = path(rig, "Hurry", step=0.5)
    assert abs(lift(rig, "Hurry") - lift(rig, "Walk")) < 0.06 and found(rig, "Hurry") == []
    half = 100 * gait.STRIDE_M / 2 * gait.Y
    assert len(after) == len(before) and np.abs(after[: len(before) - 28] - half - before[28:]).max() < 0.1
    assert np.abs(after[28:] + half - before[: len(before) - 28]).max() < 0.1
    play(rig, "Hurry")
    assert keying != "by hand" or max(map(len, all_keys(rig).values())) <= 9
    journal.revert(rig, [actions.active_track(rig)], None)
    assert as_bytes(all_keys(rig)) == keys


def test_of_two_loops_only_one_is_out_of_step_and_a_copy_has_no_vote(scene):
    rig = rig_with(Walk=lap(36), Hurry=lap(28, late=14))
    bpy.data.actions["Hurry"].copy()
    assert [found(rig, name) for name in ("Walk", "Hurry")] == [[], [("gait_phase", "info")]]


def test_a_loop_that_a_transition_leads_into_is_not_shifted(scene):
    rig = gaits(Start=lap(28, late=4, samples=11), Hurry=lap(28, late=14))
    ((status, message),) = fixed(rig, "Hurry", "gait_phase")
    assert status == "refused" and "'Start' leads into" in message


def test_an_end_near_the_idle_is_led_onto_it(scene):
    rig = rig_with(
        Idle=gesture("Head", 2), Point=gesture("UpperArm.L", 60, end=50), Wave=gesture("UpperArm.R", 60, end=6)
    )
    assert [found(rig, name) for name in ("Idle", "Point", "Wave")] == [[], [], [("pose_match", "warning")]]
    before = path(rig, "Wave")
    assert [status for status, _ in fixed(rig, "Wave", "pose_match")] == ["applied"]
    after, idle = path(rig, "Wave"), path(rig, "Idle")[0]
    assert np.abs(before[-1] - idle).max() > 4 and np.abs(after[[0, -1]] - idle).max() < 0.05
    assert np.abs(after - before)[:10].max() < 0.01


def test_a_toe_that_has_not_settled_is_only_a_note(scene):
    rig = rig_with(Idle=gesture("Head", 2), Tap=gesture("Toe.L", 30, end=20))
    assert found(rig, "Tap") == [("pose_match", "info")]


def test_a_transition_that_misses_the_one_loop_after_it_gets_a_note(scene):
    aim = defects.turned(gesture("Head", 5), "UpperArm.L", np.tile([60.0, 0, 0], (31, 1)))
    rig = rig_with(Aim=aim, Raise=gesture("UpperArm.L", 0, end=54))
    assert [found(rig, name) for name in ("Aim", "Raise")] == [[], [("pose_match", "info")]]


def test_a_clip_that_stands_beside_the_shared_pose_is_brought_there_without_a_slide(scene):
    wave = gesture("UpperArm.R", 60)
    wave = replace(wave, root=wave.root - 0.02 * Z)
    rig = rig_with(Idle=gesture("Head", 2), Nod=gesture("Head", 20), Wave=wave)
    assert found(rig, "Wave") == [("pose_match", "info")]
    assert [status for status, _ in fixed(rig, "Wave", "pose_match")] == ["applied"]
    assert np.abs(path(rig, "Wave")[[0, -1]] - path(rig, "Idle")[0]).max() < 0.05
    assert wander(path(rig, "Wave", ["Foot.L"])[:, 0] / 100) < 0.3


def test_an_arm_that_another_action_left_raised_is_keyed_at_rest(extension):
    rig = rig_with(Point=gesture("Forearm.L", 0, end=70), Idle=gesture("Head", 2))
    without(rig, "Forearm.L")
    without(rig, "Toe.L")  # which no action moves
    pointing = path(rig, "Point", ["Hand.L"])[-1]
    assert found(rig, "Idle") == [("unkeyed_channel", "info")]
    assert np.abs(path(rig, "Idle", ["Hand.L"])[0] - pointing).max() < 1
    keys = as_bytes(all_keys(rig))
    assert [status for status, _ in fixed(rig, "Idle", "unkeyed_channel")] == ["applied"]
    path(rig, "Point")
    assert np.abs(path(rig, "Idle", ["Hand.L"])[0] - pointing).max() > 10 and found(rig, "Idle") == []
    assert {actions.bone_of_path(name[1])[0] for name in all_keys(rig).keys() - keys.keys()} == {"Forearm.L"}
    journal.revert(rig, [actions.active_track(rig)], None)
    assert as_bytes(all_keys(rig)) == keys


def bent(walk, off, turn, is_crabbing):
    """The walk turned by degrees from its start, and along an arc."""
    shares = np.linspace(0, 1, len(walk.root))
    angles = np.radians(off + turn * shares)
    steps = quaternion.rotate(gait.about(Z, (angles[1:] + angles[:-1]) / 2), np.diff(walk.root, axis=0))
    turns = walk.turns.copy()
    turns[:, 0] = quaternion.multiply(gait.about(Z, angles * (not is_crabbing)), turns[:, 0])
    return replace(walk, root=walk.root[0] + np.cumsum([0 * X, *steps], axis=0), turns=turns)


@pytest.mark.parametrize(
    ("off", "turn", "is_crabbing", "severity"),
    [(3, 0, True, "warning"), (-12, 0, False, "warning"), (0, 5, False, "warning"), (35, 0, False, "info")],
)
def test_a_loop_that_veers_is_straightened_with_its_feet_as_firm(scene, off, turn, is_crabbing, severity):
    rig = rig_with(Walk=lap(36), March=bent(lap(36), off, turn, is_crabbing))
    assert [found(rig, name) for name in ("Walk", "March")] == [[], [("veer", severity)]]
    slid = wander(path(rig, "March", ["Toe.L"])[6:18, 0] / 100)
    assert [status for status, _ in fixed(rig, "March", "veer")] == ["applied"]
    after = path(rig, "March")
    assert np.abs(after[-1] - after[0] + 100 * gait.STRIDE_M * gait.Y).max() < 0.2
    assert wander(path(rig, "March", ["Toe.L"])[6:18, 0] / 100) < slid + 0.2
    assert np.abs(after - path(rig, "Walk"))[:, gait.NAMES.index("Hand.L")].max() < 1


def test_loops_that_go_aside_on_purpose_or_stay_in_place_do_not_veer(scene):
    rig = rig_with(
        Walk=cycling.in_place(lap()),
        WalkLeft=bent(lap(), 10, 0, False),
        Diagonal1=bent(lap(), 45, 0, True),
        Round=bent(lap(), 0, 45, False),
    )
    assert not any(check == "veer" for action in list(bpy.data.actions) for check, _ in found(rig, action.name))


@pytest.mark.usefixtures("warm_workers")
def test_a_gltf_gets_its_phase_and_its_missing_channel(scene, tmp_path):
    rig = gaits(Hurry=lap(28, late=14))
    without(rig, "Forearm.L")
    rig.pose.bones["Forearm.L"].matrix_basis.identity()
    source, output, settings = tmp_path / "set.glb", tmp_path / "fixed.glb", api.Settings(only=SET_CHECKS)
    bpy.ops.export_scene.gltf(filepath=str(source), export_force_sampling=False, export_anim_slide_to_zero=True)
    (report,) = api.fix([source], output=output, settings=settings)
    repairs = {(clip.action[:5], repair.fix, repair.status) for clip in report.clips for repair in clip.repairs}
    assert repairs == {("Hurry", "key_channels", "applied"), ("Hurry", "shift_phase", "applied")}
    assert not any(clip.findings for clip in report.clips)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(output))
    rig = next(obj for obj in bpy.data.objects if obj.pose)
    hurry, walk = (next(a.name for a in bpy.data.actions if a.name.startswith(w)) for w in ("Hurry", "Walk"))
    assert abs(lift(rig, walk) - lift(rig, hurry)) < 0.08
    assert "Forearm.L" in actions.active_track(rig).keyed_bones()
