"""Defects whose cause is in the curves or the rig are named, and fixed on the animator's controls."""

import bpy
import numpy as np
import pytest

import flawed
from example.gait import X, Y, Z
from flawed import FRAMES, opened
from keyed import all_keys, as_bytes, changed_bones, curve, heads
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import keys
from motion_quality.core.math.arrays import length
from motion_quality.ui.state import applied, results
from rigs import hand_keyed
from shots import shift, turn

CAUSES = api.Settings(only=["rotation_flip", "gimbal_lock", "pole_flip", "rotation_mode", "pop"])
ARM, LEG = ["DEF-forearm.L", "DEF-hand.L", "hand_tweak.L"], ["DEF-shin.L", "DEF-foot.L", "DEF-toe.L"]


@pytest.fixture(scope="session")
def saved_rigify(tmp_path_factory):
    return flawed.save_rigify(tmp_path_factory.mktemp("rigify") / "rig.blend")


@pytest.fixture
def rig(extension, saved_rigify):
    return opened(saved_rigify)


def found(rig):
    return api.check_armature(rig, settings=CAUSES).findings


def fixed(rig, **options):
    """Returns the fixes that were applied. They must leave no finding."""
    report = api.fix_armature(rig, settings=CAUSES, **options)
    assert [finding.message for finding in report.findings] == [], report.repairs
    return [repair.fix for repair in report.repairs]


def points(rig, bones):
    """In cm, each bone's head, and a point beside it that shows its twist."""
    rows = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(int(frame))
        matrices = np.array([rig.pose.bones[name].matrix for name in bones])[:, :3]
        rows.append(np.concatenate([matrices @ (0, 0, 0, 1), matrices @ (0.1, 0, 0, 1)]))
    return 100 * np.array(rows)


def jolts(path):
    """The largest change of speed on each of the frames from 2 on."""
    return length(np.diff(path, 2, axis=0)).max(axis=1)


def added(before, after):
    return max(len(after[address]) - len(before.get(address, ())) for address in after)


SHOTS = {  # the check, the words that name the cause, the fix, the cm that it may leave, and the keys that it may add
    flawed.arm_behind: ("rotation_flip", "wrong way round", "turn_other_way", 0.1, 0),
    flawed.wrist_round: ("rotation_flip", "wrong way round", "turn_other_way", 0.1, 0),
    flawed.gimbal: ("gimbal_lock", "Euler angles of 'upper_arm_fk.L'", "straighten_turn", 3, 2),
    flawed.other_mode: ("rotation_mode", "quaternion keys", "convert_keys", 3, 3),
    flawed.kick: ("pole_flip", "pole 'thigh_ik_target.L'", "move_pole", 6, 4),
}


@pytest.mark.parametrize("shot", SHOTS, ids=lambda shot: shot.__name__)
def test_a_cause_is_named_and_its_fix_gives_the_sound_motion(rig, saved_rigify, extension, shot):
    check, words, fix, left_cm, most_added = SHOTS[shot]
    shot(rig, is_flawed=False)
    sound = points(rig, ARM + LEG)
    assert found(rig) == ()
    shot(rig := opened(saved_rigify))
    before, cause = all_keys(rig), next(finding for finding in found(rig) if finding.check == check)
    assert words in cause.message and length(points(rig, ARM + LEG) - sound).max() > 3 * left_cm
    assert fixed(rig) == [fix]
    assert length(points(rig, ARM + LEG) - sound).max() < left_cm
    assert added(before, all_keys(rig)) <= most_added
    assert not any("tweak" in bone for bone in changed_bones(before, all_keys(rig)))
    extension.revert()
    assert as_bytes(all_keys(rig)) == as_bytes(before)


def test_a_head_that_is_keyed_a_full_turn_on_does_not_spin(rig):
    flawed.angles(rig, "head", {1: (0, 0, 0), 10: (0, 10, 0), 30: (0, 365, 0), 40: (0, 365, 0)})
    assert fixed(rig) == ["turn_other_way"] and np.ptp(points(rig, ["DEF-spine.006"]), axis=0).max() < 3


def test_a_turn_across_the_lock_gets_the_other_solution_and_keeps_its_poses(rig):
    flawed.gimbal(rig, poses=((0, 50, 0), (140, 50, 140)))
    posed = points(rig, ARM)[[0, 5, 33, 39]]
    assert fixed(rig) and length(points(rig, ARM)[[0, 5, 33, 39]] - posed).max() < 0.01


def test_controls_that_are_switched_off_and_a_body_that_spins_are_no_findings(rig):
    flawed.gimbal(rig)
    flawed.wrist_round(rig)
    flawed.angles(rig, "root", {1: (0, 0, 0), 40: (0, 0, 300)})
    rig.pose.bones["upper_arm_parent.L"]["IK_FK"] = 0.0
    assert found(rig) == ()


def test_a_joint_that_is_keyed_beyond_its_range_may_go_either_way(rig):
    flawed.angles(rig, "hand_fk.L", {1: (0, 0, 0), 40: (220, 0, 0)})
    assert [finding for finding in found(rig) if finding.check == "rotation_flip"] == []


def test_keys_that_were_left_in_the_other_mode_beside_new_ones_are_no_finding(rig):
    turn(rig, "upper_arm_fk.L", {1: 0, 40: -60})
    flawed.angles(rig, "upper_arm_fk.L", {1: (0, 0, 0), 40: (20, 0, 0)})
    assert found(rig) == ()


SWITCHES = {
    flawed.to_fk: (ARM, "'IK_FK'", {"upper_arm_fk.L", "forearm_fk.L", "hand_fk.L"}),
    flawed.to_ik: (ARM, "'IK_FK'", {"upper_arm_ik.L", "hand_ik.L"}),
    flawed.space: (ARM, "'IK_parent'", {"upper_arm_ik.L", "hand_ik.L"}),
    flawed.leg_there_and_back: (LEG, "'IK_FK'", {"thigh_fk.L", "shin_fk.L", "foot_fk.L"}),
}


@pytest.mark.parametrize("shot", SWITCHES, ids=lambda shot: shot.__name__)
def test_a_switch_is_matched_on_the_controls_that_take_over(rig, extension, shot):
    bones, words, controls = SWITCHES[shot]
    shot(rig)
    before, was, pop = all_keys(rig), points(rig, bones), found(rig)[0]
    assert (pop.check, pop.cause, pop.fixes[0]) == ("pop", "switch", "match_switch") and words in pop.message
    assert fixed(rig) == ["match_switch"]
    after = all_keys(rig)
    assert changed_bones(before, after) <= controls and added(before, after) <= 4
    for own in actions.active_track(rig).curves:
        own.update()  # as after the animator's next edit
    now = points(rig, bones)
    assert length(now - was)[:19].max() < 0.01 and jolts(now).max() < 3 < jolts(was).max() / 4


def test_a_switch_that_jumps_amid_brisk_motion_is_found(rig):
    flawed.to_ik(rig, 0.3 * X, (-0.3, -0.3, 0))
    assert [(pop.cause, pop.severity != "info") for pop in found(rig)] == [("switch", True)]


def test_a_pose_that_is_keyed_after_a_match_is_eased_into(rig):
    flawed.to_fk(rig)
    fixed(rig)
    matched = jolts(points(rig, ARM)).max()
    bone = rig.pose.bones["upper_arm_fk.L"]
    for index in range(4):  # on in the direction of the jump, which an automatic handle would follow
        own = curve(rig, bone.name, index=index)
        own.keyframe_points.insert(32, own.evaluate(20) + 0.2 * (own.evaluate(20) - own.evaluate(19)))
        own.update()
    assert jolts(points(rig, ARM)).max() < matched + 1


def test_a_match_fades_into_the_next_pose_which_stays(rig):
    flawed.to_fk(rig)
    turn(rig, "upper_arm_fk.L", {1: 0, 36: -50})
    before = all_keys(rig)
    fixed(rig)
    for address in (address for address in before if "upper_arm_fk" in address[1]):
        after = all_keys(rig)[address]
        assert keys.frames(after).tolist() in ([1, 19, 20, 36], [1, 36])
        assert after["co"][-1].tolist() == before[address]["co"][-1].tolist()


def test_a_match_on_a_layer_leaves_the_action_alone(rig):
    flawed.to_fk(rig)
    before, was = as_bytes(all_keys(rig)), points(rig, ARM)
    assert fixed(rig, layer=True) == ["match_switch"]
    assert before.items() <= as_bytes(all_keys(rig)).items()
    assert length(points(rig, ARM) - was)[:19].max() < 0.01 and jolts(points(rig, ARM)).max() < 2.5


def test_a_stray_key_of_an_ik_hand_is_moved_and_only_the_exact_fix_keys_more(rig, extension):
    rig.pose.bones["upper_arm_parent.L"]["IK_FK"] = 0.0
    way = {1: (0.159, -0.085, 0.2), 19: (0.097, -0.18, 0.247), 21: (0.089, -0.186, 0.245), 40: (0.023, -0.269, 0.342)}
    shift(rig, "hand_ik.L", way | {20: (0.024, -0.194, 0.386)})
    before = all_keys(rig)
    extension.fix_all()
    (entry,), left = applied.entries(rig), jolts(points(rig, ARM)).max()
    assert entry.repair.inexact and "your own keys leave" in entry.repair.message
    assert changed_bones(before, all_keys(rig)) == {"hand_ik.L"} and added(before, all_keys(rig)) == 0
    assert extension.make_exact() == {"FINISHED"}
    (entry,) = applied.entries(rig)
    assert not entry.repair.inexact and jolts(points(rig, ARM)).max() < left / 2
    extension.revert()
    assert as_bytes(all_keys(rig)) == as_bytes(before)


def test_locked_controls_refuse_a_match(rig, extension):
    flawed.space(rig)
    rig.pose.bones["hand_ik.L"].lock_location = (True,) * 3
    before = as_bytes(all_keys(rig))
    extension.analyze()
    index = [finding.cause for finding in results.shown(bpy.context).report.findings].index("switch")
    with pytest.raises(RuntimeError, match="No unlocked control"):
        extension.fix(index=index, fix="match_switch")
    assert as_bytes(all_keys(rig)) == before


def corners(prop):
    rows = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(int(frame))
        rows.append([prop.matrix_world @ vertex.co for vertex in prop.data.vertices])
    return 100 * np.array(rows)


@pytest.mark.parametrize("kind", ["CHILD_OF", "COPY_TRANSFORMS"])
def test_an_object_stays_where_it_is_as_a_hand_takes_it_and_lets_it_go(rig, extension, kind):
    prop = flawed.sword(rig, kind)
    before, own, was = all_keys(rig), as_bytes(all_keys(prop)), corners(prop)
    jumps = [(finding.other, finding.bone, finding.frame_end) for finding in found(rig)]
    assert jumps == [("Sword", "DEF-hand.R", 15), ("Sword", "DEF-hand.R", 30)]
    assert set(fixed(rig)) == {"match_switch"}
    now = corners(prop)
    assert length(now[:17] - now[0]).max() < 0.5 and length(now[28:] - now[28]).max() < 0.5
    assert length(now[28] - now[0]).min() > 10 and as_bytes(all_keys(rig)) == as_bytes(before)
    assert kind == "COPY_TRANSFORMS" or length(now - was)[:14].max() == 0
    extension.revert()
    assert as_bytes(all_keys(prop)) == own and length(corners(prop) - was).max() < 0.001


def test_a_pole_that_is_an_object_without_keys_is_moved(extension):
    low, high = 0.25 * (Z - Y), 0.65 * (Z - Y)
    rig = hand_keyed({"Hips": {1: -0.05 * Z, 40: -0.05 * Z}})
    shift(rig, "IK.L", {1: 0 * X, 4: 0 * X, 12: low, 20: high, 28: low, 36: 0 * X})
    pole, chain = bpy.data.objects.new("Pole", None), rig.pose.bones["Shin.L"].constraints[0]
    bpy.context.scene.collection.objects.link(pole)
    pole.location, chain.pole_target, chain.pole_angle = (0.1, -0.4, 0.5), pole, -np.pi / 2

    def above_the_line():
        hip, knee, ankle = heads(rig, [20], ["Thigh.L", "Shin.L", "Foot.L"])[0]
        return knee[2] > (hip[2] + ankle[2]) / 2

    assert not above_the_line() and fixed(rig) == ["move_pole"] and above_the_line()
    extension.revert()
    assert not above_the_line() and pole.location[:] == pytest.approx((0.1, -0.4, 0.5))
