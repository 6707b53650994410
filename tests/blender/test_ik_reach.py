"""An IK leg whose target is out of reach: its knee pops, and a fix has to move the target itself."""

import bpy  # noqa: F401 - bmesh can only be imported after it
import numpy as np

from example import defects, gait
from example.gait import Z, ease
from keyed import all_keys, changed_bones, heads, thin_out
from motion_quality import api
from motion_quality.blender.animation import actions
from poses import standing
from rigs import ik_rig
from walks import defects_in


def too_high(walk):
    """The hips rise at each heel strike, when they should be lowest."""
    return 0.02 + 0.04 * np.cos(4 * np.pi * (walk.times - gait.strike("L", 0)) / gait.CYCLE_S)


def knee_degrees(rig, frames):
    upper, lower = np.diff(heads(rig, frames, ["Thigh.L", "Shin.L", "Foot.L"]), axis=1).transpose(1, 0, 2)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(upper, lower), axis=1), (upper * lower).sum(axis=1)))


def test_a_knee_pop_between_hand_set_keys_is_found_and_eased_by_the_hips(scene):
    walk, frames, only = gait.walk(30, 3), np.arange(10, 80), api.Settings(only=["joint_limit"])
    rig = ik_rig(walk, hips=too_high(walk))
    thin_out(rig, 3)
    findings = defects_in(api.check_armature(rig, settings=only))
    assert findings and all("IK target is out of reach" in f.message and f.severity == "warning" for f in findings)
    keys, before = all_keys(rig), knee_degrees(rig, frames)
    assert defects_in(api.fix_armature(rig, settings=only)) == []
    after = knee_degrees(rig, frames)
    assert before.min() < 2 and after.min() > 15 and "Hips" in changed_bones(keys, all_keys(rig))
    assert np.abs(np.diff(after, 2)).max() < 0.7 * np.abs(np.diff(before, 2)).max()


def test_a_foot_whose_target_is_out_of_reach_is_mended_at_the_target(scene):
    still = defects.turned(standing(30, 4), "Head", np.outer(np.linspace(0, 40, 120), Z))
    dip = ease(still.times, 1, 1.6) - ease(still.times, 2.2, 2.8)
    rig = ik_rig(still, hips=-0.05, target=-0.15 * dip)
    frames, keys = np.arange(50, 66), all_keys(rig)
    foot, target = heads(rig, frames, ["Foot.L", "IK.L"]).transpose(1, 0, 2)
    assert (foot - target)[:, 2].min() > 0.08 and foot[:, 2].max() < 0.04
    report = api.fix_armature(rig, settings=api.Settings(only=["ground_penetration"], floor=0))
    foot, target = heads(rig, frames, ["Foot.L", "IK.L"]).transpose(1, 0, 2)
    assert defects_in(report) == [] and np.abs(foot[:, 2] - 0.08).max() < 0.012 and np.abs(foot - target).max() < 0.003
    assert changed_bones(keys, all_keys(rig)) == {"IK.L"}


def test_targets_that_were_keyed_at_a_larger_scale_are_named_as_the_cause(scene):
    rig, only = ik_rig(gait.walk(30, 3)), api.Settings(only=["bone_stretch"])
    assert defects_in(api.check_armature(rig, settings=only)) == []
    for curve in actions.active_track(rig).curves:
        if curve.data_path.endswith("location"):
            for key in curve.keyframe_points:
                key.co_ui.y *= 5
    (finding,) = defects_in(api.check_armature(rig, settings=only))
    assert (finding.cause, finding.bone, finding.fixes) == ("motion_scale", None, ())
