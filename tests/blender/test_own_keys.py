"""Hand-keyed curves keep their own keys where those can do the job."""

import bpy
import numpy as np
import pytest

from example.gait import X, Y, Z
from keyed import all_keys, as_bytes, changed, curve, heads, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.keys import keys
from motion_quality.blender.keys.curves import Address, Edit
from rigs import hand_keyed, hand_keyed_walk
from walks import kinds


def standing(left):
    hips = {1: -0.06 * Z, 30: 0.03 * X - 0.07 * Z, 60: -0.02 * X - 0.06 * Z}
    return hand_keyed({"Hips": hips, "IK.L": left, "IK.R": {1: 0 * X, 60: 0 * X}})


def frames_of(curves):
    return {address: keys.frames(each).tolist() for address, each in curves.items()}


DRIFTS = {
    "forward": (lambda: hand_keyed_walk(-0.07 * Y), 33, 51),
    "aside and linear": (lambda: hand_keyed_walk(0.05 * (X + Y), interpolation="LINEAR"), 33, 51),
    "into the floor": (lambda: hand_keyed_walk(-0.06 * Z), 33, 51),
    "between the only keys": (lambda: standing({20: 0 * X, 44: 0.07 * Y}), 20, 44),
    "on into a hold": (lambda: standing({1: 0 * X, 20: 0 * X, 40: 0.07 * X, 60: 0.07 * X}), 20, 60),
}


@pytest.mark.parametrize("drift", DRIFTS)
def test_a_drift_between_two_keys_ends_as_equal_flat_keys(extension, drift):
    make, first, last = DRIFTS[drift]
    rig, frames = make(), np.arange(first, last + 0.1, 1.5)
    before, planted = all_keys(rig), heads(rig, frames, ["Foot.L"])[:, 0]
    assert wander(planted) > 5.9 and kinds(api.fix_armature(rig)) == []
    after = all_keys(rig)
    assert frames_of(after) == frames_of(before)
    assert all(first <= frame <= last for own in changed(before, after).values() for frame in own)
    for axis in range(3):
        (own := curve(rig, "IK.L", "location", axis)).update()  # as after the animator's next edit
        assert np.ptp([own.evaluate(frame) for frame in frames]) == 0
    assert heads(rig, frames, ["Foot.L"])[:, 0] == pytest.approx(planted[[0] * len(frames)], abs=2e-4)


def test_a_slide_that_handles_make_is_mended_at_the_handles(extension):
    rig = standing({1: 0 * X, 15: 0 * X, 45: 0 * X, 60: 0 * X})
    key = curve(rig, "IK.L", "location", 0).keyframe_points[1]
    key.handle_left_type = key.handle_right_type = "FREE"
    key.handle_right.y = 0.15
    before = all_keys(rig)
    assert wander(heads(rig, range(1, 61, 2), ["Foot.L"])[:, 0]) > 6
    extension.fix_all()
    assert frames_of(all_keys(rig)) == frames_of(before)
    assert wander(heads(rig, range(1, 61, 2), ["Foot.L"])[:, 0]) < 0.05
    extension.revert()
    assert as_bytes(all_keys(bpy.context.object)) == as_bytes(before)


def test_half_a_lock_moves_the_key_half_way(extension):
    rig = hand_keyed_walk(0.07 * Y)
    before = all_keys(rig)
    extension.fix_all(strength=0.5)
    assert frames_of(all_keys(rig)) == frames_of(before)
    assert wander(heads(rig, [33, 51], ["Foot.L"])[:, 0]) == pytest.approx(3.5, abs=0.5)


def test_keys_that_must_be_added_are_of_the_generated_type(scene):
    own = curve(rig := standing({1: 0 * X, 60: 0.3 * X}), "IK.L", "location", 0)
    address = Address(actions.active_track(rig), own.data_path, 0)
    Edit().add(address, np.arange(20.0, 31), 0.05 * np.sin(np.linspace(0, np.pi, 11)).round(6) ** 2, 1e-3, 0.0)
    types = {(key.co.x in (1, 60), key.type) for key in own.keyframe_points}
    assert types == {(True, "KEYFRAME"), (False, "GENERATED")}
