"""The Polish notes on hand-keyed shots, and their fixes."""

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

import scenes
import shots
from example import character, gait
from example.gait import Y, Z
from keyed import all_keys, changed_bones, heads
from motion_quality import api
from motion_quality.blender.keys import keys
from motion_quality.core import checks
from motion_quality.core.math.arrays import length
from motion_quality.ui.overlay import camera, viewport
from motion_quality.ui.state import results
from shots import PUPPET

POLISH = [check.id for check in checks.CHECKS.values() if check.group == "Polish"]
ONLY = api.Settings(only=POLISH)
FRAMES = range(1, 31)


@pytest.fixture
def rig(scene):
    return shots.puppet()


def notes(rig, settings=ONLY):
    return api.check_armature(rig, settings=settings).findings


def roughness(rig, bone):
    """The greatest acceleration, in cm a frame."""
    return 100 * length(np.diff(heads(rig, FRAMES, [bone])[:, 0], 2, axis=0)).max()


def fk_stop(rig, _controls, is_flawed):
    shots.turn(rig, "UpperArm.R", {1: 0, 8: 0, 16: -80, 30: -80})
    if is_flawed:
        shots.edit(rig, "UpperArm.R", 8, interpolation="LINEAR")


def head_stop(rig, _controls, is_flawed):
    shots.turn(rig, "Spine", {1: 0, 8: 0, 15: 35, 30: 35})
    if is_flawed:
        shots.edit(rig, "Spine", 8, interpolation="LINEAR")


@pytest.mark.parametrize(
    ("shot", "check", "bone", "control", "keeps_poses"),
    [
        (shots.stop, "dead_stop", "Hand.L", "HandIK.L", True),
        (fk_stop, "dead_stop", "Hand.R", "UpperArm.R", True),
        (head_stop, "dead_stop", "Head", "Spine", True),
        (shots.hips_stop, "dead_stop", "Hips", "Hips", True),
        (shots.corner, "broken_arc", "Hand.L", "HandIK.L", True),
        (shots.foot_corner, "broken_arc", "Foot.L", "IK.L", True),
        (shots.wobble, "broken_arc", "Hand.L", "HandIK.L", False),
        (shots.hitch, "hitch", "Hand.L", "HandIK.L", True),
        (shots.reversal, "hitch", "Hand.L", "HandIK.L", False),
        (shots.knee, "limb_pop", "Shin.L", "Hips", False),
        (shots.elbow, "limb_pop", "Forearm.L", "HandIK.L", False),
    ],
)
def test_a_flaw_is_noted_and_fixed_with_the_keys_that_are_there(rig, shot, check, bone, control, keeps_poses):
    assert not notes(shots.play(rig, PUPPET, shot, is_flawed=False))
    sound = roughness(rig, bone)
    found = notes(shots.play(rig, PUPPET, shot))
    assert {(note.check, note.severity, note.control) for note in found} == {(check, "info", control)}
    assert found[0].bone == bone
    before, rough = all_keys(rig), roughness(rig, bone)
    assert not api.fix_armature(rig, settings=ONLY).findings
    after = all_keys(rig)
    assert changed_bones(before, after) == {control}
    assert roughness(rig, bone) < max(0.75 * rough, 1.1 * sound) < rough
    for address, curve in after.items():
        assert keys.frames(curve).tolist() == keys.frames(before[address]).tolist()
        assert not keeps_poses or np.array_equal(curve["co"], before[address]["co"])


def test_notes_are_fixed_only_when_named_or_raised(rig):
    shots.play(rig, PUPPET, shots.corner)
    assert not api.fix_armature(rig).repairs
    raised = api.Settings(severities={"broken_arc": "warning"})
    assert [(note.check, note.severity) for note in notes(rig, raised) if note.check in POLISH] == [
        ("broken_arc", "warning")
    ]
    assert [repair.fix for repair in api.fix_armature(rig, settings=raised).repairs] == ["smooth_arc"]


def test_a_clip_lists_its_plainest_notes_until_the_settings_raise_them(rig):
    places = {}
    for move, rise in enumerate((0.2, 0.55, 0.3, 0.45)):
        start, high = 6 + 30 * move, np.add(shots.LOW, rise * Z - 0.2 * Y)
        places |= {start: shots.LOW, start + 6: high, start + 12: high, start + 24: shots.LOW}
    shots.reach(rig, PUPPET, {1: shots.LOW, **places})
    for move in range(4):
        shots.edit(rig, PUPPET.hand, 6 + 30 * move, interpolation="LINEAR")
    report = api.check_armature(rig, settings=ONLY)
    assert [note.frame_worst for note in report.findings] == [36, 42, 96, 102]
    assert any(note.startswith("4 slighter Polish notes") for note in report.notes)
    assert len(notes(rig, api.Settings(only=POLISH, severities={"dead_stop": "warning"}))) == 8


def stops(rig):
    return [note.message for note in notes(rig) if "Stops dead" in note.message]


def test_a_hand_may_stop_at_a_wall(rig):
    assert stops(shots.play(rig, PUPPET, shots.stop))
    scenes.box("Wall", (-1, -0.7, 0), (1, -0.47, 2))
    assert not stops(rig)


def test_a_blow_may_stop_dead(rig):
    shots.play(rig, PUPPET, shots.stop).animation_data.action.name = "Punch"
    assert not stops(rig)
    rig.animation_data.action.name = "shot_010"
    assert stops(rig)
    shots.edit(rig, PUPPET.hand, 8, interpolation="QUAD")  # it gathers speed to its end
    assert not stops(rig)


def test_a_punch_may_lock_its_elbow(rig):
    assert notes(shots.play(rig, PUPPET, shots.elbow))
    rig.animation_data.action.name = "Punch"
    assert not notes(rig)


@pytest.mark.parametrize("frames", [6, 7, 14])
def test_a_knee_pops_wherever_its_lock_falls_and_is_listed_once(rig, frames):
    def rise(rig, controls, _is_flawed):
        shots.shift(rig, controls.hips, {1: -0.12 * Z, 3 + frames: 0.04 * Z, 5 + 2 * frames: -0.12 * Z})

    assert [note.bone for note in notes(shots.play(rig, PUPPET, rise))] == ["Shin.L", "Shin.R"]
    both = notes(rig, api.Settings(only=["limb_pop", "joint_limit"]))
    assert sorted(note.bone for note in both) == ["Shin.L", "Shin.R"]


def test_the_holds_beside_a_hitch_stay_still(rig):
    held = [*range(1, 6), *range(23, 31)]
    before = heads(shots.play(rig, PUPPET, shots.hitch), held, ["Hand.L"])
    assert api.fix_armature(rig, settings=ONLY).repairs
    assert heads(rig, held, ["Hand.L"]) == pytest.approx(before, abs=1e-4)


def test_a_long_shot_of_linear_keys_is_judged_to_its_end(rig):
    shots.reach(rig, PUPPET, {1: shots.LOW, 230: shots.LOW, 238: shots.HIGH, 240: shots.HIGH})
    for frame in (1, 230, 238, 240):
        shots.edit(rig, PUPPET.hand, frame, interpolation="LINEAR")
    report = api.check_armature(rig, settings=ONLY)
    assert (report.profile, [note.frame_worst for note in report.findings]) == ("mocap", [230, 238])


def test_a_foot_may_stop_on_the_floor(rig):
    def stamp(rig, controls, _is_flawed):
        shots.shift(rig, controls.foot, {1: 0 * Z, 10: 0.3 * Z, 16: 0 * Z, 30: 0 * Z})
        shots.edit(rig, controls.foot, 10, interpolation="LINEAR")

    assert [note.frame_worst for note in notes(shots.play(rig, PUPPET, stamp))] == [10]


def test_stepped_blocking_has_no_notes(rig):
    shots.play(rig, PUPPET, shots.corner)
    for frame in (1, 6, 14, 22):
        shots.edit(rig, PUPPET.hand, frame, interpolation="CONSTANT")
    assert not notes(rig)


def test_capture_has_no_notes(scene):
    assert not notes(character.rig(gait.walk(30, 2)))


def test_the_tip_of_a_prop_is_followed_and_eased(rig):
    def flick(rig, _controls, _is_flawed):
        shots.turn(rig, "Hand.R", {1: 0, 8: 0, 16: -45, 30: -45})
        shots.edit(rig, "Hand.R", 8, interpolation="LINEAR")

    shots.sword(rig)
    stop = notes(shots.play(rig, PUPPET, flick))[-1]
    assert (stop.bone, stop.other) == ("Hand.R", "Sword") and stop.message.startswith("The tip of 'Sword' stops dead")
    assert stop.value == pytest.approx(90 * np.radians(45 / 8), rel=0.05)
    assert not api.fix_armature(rig, settings=ONLY).findings


def test_a_trail_is_drawn_where_a_moving_camera_sees_it(extension, rig):
    shots.play(rig, PUPPET, shots.corner)
    bpy.ops.object.camera_add(location=(4, 0, 1.2), rotation=(np.pi / 2, 0, np.pi / 2))
    eye, scene = bpy.context.object, bpy.context.scene
    for frame, eye.location.y, eye.data.lens in ((1, -0.5, 35), (30, 0.5, 70)):
        eye.keyframe_insert("location", frame=frame), eye.data.keyframe_insert("lens", frame=frame)
    bpy.context.view_layer.objects.active = rig
    extension.analyze()
    result = results.shown(bpy.context)
    corner = next(note for note in result.report.findings if note.check == "broken_arc")
    spacing = viewport.sketch(result.analysis, corner).spacing
    assert spacing.points == pytest.approx(heads(rig, spacing.frames, ["Hand.L"])[:, 0], abs=1e-4)

    def on_screen(frame, point):
        scene.frame_set(int(frame))
        return world_to_camera_view(scene, eye, Vector(point))[:2]

    wanted = [on_screen(*bead) for bead in zip(spacing.frames, spacing.points, strict=True)]
    sampled = camera.in_camera_space(result.analysis, spacing, eye.name, None)
    scene.frame_set(20)
    drawn = [on_screen(20, point) for point in camera.in_world(sampled, eye)]
    assert np.array(drawn) == pytest.approx(np.array(wanted), abs=1e-4)
