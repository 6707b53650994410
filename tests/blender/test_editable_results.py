"""A fix of a hand-keyed curve changes as few of the animator's keys as it can, and says what that leaves."""

import bpy
import numpy as np
import pytest

from example.gait import X, Y, Z
from keyed import all_keys, as_bytes, changed, curve, heads
from motion_quality import api
from motion_quality.blender.keys import keys
from motion_quality.core.math.arrays import length
from motion_quality.ui.state import applied, results
from rigs import hand_keyed, hand_keyed_walk
from shots import edit, shift, turn

POP, GROUND = (api.Settings(only=[check]) for check in ("pop", "ground_penetration"))


def standing():
    still = {1: 0 * X, 60: 0 * X}
    return hand_keyed({"Hips": {1: -0.06 * Z, 30: 0.03 * X - 0.07 * Z, 60: -0.06 * Z}, "IK.L": still, "IK.R": still})


def new_keys(before, after):
    """By curve, the keys on frames that had none."""
    fresh = {
        at: own[keys.places(keys.frames(own), keys.frames(before.get(at, own[:0]))) < 0] for at, own in after.items()
    }
    return {address: own for address, own in fresh.items() if len(own)}


def poses_stay(before, after):
    return all({*map(tuple, own["co"])} <= {*map(tuple, after[address]["co"])} for address, own in before.items())


def test_a_stray_key_is_moved_and_nothing_else(extension):
    turn(rig := standing(), "UpperArm.L", {1: 0, 29: -30, 30: -60, 31: -32, 60: -50})
    before = all_keys(rig)
    assert api.fix_armature(rig, settings=POP).findings == ()
    assert {frame for frames in changed(before, all_keys(rig)).values() for frame in frames} == {30}
    early, middle, late = heads(rig, [29, 30, 31], ["Hand.L"])[:, 0]
    assert length(middle - (early + late) / 2) < 0.01


@pytest.mark.parametrize(("held_from", "added"), [(21, []), (5, [20])])
def test_a_constant_key_eases_over_and_a_long_hold_lasts(extension, held_from, added):
    turn(rig := standing(), "UpperArm.L", {1: -10, held_from: -10, 30: -50, 60: -60})
    edit(rig, "UpperArm.L", held_from, interpolation="CONSTANT")
    before, held = all_keys(rig), heads(rig, range(1, 20), ["Hand.L"])
    assert api.fix_armature(rig, settings=POP).findings == ()
    after = all_keys(rig)
    fresh = np.unique([keys.frames(own) for own in new_keys(before, after).values()])
    assert poses_stay(before, after) and fresh == pytest.approx(added, abs=2)
    assert heads(rig, range(1, 20), ["Hand.L"]) == pytest.approx(held, abs=1e-5)
    assert length(np.diff(heads(rig, range(15, 36), ["Hand.L"])[:, 0], 2, axis=0)).max() < 0.04


def test_a_loop_is_closed_by_repeating_its_first_keys(extension):
    turn(rig := standing(), "UpperArm.L", {1: 0, 20: -30, 40: -60, 60: -12})
    shift(rig, "Hips", {60: 0.002 * X - 0.08 * Z})
    rig.animation_data.action.use_cyclic = True
    before = all_keys(rig)
    report = api.fix_armature(rig, settings=api.Settings(only=["loop_seam"]))
    after = all_keys(rig)
    assert report.findings == () and "repeat the first" in report.repairs[0].message
    assert {frame for frames in changed(before, after).values() for frame in frames} == {60}
    assert max(abs(own["co"][0, 1] - own["co"][-1, 1]) for own in after.values()) < 1e-5


def test_closing_a_loop_keeps_its_travel(extension):
    turn(rig := standing(), "UpperArm.L", {1: 0, 20: -30, 40: -60, 60: -12})
    for name in ("IK.L", "IK.R", "Hips"):
        shift(rig, name, {60: -0.3 * Y - 0.06 * Z * (name == "Hips")})
    rig.animation_data.action.use_cyclic = True
    assert api.fix_armature(rig, settings=api.Settings(only=["loop_seam"])).findings == ()
    first, last = heads(rig, [1, 60], ["Hips", "Hand.L"])
    assert length(last - first + 0.3 * Y).max() < 0.01


def test_a_plant_that_is_moved_after_its_lock_moves_as_one(extension):
    rig = hand_keyed_walk(-0.07 * Y)
    assert [repair.fix for repair in api.fix_armature(rig).repairs] == ["lock_foot"]
    own = curve(rig, "IK.L", "location", 1)
    for key in (key for key in own.keyframe_points if key.co.x in (33, 51)):
        key.co_ui.y += 0.03
    own.update()
    assert np.ptp(heads(rig, range(33, 52), ["Foot.L"])[:, 0], axis=0).max() < 1e-3


def depth_cm(rig):
    heights = heads(rig, range(1, 61), ["Toe.L"])[:, 0, 2]
    return 100 * (heights[0] - heights.min())


def test_a_stray_handle_that_sinks_a_toe_is_all_that_changes(extension):
    turn(rig := standing(), "IK.L", {1: 0, 15: 0, 45: 0})
    key = curve(rig, "IK.L", "rotation_quaternion", 1).keyframe_points[1]
    key.handle_left_type = key.handle_right_type = "FREE"
    key.handle_right.y = 0.5
    before = all_keys(rig)
    assert depth_cm(rig) > 5 and api.fix_armature(rig, settings=GROUND).findings == ()
    assert list(changed(before, all_keys(rig)).values()) == [[15]] and depth_cm(rig) < 0.1


def toe_that_dips():
    """The foot tips over faster than it rises, so its toe goes through the floor between two sound poses."""
    shift(rig := standing(), "IK.L", {10: 0 * X, 24: 0.16 * Z + 0.3 * Y, 60: 0.16 * Z + 0.3 * Y})
    turn(rig, "IK.L", {1: 0, 10: 0, 16: 110, 60: 110})
    return rig


def test_breakdowns_keep_the_poses_at_any_strength(extension):
    rig = toe_that_dips()
    before, deep = all_keys(rig), depth_cm(rig)
    extension.analyze()
    extension.fix(
        index=[finding.check for finding in results.shown(bpy.context).report.findings].index("ground_penetration"),
        fix="lift_to_ground",
    )
    (entry,), left = applied.entries(rig), depth_cm(rig)
    assert left < deep / 4
    fresh = new_keys(before, all_keys(rig))
    assert all(len(own) <= 2 and (own["type"] == keys.BREAKDOWN).all() for own in fresh.values())
    sound = {address: own[own["co"][:, 0] != 16] for address, own in before.items()}  # that pose is in the floor
    assert fresh and poses_stay(sound, all_keys(rig))

    extension.set_strength(number=entry.id, strength=0.5)
    assert depth_cm(rig) == pytest.approx((deep + left) / 2, abs=0.5)
    assert {at: len(own) for at, own in new_keys(before, all_keys(rig)).items()} == {
        at: len(own) for at, own in fresh.items()
    }
    extension.set_strength(number=entry.id, strength=1)
    extension.revert()
    assert as_bytes(all_keys(rig)) == as_bytes(before)


def test_exact_bakes_at_once(extension):
    rig = toe_that_dips()
    before, deep = all_keys(rig), depth_cm(rig)
    api.fix_armature(rig, settings=GROUND, exact=True)
    fresh = np.concatenate(list(new_keys(before, all_keys(rig)).values()))
    assert (fresh["type"] == keys.GENERATED).all() and depth_cm(rig) < deep / 4


def test_smoothing_a_shake_of_broken_handles_keeps_the_swing_that_the_last_one_shapes(extension):
    turn(rig := standing(), "UpperArm.L", {**dict.fromkeys(range(1, 36, 2), -20), 60: -40})
    offsets = [*np.random.default_rng(0).normal(0, 0.1, 17), 0.6]
    for key, offset in zip(curve(rig, "UpperArm.L").keyframe_points, offsets, strict=False):
        key.handle_left_type = key.handle_right_type = "FREE"
        key.handle_right.y += offset
    before = heads(rig, range(1, 61), ["Hand.L"])
    report = api.fix_armature(rig, settings=api.Settings(only=["jitter"]))
    assert [repair.status for repair in report.repairs] == ["applied"] and report.findings == ()
    assert length(heads(rig, range(1, 61), ["Hand.L"]) - before).max() < 0.05


def test_a_fix_that_is_taken_back_leaves_the_signs_of_zeros(scene):
    zeros = keys.read(own := curve(standing(), "Hips", "location", 1))
    zeros["co"][:, 1] = -0.0
    changed_sign = zeros.copy()
    changed_sign["co"][:, 1] = 0.0
    keys.write(own, changed_sign)
    keys.write(own, zeros, changed_sign)
    assert keys.read(own).tobytes() == zeros.tobytes()
