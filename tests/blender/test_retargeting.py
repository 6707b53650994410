"""Retarget, measured on what Blender plays."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import holding
import motions
import rigs
import scenes
import skeletons
from example import gait
from example.gait import Y
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.io.clips import Take
from motion_quality.blender.retarget import retargeting
from motion_quality.core.math.arrays import length, unit
from retargets import bones, character, degrees_between, played, slide_cm, walker

QUICK = api.Settings(only=["foot_slide"])
FRAMES = range(1, 73)
LEG, ARM = ["Thigh.L", "Shin.L", "Foot.L", "Toe.L"], ["UpperArm.R", "Forearm.R", "Hand.R"]
TURNED_AND_SMALL = np.array(Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(0.01, 4))


def retarget(source, target, **more):
    return api.retarget_armature(source, target, **{"settings": QUICK} | more)


@pytest.mark.parametrize(("legs", "arms_down", "space"), [(1.2, 0, None), (0.55, 0.8, TURNED_AND_SMALL)])
def test_a_walk_keeps_its_poses_and_its_footfalls_on_other_legs(scene, legs, arms_down, space):
    source, hero = walker(), character(bones(legs, arms_down), space=space)
    report = retarget(source, hero)
    model, leg = played(source, LEG, FRAMES), played(hero, ["femur.L", "tibia.L", "foot.L", "ball.L"], FRAMES)
    arm = played(hero, ["humerus.R", "ulna.R", "palm.R"], FRAMES)
    assert degrees_between(played(source, ARM, FRAMES), arm).max() < 1
    assert np.median(degrees_between(model[:, :3], leg[:, :3])) < 7
    assert slide_cm(model[:, 3], leg[:, 3]) < 1
    assert np.percentile(leg[:, 3, 2], 25) == pytest.approx(2, abs=1.5)
    ratio = length(np.diff(leg[0, :3], axis=0)).sum() / length(np.diff(model[0, :3], axis=0)).sum()
    assert np.ptp(leg[:, 0, 1]) == pytest.approx(ratio * np.ptp(model[:, 0, 1]), rel=0.04)
    assert hero.animation_data.action.name == report.action and report.conversion.pairs["tibia.L"] == "Shin.L"


@pytest.mark.parametrize("is_fk", [False, True])
def test_rigify_is_keyed_on_its_controls(scene, is_fk):
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig, source = bpy.context.object, walker(1.2)
    for side in "LR":
        rig.pose.bones[f"upper_arm_parent.{side}"]["IK_FK"] = float(is_fk)
    report, frames = retarget(source, rig), range(1, 37)
    keyed = actions.active_track(rig).keyed_bones()
    assert {"torso", "foot_ik.L", "head", "forearm_fk.R" if is_fk else "hand_ik.R"} <= keyed
    assert not [name for name in keyed if name[:4] in ("DEF-", "MCH-", "ORG-") or "tweak" in name]
    model, joints = played(source, LEG + ARM, frames), "thigh.L shin.L foot.L toe.L upper_arm.R forearm.R hand.R"
    got = played(rig, [f"DEF-{name}" for name in joints.split()], frames)
    off = degrees_between(model, got)
    assert np.median(off[:, :2]) < 5 and off[:, 4:].max() < 2
    assert slide_cm(model[:, 3], got[:, 3]) < 0.5 and not report.notes


def test_a_rig_with_ik_legs_and_another_action_keeps_that_action(scene):
    rig, source = rigs.ik_rig(gait.walk(30, 1)), holding.rig_of(holding.clapping(), "Clapper")
    old, before = actions.active_track(rig), played(rig, LEG + ARM, range(1, 30, 7))
    retarget(source, rig)
    assert degrees_between(played(source, LEG[:3], FRAMES), played(rig, LEG[:3], FRAMES)).max() < 8
    actions.assign(rig, old)
    assert np.abs(played(rig, LEG + ARM, range(1, 30, 7)) - before).max() < 0.01


def test_hands_that_clap_still_meet_between_wider_shoulders(scene):
    source, hero = holding.rig_of(holding.clapping()), character(bones(shoulders=0.1))
    retarget(source, hero)
    gaps = length(np.diff(played(hero, ["palm.L", "palm.R"], range(21, 62, 10)), axis=1))
    assert np.abs(gaps - 4).max() < 1.5


def test_arms_stay_out_of_a_wider_body(scene):
    source, hero = walker(1.5), character()
    scenes.worn(hero, "belly", (-0.28, -0.2, 0.8), (0.28, 0.2, 1.2))
    for side, sign in gait.SIDES.items():
        for bone, start, end in (("humerus", 0.2, 0.47), ("ulna", 0.47, 0.72), ("palm", 0.72, 0.86)):
            low, high = sorted((sign * start, sign * end))
            scenes.worn(hero, f"{bone}.{side}", (low, -0.04, 1.39), (high, 0.04, 1.47))
    retarget(source, hero)

    def from_middle(rig, names):
        return np.abs(np.diff(played(rig, names, range(1, 45, 4))[..., 0], axis=1))

    assert from_middle(source, ["Hips", "Hand.L"]).min() < 26
    assert from_middle(hero, ["pelvis", "palm.L"]).min() > 27


def test_fingers_curl_towards_the_palm_whatever_their_axes(scene):
    made = {name: scenes.Bone(*bone) for name, bone in bones(fingers=True).items()}
    source, hero = scenes.build(made, "Source"), character(bones(arms_down=0.8, fingers=True))
    for name in ("index1.L", "index2.L"):
        axis = source.data.bones[name].matrix_local.to_3x3().inverted() @ Matrix().col[1].xyz
        scenes.key(
            source, f'pose.bones["{name}"].rotation_quaternion', gait.about(np.array(axis), np.linspace(0, 0.8, 10))
        )
    retarget(source, hero)
    finger = ["index1.L", "index2.L", "index3.L", "index3.L>"]
    model, got = played(source, finger, [1, 10]), played(hero, finger, [1, 10])
    assert unit(model[1, 3] - model[1, 2])[2] < -0.9 and degrees_between(model, got).max() < 3


def test_a_character_without_toes_and_with_a_longer_spine_is_paired(scene):
    made = bones(leg="femur tibia foot")
    made |= {"waist": ("belly", made["belly"][1] + (0, 0, 0.08), made["ribs"][1]), "ribs": ("waist", *made["ribs"][1:])}
    source, hero = walker(), character(made)
    pairs = retarget(source, hero).conversion.pairs
    assert (pairs["pelvis"], pairs["ribs"], pairs["skull"]) == ("Hips", "Chest", "Head") and "waist" in pairs
    assert np.percentile(played(hero, ["foot.L"], FRAMES)[:, 0, 2], 25) == pytest.approx(8, abs=2)


def test_a_dog_trots_on_a_larger_dog_and_is_refused_by_a_person(scene):
    source = holding.rig_of(motions.trot(), "Dog")
    large = {
        name: (parent, 2 * np.array(head), 2 * np.array(tail)) for name, (parent, head, tail) in skeletons.dog().items()
    }
    hero, person = character(large), character(name="Person")
    retarget(source, hero)
    paws = ["Paw.L>", "Hand.R>"]
    assert np.abs(played(hero, paws, FRAMES) - 2 * played(source, paws, FRAMES)).max() < 4
    count = len(bpy.data.actions)
    with pytest.raises(api.InputError, match="'Dog' has 4 legs, and 'Person' has two legs"):
        retarget(source, person)
    assert len(bpy.data.actions) == count and not person.animation_data


def test_the_report_says_that_a_slide_came_with_the_source(scene):
    walk = gait.walk(30, 2.4)
    made = scenes.bones_of(walk)
    drift = np.outer(0.12 * gait.ease(walk.times, 1.1, 1.5), Y)
    source = scenes.build({name: replace(bone, positions=bone.positions + drift) for name, bone in made.items()})
    findings = retarget(source, character(bones(0.8))).findings
    assert findings and {finding.origin for finding in findings} == {"source"}


def test_a_corrected_pair_is_used_and_saved_with_the_character(extension, tmp_path):
    source, hero = walker(1), character()
    assert bpy.ops.motion_quality.pair_bones() == {"FINISHED"}
    pair = hero.motion_quality.pairs["ulna.L"]
    assert pair.source == "Forearm.L" and not hero.animation_data
    pair.source = ""
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "hero.blend"))
    assert bpy.ops.motion_quality.retarget(source="Walker") == {"FINISHED"}
    source, hero = bpy.data.objects["Walker"], bpy.data.objects["Hero"]
    arms = (played(hero, [f"{bone}.{side}" for bone in ("humerus", "ulna", "palm")], range(1, 30)) for side in "LR")
    left, right = (degrees_between(arm[:, :2], arm[:, 1:]).max() for arm in arms)
    assert left < 5 < 10 < right
    bpy.ops.motion_quality.reset_pairing()
    assert hero.motion_quality.pairs["ulna.L"].source == "Forearm.L"
    with pytest.raises(api.InputError, match="Forearm"):
        retarget(source, hero, pairs={"ulna.L": "Forarm.L"})


def test_canceling_leaves_nothing_behind(scene):
    source, hero = walker(1), character()
    before = [set(data.keys()) for data in (bpy.data.actions, bpy.data.objects, bpy.data.scenes)]
    steps = retargeting.Retargeter(scene, hero, QUICK).retargeted(
        [retargeting.source_of(Take(source, None), hero, QUICK)]
    )
    next(done for done in steps if done > 0.4)
    steps.close()
    assert [set(data.keys()) for data in (bpy.data.actions, bpy.data.objects, bpy.data.scenes)] == before
    assert not hero.animation_data
