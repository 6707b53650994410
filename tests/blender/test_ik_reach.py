"""An IK leg whose target is out of reach: its knee pops, and a fix has to move the target itself."""

from dataclasses import replace

import bpy  # noqa: F401 - bmesh can only be imported after it
import numpy as np

import scenes
from example import defects, gait
from example.gait import Y, Z, ease
from keyed import all_keys, changed_bones, heads, thin_out
from motion_quality import api
from poses import standing
from walks import defects_in


def ik_rig(walk, hips=0.0, target=0.0):
    """Each foot follows a control. `hips` and `target` are (N,) meters up, the latter for the left control."""
    bones = scenes.bones_of(walk)
    raised = scenes.bones_of(replace(walk, root=walk.root + np.outer(hips, Z)))
    for side in gait.SIDES:
        foot, knee = bones[f"Foot.{side}"], bones[f"Shin.{side}"].head - 0.03 * Y
        places = foot.positions + np.outer(target, Z) * (side == "L")
        raised[f"IK.{side}"] = replace(foot, parent=None, positions=places, options={"use_deform": False})
        for name in ("Thigh", "Shin", "Foot", "Toe"):
            raised[f"{name}.{side}"] = replace(raised[f"{name}.{side}"], positions=None)
        raised[f"Thigh.{side}"] = replace(raised[f"Thigh.{side}"], tail=knee)
        raised[f"Shin.{side}"] = replace(raised[f"Shin.{side}"], head=knee)
    rig = scenes.build(raised)
    for side in gait.SIDES:
        for name, kind in (("Shin", "IK"), ("Foot", "COPY_ROTATION")):
            constraint = rig.pose.bones[f"{name}.{side}"].constraints.new(kind)
            constraint.target, constraint.subtarget = rig, f"IK.{side}"
        rig.pose.bones[f"Shin.{side}"].constraints[0].chain_count = 2
    return rig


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
