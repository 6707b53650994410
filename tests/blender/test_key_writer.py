"""Seeded properties of the key writer and its patches, on real F-Curves."""

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from example import character, gait
from keyed import curve as curve_of
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import keys
from motion_quality.blender.keys.curves import Address, Edit

TOLERANCE = 0.002
FRAMES = np.arange(1.0, 122)
HANDLES = ["AUTO_CLAMPED", "AUTO", "VECTOR", "ALIGNED", "FREE"]
cases = given(
    seed=st.integers(0, 10**6),
    gap=st.sampled_from([1, 1, 4, 12, 30]),
    interpolation=st.sampled_from(["BEZIER", "BEZIER", "LINEAR", "CONSTANT", "SINE"]),
    handles=st.sampled_from(HANDLES),
    start=st.integers(0, 90),
    size=st.integers(3, 30),
)


@pytest.fixture
def address(scene):
    target = bpy.data.objects.new("Empty", None)
    target.keyframe_insert("location", index=0)
    return Address(actions.active_track(target), "location", 0)


def keyed(address, seed, gap, interpolation="BEZIER", handles="AUTO_CLAMPED"):
    curve, at = address.make(), FRAMES[::gap]
    curve.keyframe_points.clear()
    for frame, value in zip(at, np.random.default_rng(seed).normal(0, 0.02 * gap, len(at)).cumsum(), strict=True):
        curve.keyframe_points.insert(frame, value).interpolation = interpolation
    for key in curve.keyframe_points:
        key.handle_left_type = key.handle_right_type = handles
    curve.update()
    return curve


def bump(address, start, size, height=0.3):
    change = np.zeros(len(FRAMES))
    change[start + 1 : start + size - 1] = height * np.sin(np.linspace(0, np.pi, size)[1:-1]) ** 2
    edit = Edit()
    edit.add(address, FRAMES[start : start + size], change[start : start + size], TOLERANCE, 0.0)
    return edit, change


def played(curve):
    return np.array([curve.evaluate(frame) for frame in FRAMES])


@cases
def test_the_curve_plays_the_change_and_outer_keys_stay_bit_for_bit(
    address, seed, gap, interpolation, handles, start, size
):
    curve = keyed(address, seed, gap, interpolation, handles)
    before, values = keys.read(curve), played(curve)
    edit, change = bump(address, start, size)
    after = keys.read(curve)
    assert np.abs(played(curve) - values - change).max() < 1.01 * TOLERANCE
    outer = before[~np.isin(keys.frames(before), FRAMES[change != 0])]
    assert after[np.isin(keys.frames(after), keys.frames(outer))].tobytes() == outer.tobytes()
    assert gap > 1 or np.array_equal(keys.frames(after), keys.frames(before))
    edit.undo()
    assert keys.read(curve).tobytes() == before.tobytes()


@cases
def test_a_patch_goes_back_and_forth_exactly(address, seed, gap, interpolation, handles, start, size):
    curve = keyed(address, seed, gap, interpolation, handles)
    before = keys.read(curve)
    ((patch,), after) = [each.patch for each in bump(address, start, size)[0].changes()], keys.read(curve)
    assert patch.reversed().applied(after).tobytes() == before.tobytes()
    assert patch.applied(before).tobytes() == after.tobytes()


@pytest.mark.parametrize("seed", range(5))
def test_a_hand_keyed_curve_gets_few_keys(address, seed):
    curve = keyed(address, seed, 12)
    count = len(curve.keyframe_points)
    bump(address, 40, 30, height=0.1)
    assert count < len(curve.keyframe_points) <= count + 8


def test_a_channel_without_a_curve_keeps_its_value_outside_and_loses_the_curve_on_undo(address):
    other, edit = Address(address.track, "location", 1), Edit()
    change = np.sin(np.linspace(0, np.pi, 21)).round(6) ** 2
    edit.add(other, FRAMES[40:61], change, TOLERANCE, 7.0)
    assert played(other.find()) == pytest.approx(7 + np.pad(change, (40, 60)), abs=TOLERANCE)
    edit.undo()
    assert other.find() is None


def test_a_modifier_is_not_baked_into_new_keys(address):
    curve = keyed(address, 0, 12)
    curve.modifiers.new("NOISE")
    values = played(curve)
    change = bump(address, 40, 30)[1]
    assert played(curve) == pytest.approx(values + change, abs=1.01 * TOLERANCE)


def test_resample_rounds_the_samples_and_keeps_a_hold(scene):
    rig = character.rig(gait.walk(30, 3))
    for each in actions.active_track(rig).curves:
        own = keys.read(each)[::3]
        own["interpolation"] = keys.LINEAR
        keys.write(each, own)
    door = curve_of(rig, "Hand.L", index=2)
    own = keys.read(door)[[0, 13, 14, -1]]
    own["co"][:, 1] = 0, 0, 0.02, 0.02
    keys.write(door, own)
    report = api.fix_armature(rig, settings=api.Settings(only=["low_sample_rate"]))
    assert [(each.fix, each.status) for each in report.repairs] == [("resample", "applied")]
    assert curve_of(rig, "Thigh.L").keyframe_points[5].interpolation == "BEZIER"
    assert np.ptp([door.evaluate(frame) for frame in np.linspace(1, 91, 400)]) == pytest.approx(0.02, rel=1e-3)
