"""Fixes mend the cause, and keep what was sound in the world."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Y, ease
from motion_quality.core.config.settings import Settings
from motion_quality.core.data import array_clip
from motion_quality.core.math import quaternion
from motion_quality.core.repair.draft import ArrayDraft
from motion_quality.core.repair.options import FixOptions
from motion_quality.core.repair.session import Session
from poses import at, biased, clip_of, every_body, fixed, found, standing


def turned_in_world(walk, bone, turns, kept):
    """Turns a bone by (N, 4) about the world's axes. The `kept` bones keep their rotations in the world."""
    world, own = walk.world()[1], walk.turns.copy()
    index = gait.NAMES.index(bone)
    parent = world[:, gait.PARENTS[index]] if gait.PARENTS[index] >= 0 else quaternion.IDENTITY
    own[:, index] = quaternion.multiply(quaternion.inverse(parent), quaternion.multiply(turns, world[:, index]))
    for each in map(gait.NAMES.index, kept):
        above = replace(walk, turns=own).world()[1][:, gait.PARENTS[each]]
        own[:, each] = quaternion.multiply(quaternion.inverse(above), world[:, each])
    return replace(walk, turns=own)


def jolt(clip, bone, size=1):
    stride = round(clip.sample_rate / 24)
    return np.linalg.norm(np.diff(at(clip, bone, size)[::stride], 2, axis=0), axis=1).max()


@every_body
def test_a_snap_of_the_elbows_swivel_is_mended_with_the_wrist_held(rate, size):
    still = standing(rate)
    walk = defects.turned(still, "Forearm.L", np.outer(-60 - 35 * np.sin(4 * still.times), X))
    places = walk.world()[0]
    line = places[:, gait.NAMES.index("Hand.L")] - places[:, gait.NAMES.index("UpperArm.L")]
    swivel = line / np.linalg.norm(line, axis=1, keepdims=True) * -0.7 * (walk.times >= 1.5)[:, None]
    snapped = turned_in_world(walk, "UpperArm.L", quaternion.from_rotation_vector(swivel), ["Hand.L"])
    before, after = fixed("pop", snapped, size)
    assert np.abs(at(after, "Hand.L", size) - at(before, "Hand.L", size)).max() < 0.6
    assert jolt(after, "Forearm.L", size) < jolt(before, "Forearm.L", size) / 4


@every_body
def test_a_jump_of_the_hips_that_the_spine_makes_up_for_jolts_no_hand(rate, size):
    walk = gait.walk(rate, 4)
    jump = quaternion.from_rotation_vector(np.outer(walk.times >= 2, 0.22 * X))
    # The spine gives way in small parts, each too slight to be a pop of its own.
    walk = turned_in_world(walk, "Hips", jump, ["Thigh.L", "Thigh.R", "Chest"])
    before, after = fixed("pop", walk, size)
    sound = clip_of(gait.walk(rate, 4), size)
    for bone in ("Head", "Hand.L", "Hand.R"):
        assert jolt(after, bone, size) < jolt(sound, bone, size) + 0.6 < jolt(before, bone, size)


def test_a_leg_takes_its_jump_while_it_swings():
    walk = gait.walk(60, 4)
    lift_off = gait.strike("L", 1) + gait.TOE_OFF * gait.CYCLE_S
    weight = (walk.times >= lift_off - 0.02) * (1 - ease(walk.times, lift_off + 0.1, lift_off + 0.45))
    before, after = fixed("pop", defects.turned(walk, "Thigh.L", np.outer(weight, -9 * Y)))
    planted = slice(round(60 * (lift_off - 0.45)), round(60 * (lift_off - 0.05)))
    assert np.ptp(at(after, "Toe.L")[planted] - at(before, "Toe.L")[planted], axis=0).max() < 1


def on_a_pose(walk, degrees):
    """The walk's skeleton with each arm this far below a T at rest, and its keys counted from there."""
    offsets, turns = gait.OFFSETS.copy(), walk.turns.copy()
    for side, sign in gait.SIDES.items():
        upper, lower, hand = (gait.NAMES.index(f"{name}.{side}") for name in ("UpperArm", "Forearm", "Hand"))
        hanging = np.degrees(np.arctan2(abs(offsets[lower, 0]), -offsets[lower, 2]))
        raised = gait.about(Y, np.radians([-sign * (90 - degrees - hanging)]))[0]
        offsets[[lower, hand]] = quaternion.rotate(raised, offsets[[lower, hand]])
        turns[:, [upper, lower, hand]] = quaternion.multiply(turns[:, [upper, lower, hand]], quaternion.inverse(raised))
        turns[:, [lower, hand]] = quaternion.multiply(raised, turns[:, [lower, hand]])
    return offsets, turns


@pytest.mark.parametrize("degrees", [35, 55])
@pytest.mark.parametrize("keys_count_from", ["parent", "rest pose"])
def test_keys_for_a_t_pose_on_a_rig_in_an_a_pose_get_one_turn_for_each_arm(degrees, keys_count_from):
    walk = gait.walk(30, 3)
    (offsets, own), (_, for_t_pose) = on_a_pose(walk, degrees), on_a_pose(walk, 0)
    if keys_count_from == "rest pose":
        for_t_pose = own.copy()
        for side, sign in gait.SIDES.items():
            arm = gait.NAMES.index(f"UpperArm.{side}")
            for_t_pose[:, arm] = quaternion.multiply(gait.about(Y, np.radians([sign * degrees])), own[:, arm])
    true, wrong = (
        array_clip.from_arrays(gait.PARENTS, 30, offsets, turns, walk.root, gait.NAMES) for turns in (own, for_t_pose)
    )
    assert found("rest_pose", true) == []
    assert [each.bone for each in found("rest_pose", wrong)] == ["UpperArm.L", "UpperArm.R"]
    session = Session(ArrayDraft(wrong), Settings(only=["rest_pose", "self_penetration"]))
    assert [(each.fix, each.status) for each in FixOptions().carry_out(session)] == [("remove_bias", "applied")] * 2
    elbows = [at(clip, "Forearm.L") for clip in (session.analysis.subject.clip, true)]
    assert np.abs(np.subtract(*elbows)).max() < 1.5


def test_folded_arms_are_no_wrong_rest_pose():
    walk = standing(30)
    for side, sign in gait.SIDES.items():
        walk = biased(biased(walk, f"UpperArm.{side}", sign * 30 * Y), f"UpperArm.{side}", -40 * X)
    assert found("rest_pose", walk) == []
