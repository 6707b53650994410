"""The pose is sampled as Blender shows it, and the scene stays as it was."""

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.sampling import sampler
from walks import EXAMPLE_FINDINGS, assert_same_findings, check, defects_in, kinds, write_bvh

DAMAGED = defects.example()
SPIKED = defects.spiked(gait.walk(30, 3), "Head", 1, 15)


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
def test_an_armature_gives_the_findings_of_its_arrays(scene, mode):
    report = api.check_armature(character.rig(DAMAGED, rotation_mode=mode))
    assert kinds(report) == EXAMPLE_FINDINGS
    clip = sampler.sample(scene, scene.objects[0])
    order = [gait.NAMES.index(name) for name in clip.skeleton.names]
    assert np.allclose(clip.positions, DAMAGED.world()[0][:, order], atol=1e-5)


def test_our_bvh_reader_and_blenders_importer_agree(scene, tmp_path):
    path = write_bvh(tmp_path / "walk.bvh", DAMAGED)
    bpy.ops.import_anim.bvh(filepath=str(path), update_scene_fps=True)
    assert_same_findings(api.check(path)[0].clips[0], api.check_armature(bpy.context.object))


def test_keys_between_frames_are_sampled_at_their_own_rate(scene):
    walk = defects.spiked(gait.walk(120, 3), "Head", 122 / 120, 15)
    report = api.check_armature(character.rig(walk, key_step=0.2))
    assert (report.fps, report.sample_rate) == (24, 120)
    assert [(finding.check, finding.frame_worst) for finding in defects_in(report)] == [("pop", 25.4)]


def test_the_scene_is_not_disturbed(scene):
    rig = character.rig(SPIKED)
    character.skin(rig)
    scene.frame_set(17)
    rig.pose.bones["Head"].rotation_quaternion = (0, 1, 0, 0)  # posed, and not yet keyed
    bpy.context.view_layer.update()

    def state():
        bpy.context.view_layer.update()
        blocks = [len(getattr(bpy.data, kind)) for kind in ("scenes", "objects", "armatures", "actions")]
        return scene.frame_current, blocks, [np.array(bone.matrix).tolist() for bone in rig.pose.bones]

    before = state()
    assert kinds(api.check_armature(rig)) == [("pop", "Head")]
    assert state() == before


@pytest.mark.parametrize("hide", ["disabled", "hidden", "rest position"])
def test_a_rig_that_blender_does_not_pose_is_still_sampled(scene, hide):
    rig = character.rig(SPIKED)
    rig.hide_set(hide == "hidden")
    rig.hide_viewport = hide == "disabled"
    rig.data.pose_position = "REST" if hide == "rest position" else "POSE"
    assert kinds(api.check_armature(rig)) == [("pop", "Head")]


def test_the_objects_own_transform_counts(scene):
    rig = character.rig(DAMAGED)
    rig.location, rig.rotation_euler, rig.scale = (30, -20, 2), (0, 0, 2), (0.5, 0.5, 0.5)
    report = api.check_armature(rig)
    assert kinds(report) == EXAMPLE_FINDINGS  # the floor goes with the object
    assert (report.body.floor, report.body.leg_length) == pytest.approx((2, 0.425), abs=0.005)


def test_constraints_count_and_name_the_control(scene):
    rig = character.rig(SPIKED)
    bpy.ops.object.mode_set(mode="EDIT")
    control = rig.data.edit_bones["Head"]
    control.name, control.use_deform = "HeadControl", False
    head = rig.data.edit_bones.new("Skull")
    head.head, head.tail, head.parent = control.head, control.tail, control.parent
    bpy.ops.object.mode_set(mode="OBJECT")
    constraint = rig.pose.bones["Skull"].constraints.new("COPY_ROTATION")
    constraint.target, constraint.subtarget = rig, "HeadControl"
    (finding,) = defects_in(api.check_armature(rig))
    assert (finding.bone, finding.control) == ("Skull", "HeadControl")


def test_an_nla_strip_is_reported_in_scene_time(scene):
    rig = character.rig(SPIKED)
    data = rig.animation_data
    data.nla_tracks.new().strips.new("Walk", 101, data.action)
    data.action = None
    report = api.check_armature(rig)
    assert (report.frame_start, report.frame_end, defects_in(report)[0].frame_worst) == (101, 191, 131)


def test_the_manual_range_limits_the_clip(scene):
    rig = character.rig(SPIKED)
    action = rig.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 40, 80
    report = api.check_armature(rig)
    assert (report.frame_start, report.frame_end, defects_in(report)) == (40, 80, [])


def test_another_action_is_checked_without_assigning_it(scene):
    other, rig = character.rig(SPIKED, "Other"), character.rig(gait.walk(30, 3))
    own = rig.animation_data.action
    assert kinds(api.check_armature(rig, action=other.animation_data.action)) == [("pop", "Head")]
    assert rig.animation_data.action == own


def test_each_rig_of_a_shared_action_plays_its_own_slot(scene):
    if bpy.app.version < (4, 4):
        pytest.skip("This Blender has no slots")
    first, second = character.rig(gait.walk(30, 3), "First"), character.rig(SPIKED, "Second")
    action, curves = first.animation_data.action, actions.active_track(second).curves
    slot = action.slots.new("OBJECT", "Second")
    bag = action.layers[0].strips[0].channelbag(slot, ensure=True)
    for curve in curves:
        keys = bag.fcurves.new(curve.data_path, index=curve.array_index).keyframe_points
        keys.add(len(curve.keyframe_points))
        keys.foreach_set("co", actions.key_points(curve).ravel())
    second.animation_data.action, second.animation_data.action_slot = action, slot
    assert [kinds(api.check_armature(rig)) for rig in (first, second)] == [[], [("pop", "Head")]]
    second.animation_data.action_slot = None
    report = api.check_armature(second)
    assert (kinds(report), "No slot" in report.notes[0]) == ([("pop", "Head")], True)
    assert (kinds(api.fix_armature(second)), second.animation_data.action_slot) == ([], None)
    second.animation_data.action_slot = slot
    assert kinds(api.check_armature(second)) == []


def test_sampling_in_portions_gives_the_same_clip(scene):
    rig = character.rig(SPIKED)
    stepwise, portions = sampler.Sampler(scene, rig), 0
    while stepwise.progress < 1:
        stepwise.advance(scene, rig, seconds=0)
        portions += 1
    assert portions == len(SPIKED.root)
    assert np.array_equal(stepwise.clip(scene, rig).positions, sampler.sample(scene, rig).positions)


def test_what_cannot_be_sampled_says_why(scene):
    rig = character.rig(SPIKED)
    with pytest.raises(api.InputError, match="not an armature"):
        api.check_armature(character.skin(rig))
    rig.animation_data.action = None
    with pytest.raises(api.InputError, match="has no action"):
        api.check_armature(rig)


def test_arrays_and_armature_measure_a_slide_alike(scene):
    walk = gait.walk(nudges={"L": defects.slide("L", 2, 0.05)})
    assert_same_findings(check(walk), api.check_armature(character.rig(walk)))
