"""Control rigs, game skeletons and creatures: quiet when sound, and fixed where an animator would key."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import scenes
from example import character, defects, gait
from example.gait import X, Y, Z
from keyed import all_keys, changed_bones, heads, select, wander
from motion_quality import api
from motion_quality.core.math import quaternion
from rigs import CREATURES, creature, rigify
from scenes import Bone, assert_found_and_fixed, warnings_of
from walks import defects_in, kinds

SOUND = gait.walk(30, 4)
SLIDING = gait.walk(30, 4, {"L": defects.slide("L", 1, 0.07)})
PLANTED = np.arange(42, 57)
CONTROL = {"use_deform": False}


def test_rigify_is_measured_on_its_deforming_bones_and_fixed_on_its_controls(extension):
    def make(damaged):
        return rigify(gait.walk(30, 2.6, {"L": defects.slide("L", 1, 0.07 * damaged)}))

    rig, before = assert_found_and_fixed(make, [("foot_slide", "DEF-foot.L")], ["DEF-toe.L"], frames=PLANTED)
    assert defects_in(before)[0].control == "foot_ik.L"
    fixed = all_keys(rig)
    extension.revert()
    assert changed_bones(all_keys(rig), fixed) <= {"foot_ik.L", "torso"}
    select(rig, "foot_ik.L")
    extension.fix_range(fix="lock_foot", frame_start=42, frame_end=53)
    assert wander(heads(rig, PLANTED, ["DEF-toe.L"])[:, 0]) < 1


def test_rigify_follows_an_ik_fk_switch(scene):
    first, second = defects.slide("L", 1, 0.07), defects.slide("L", 3, 0.07)
    rig = rigify(gait.walk(30, 5, {"L": lambda t: first(t) + second(t)}), fk_from=85)
    before, report = all_keys(rig), api.check_armature(rig)
    assert kinds(report) == [("foot_slide", "DEF-foot.L")] * 2
    assert defects_in(report)[0].control == "foot_ik.L"
    assert defects_in(report)[1].control in ("thigh_fk.L", "shin_fk.L", "foot_fk.L")
    assert kinds(api.fix_armature(rig, frames=(100, 150))) == kinds(report)[:1]
    assert changed_bones(before, all_keys(rig)) <= {"thigh_fk.L", "shin_fk.L", "foot_fk.L", "torso"}
    assert kinds(api.fix_armature(rig)) == []
    assert max(wander(heads(rig, PLANTED + shift, ["DEF-toe.L"])[:, 0]) for shift in (0, 72)) < 1


def test_rigify_body_faults_go_to_the_controls_that_hold_them(scene):
    walk = defects.raised(gait.walk(30, 3.3), 2.5, 2.7, -0.07)
    rig = rigify(walk)
    spike = np.outer(np.arange(len(walk.root)) == 30, X * 0.3)
    scenes.key(rig, 'pose.bones["head"].rotation_quaternion', quaternion.from_rotation_vector(spike))
    before, report = all_keys(rig), api.check_armature(rig)
    assert [(each.check, each.control) for each in defects_in(report)] == [
        ("pop", "head"),
        ("ground_penetration", "torso"),
    ]
    assert kinds(api.fix_armature(rig)) == []
    assert changed_bones(before, all_keys(rig)) <= {"head", "torso", "foot_ik.L", "foot_ik.R"}
    assert heads(rig, range(70, 90), ["DEF-toe.L", "DEF-toe.R"])[..., 2].min() > 0.015


@pytest.mark.parametrize(("metarig", "feet", "hands"), [("human", 2, 2), ("wolf", 4, 0)])
def test_the_body_of_a_full_rigify_rig(scene, metarig, feet, hands):
    bpy.ops.preferences.addon_enable(module="rigify")
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    if metarig == "human":  # its deforming bones are then dozens of pieces; the wolf keeps the older kind of face
        bpy.ops.pose.rigify_upgrade_face()
    bpy.ops.pose.rigify_generate()
    scenes.key(bpy.context.object, 'pose.bones["torso"].location', np.outer(np.sin(np.arange(20) / 6), -0.03 * Z))
    report = api.check_armature(bpy.context.object)
    assert (len(report.body.feet), kinds(report)) == (feet, [])
    assert report.body.hands == ("DEF-hand.L", "DEF-hand.R")[:hands]
    assert report.body.legs[:2] == ("DEF-thigh.L", "DEF-thigh.R")
    assert report.body.spine[-1].startswith("DEF-spine")


def hand_made(walk):
    """IK legs with poles, and a foot roll that a property drives."""
    bones = scenes.bones_of(walk)
    for side in gait.SIDES:
        foot, ball = bones[f"Foot.{side}"], bones[f"Toe.{side}"]
        bones[f"boot{side}"] = replace(ball, parent=None, options=CONTROL)
        bones[f"a{side}"] = Bone(f"boot{side}", ball.head, ball.tail, options=CONTROL)
        bones[f"b{side}"] = Bone(f"a{side}", foot.head, foot.tail, options=CONTROL)
        knee = bones[f"Shin.{side}"].head
        bones[f"knee{side}"] = scenes.moved(
            Bone(None, knee - Y, knee - 1.1 * Y, options=CONTROL), walk.root + knee - gait.HEADS[0] - Y
        )
        for name in ("Thigh", "Shin", "Foot", "Toe"):
            bones[f"{name}.{side}"] = replace(bones[f"{name}.{side}"], positions=None)
        bones[f"Thigh.{side}"] = replace(bones[f"Thigh.{side}"], tail=knee - 0.004 * Y)
        bones[f"Shin.{side}"] = replace(bones[f"Shin.{side}"], head=knee - 0.004 * Y)
    rig = scenes.build(bones)
    for side in gait.SIDES:
        posed = rig.pose.bones
        for name, kind, target in (
            ("Shin", "IK", "b"),
            ("Foot", "COPY_ROTATION", "b"),
            ("Toe", "COPY_ROTATION", "boot"),
        ):
            constraint = posed[f"{name}.{side}"].constraints.new(kind)
            constraint.target, constraint.subtarget = rig, target + side
        ik = posed[f"Shin.{side}"].constraints[0]
        ik.chain_count, ik.pole_target, ik.pole_subtarget, ik.pole_angle = 2, rig, f"knee{side}", -np.pi / 2
        posed[f"boot{side}"]["roll"], posed[f"a{side}"].rotation_mode = 0.0, "XYZ"
        bend = quaternion.to_rotation_vector(walk.turns[:, gait.NAMES.index(f"Toe.{side}")])[:, 0]
        scenes.key(rig, f'pose.bones["boot{side}"]["roll"]', -bend * posed[f"a{side}"].bone.matrix_local[0][0])
        driver = posed[f"a{side}"].driver_add("rotation_euler", 0).driver
        driver.type, source = "SUM", driver.variables.new().targets[0]
        source.id, source.data_path = rig, f'pose.bones["boot{side}"]["roll"]'
    return rig


def test_a_hand_made_rig_with_poles_and_a_driven_foot_roll(extension):
    rig, before = assert_found_and_fixed(
        lambda bad: hand_made(SLIDING if bad else SOUND), [("foot_slide", "Foot.L")], ["Toe.L"], frames=PLANTED
    )
    fixed = all_keys(rig)
    extension.revert()
    assert defects_in(before)[0].control == "bootL"
    assert "bootL" in changed_bones(all_keys(rig), fixed) <= {"bootL", "kneeL", "Hips"}


def test_a_target_that_is_another_object_is_named(scene):
    rig, target = character.rig(SOUND), bpy.data.objects.new("Look At", None)
    scenes.key(target, "rotation_euler", np.outer(np.arange(121) == 30, X * 0.3) + X * np.pi / 2)
    rig.pose.bones["Head"].constraints.new("COPY_ROTATION").target = target
    (repair,) = api.fix_armature(rig).repairs
    assert (repair.status, "follows the object 'Look At'" in repair.message) == ("refused", True)


def game_skeleton(walk, has_toes=True):
    """In cm under a rotated object, with a prefix, a static root, twist and IK bones, and tails any way."""
    bones, rng = scenes.bones_of(walk), np.random.default_rng(0)
    bones["root"], bones["Hips"] = Bone(None, np.zeros(3), Z), replace(bones["Hips"], parent="root")
    for side in gait.SIDES:
        shin = bones[f"Shin.{side}"]
        bones[f"calf_twist.{side}"] = Bone(f"Shin.{side}", (shin.head + shin.tail) / 2, shin.tail)
        bones[f"thigh_twist.{side}"] = Bone(f"Thigh.{side}", shin.head + 0.2 * Z, shin.head)
        bones[f"ik_foot.{side}"] = replace(bones[f"Foot.{side}"], parent="root")
        if not has_toes:
            del bones[f"Toe.{side}"]
    bones = {
        f"rig:{name}": replace(
            bone, parent=bone.parent and f"rig:{bone.parent}", tail=bone.head + rng.normal(0, 0.05, 3)
        )
        for name, bone in bones.items()
    }
    return scenes.build(bones, space=np.array(Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix.Scale(0.01, 4)))


@pytest.mark.parametrize("has_toes", [True, False])
def test_a_game_skeleton(has_toes):
    watched, frames = ["rig:Foot.L", "rig:ik_foot.L"], PLANTED[:-4]
    assert_found_and_fixed(
        lambda bad: game_skeleton(SLIDING if bad else SOUND, has_toes),
        [("foot_slide", "rig:Foot.L")],
        watched,
        frames=frames,
    )


def test_a_chibi():
    def make(damaged):
        def stretched(points):  # a huge head and trunk on short legs
            return points * 0.4 + np.maximum(points[..., 2:] - 0.95, 0) * Z * 0.9

        bones = scenes.bones_of(SLIDING if damaged else SOUND)
        for name, bone in bones.items():
            is_leg = name.startswith(("Hips", "Thigh", "Shin", "Foot", "Toe"))
            bones[name] = replace(
                bone,
                head=stretched(bone.head),
                tail=stretched(bone.tail),
                positions=bone.positions * 0.4 if is_leg else None,
            )
        return scenes.build(bones)

    assert_found_and_fixed(make, [("foot_slide", "Foot.L")], ["Toe.L"], within_cm=0.5, frames=PLANTED)


@pytest.mark.parametrize("kind", CREATURES)
def test_a_creature(scene, kind):
    feet = api.check_armature(creature(kind, False)).body.feet
    assert len(feet) == 2 * len(CREATURES[kind])
    (foot,) = [name for name in feet if name.startswith("n0L")]
    assert_found_and_fixed(lambda bad: creature(kind, bad), [("foot_slide", foot)], ["n0Ld"], frames=range(63, 79))


def test_a_snake_skips_the_foot_checks_with_a_reason():
    def make(damaged):
        rig = scenes.build({f"s{at}": Bone(f"s{at - 1}", 0.1 * at * Y, 0.1 * (at + 1) * Y) for at in range(14)})
        for at in range(14):
            angles = 0.2 * np.sin(np.arange(100) / 8 - at) + 0.3 * (np.arange(100) == 50) * (damaged and at == 6)
            scenes.key(rig, f'pose.bones["s{at}"].rotation_quaternion', gait.about(Z, angles))
        return rig

    _, before = assert_found_and_fixed(make, [("pop", "s6")], ["s13"])
    assert (before.checks["foot_slide"].status, before.checks["foot_slide"].reason) == ("skipped", "No legs were found")


@pytest.mark.parametrize("way", ["hidden", "override", "linked"])
def test_a_rig_that_is_hidden_or_from_a_library(scene, tmp_path, way):
    def make(damaged):
        rig = character.rig(SLIDING if damaged else SOUND)
        rig.hide_viewport = way == "hidden"
        if way != "hidden":
            path, track = str(tmp_path / f"{damaged}.blend"), scenes.actions.active_track(rig)
            bpy.data.libraries.write(path, {rig})
            bpy.data.objects.remove(rig)
            with bpy.data.libraries.load(path, link=True) as (_, loaded):
                loaded.objects = ["Mannequin"]
            bpy.context.scene.collection.objects.link(rig := loaded.objects[0])
            if way == "override":
                rig = rig.override_create(remap_local_usages=True)
                scenes.actions.assign(rig, track)
        return rig

    rig = make(True)
    assert warnings_of(rig) == [("foot_slide", "Foot.L")]
    (repair,) = api.fix_armature(rig).repairs
    if way == "linked":
        assert (repair.status, "linked from another file" in repair.message) == ("refused", True)
    else:
        rig.hide_viewport = False
        assert wander(heads(rig, PLANTED, ["Toe.L"])[:, 0]) < 1


def test_of_two_characters_only_the_one_at_fault_is_changed(scene):
    sound, sliding = character.rig(SOUND, "Sound"), character.rig(SLIDING, "Sliding")
    character.skin(sound)
    before = all_keys(sound)
    assert [len(api.fix_armature(rig).repairs) for rig in (sound, sliding)] == [0, 1]
    assert (changed_bones(before, all_keys(sound)), api.check_armature(sliding).body.ground) == (set(), ())
