"""Two characters that pass through each other."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import motions
import scenes
from example import gait
from example.gait import X, Y
from holding import FRAMES, bump, clip_of, fixed, found, rig_of
from keyed import all_keys, as_bytes, heads
from motion_quality import api
from motion_quality.core.analysis.run import analyze
from motion_quality.core.math.arrays import length
from motion_quality.ui.state import current

pytestmark = pytest.mark.usefixtures("scene")

HANGING = (0.26, 0, 0.93), (-0.26, 0, 0.93)


def passing(apart):
    first, second = (scenes.build(scenes.bones_of(gait.walk(30, 3)), name) for name in "AB")
    second.location, second.rotation_euler.z = (apart, -2.9, 0), np.pi
    return first, second


def test_walkers_that_pass_each_other_do_not_collide():
    assert [found(each, "collision", with_notes=True) for each in passing(0.6)] == [[], []]


def test_walkers_that_go_through_each_other_are_both_named_and_need_other_paths():
    first, second = passing(0.08)
    nearest = FRAMES[np.argmin(length(np.subtract(*(heads(e, FRAMES[:91], ["Hips"])[:, 0] for e in (first, second)))))]
    (own,), (other,) = found(first, "collision"), found(second, "collision")
    assert (own.other, other.other, own.severity) == ("B", "A", "error") and "'A' and 'B'" in own.message
    assert own.frame_start < nearest < own.frame_end
    keys = as_bytes(all_keys(first))
    (repair,) = fixed(first, "collision").repairs
    assert repair.status == "refused" and "paths of 'A' and 'B' must change" in repair.message
    assert as_bytes(all_keys(first)) == keys


def test_a_skin_makes_a_body_wider():
    first, second = passing(0.45)
    assert found(first, "collision") == []
    for rig in (first, second):
        scenes.worn(rig, "Chest", (-0.5, -0.3, 1.1), (0.5, 0.3, 1.45)).parent = rig
    assert "Chest" in [each.bone for each in found(first, "collision")]


def test_a_hug_is_no_collision():
    around = (0.2, -0.4, 1.3), (-0.2, -0.4, 1.2)
    pair = rig_of(clip_of(*around), "A"), rig_of(clip_of(*around), "B", at=(0.05, -0.2, 0))
    assert [found(each, "collision", with_notes=True) for each in pair] == [[], []]


def test_an_arm_through_a_partner_is_pushed_out():
    punch = np.array([0.26, -0.1, 1.2]) + np.outer(bump(1.2, 2.8, 0.5), -0.33 * Y - 0.18 * X)
    first = rig_of(clip_of(punch, HANGING[1]), "A")
    second = rig_of(clip_of(*HANGING), "B", at=(0, -0.48, 0))

    def from_spine_cm():
        hand, spine = heads(first, FRAMES, ["Hand.L"]), heads(second, FRAMES, ["Chest"])
        return 100 * length((hand - spine)[:, 0, :2]).min()

    (own,), (other,) = found(first, "collision"), found(second, "collision")
    assert (own.bone, own.other, other.other, other.other_bone) == ("Hand.L", "B", "A", "Hand.L")
    before = from_spine_cm()
    assert [each.status for each in fixed(second, "collision").repairs] == ["refused"]
    assert {each.status for each in fixed(first, "collision").repairs} == {"applied"}
    assert before < 10 < 14 < from_spine_cm() and found(second, "collision") == []


def test_the_source_of_a_retarget_and_a_hidden_character_are_no_partners():
    first, second = passing(0.08)
    second.hide_set(True)
    scenes.build(scenes.bones_of(gait.walk(30, 3)), "Source").location.x = 0.03
    report = api.check_armature(first, settings=api.Settings(only=["collision"]))
    assert report.findings == () and any("'Source' stands inside" in note for note in report.notes)


def test_moving_a_partner_puts_the_findings_out_of_date(extension):
    first, second = passing(0.08)
    bpy.context.view_layer.objects.active = first
    extension.analyze()
    assert "collision" in [each.check for each in current.result(bpy.context).report.findings]
    second.location.x = 2
    assert current.result(bpy.context) is None


def test_a_take_that_does_not_play_is_checked_against_the_partner_in_the_same_take():
    first, second = passing(0.08)
    for rig in (first, second):
        action = rig.animation_data.action
        action.name, action.use_fake_user, rig.animation_data.action = f"{rig.name}|Meet", True, None

    def others():
        report = api.check_armature(first, action=bpy.data.actions["A|Meet"], settings=api.Settings(only=["collision"]))
        return [each.other for each in report.findings]

    assert others() == ["B"]
    action.name = "B|Alone"
    assert others() == []


@pytest.mark.parametrize(("height", "others"), [(0.0, []), (0.45, ["Rig"])])
def test_a_dog_passes_a_person_s_feet_but_not_through_its_trunk(height, others):
    dog, person = motions.trot(), clip_of(*HANGING)
    middle = dog.positions[len(dog.frames) // 2, 0] * (X + Y) + 0.5 * X * (not height)
    person = replace(person, positions=person.positions + middle - height * gait.Z)
    report = analyze(replace(dog, partners=(person,)), api.Settings(only=["collision"]))
    assert report.checks["collision"].reason is None and sorted({each.other for each in report.findings}) == others
