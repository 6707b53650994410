"""Laps on a path, skids, and the seams of cycles."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import cycling
import scenes
from cycling import LAP
from example import defects, gait
from files import checked
from keyed import heads, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion
from walks import check, write_bvh

SLIDES = api.Settings(only=["foot_slide", "loop_seam"])


def found(rig):
    report = api.check_armature(rig, settings=SLIDES)
    return report, [each for each in report.findings if each.severity != "info"]


@pytest.mark.parametrize("timing", ["keys", "modifier", "factor"])
def test_every_lap_on_a_path_is_judged_and_a_sound_one_passes(scene, timing):
    report, findings = found(cycling.on_a_path(cycling.cycle(), timing=timing))
    assert (report.frame_start, report.frame_end, findings) == (1, 3 * LAP + 1, [])


def test_a_skid_in_a_later_lap_has_the_size_that_blender_shows(scene):
    rig = cycling.on_a_path(cycling.cycle(), turn=120)
    findings = found(rig)[1]
    assert {each.check for each in findings} == {"foot_slide"} and min(each.frame_end for each in findings) > LAP
    worst = max(findings, key=lambda each: each.value)
    frames = np.arange(worst.frame_start, worst.frame_end + 1)
    true = wander(heads(rig, frames, [worst.bone.replace("Foot", "Toe")])[:, 0])
    assert "Skids" in worst.message and true > 8 and worst.value == pytest.approx(true, rel=0.25)


def test_laps_beyond_a_manual_range_get_a_note_and_no_fix(scene):
    rig = cycling.on_a_path(cycling.cycle(), pace=0.75)
    action = rig.animation_data.action
    action.use_frame_range, action.frame_start, action.frame_end = True, 1, LAP + 1
    report, _ = found(rig)
    assert report.frame_end == LAP + 1 and any("every lap" in note for note in report.notes)
    assert {each.status for each in api.fix_armature(rig, settings=SLIDES).repairs} == {"refused"}


@pytest.mark.parametrize(
    ("pivot", "is_skid"), [(gait.HEEL, False), (gait.BALL, False), ((gait.HEEL + gait.BALL) / 2, True)]
)
def test_a_flat_foot_may_pivot_on_its_heel_or_its_ball(scene, pivot, is_skid):
    bones, times = (
        scenes.bones_of(
            gait.Walk(30, np.tile(gait.HEADS[0], (61, 1)), np.tile(quaternion.IDENTITY, (61, len(gait.NAMES), 1)))
        ),
        np.arange(61) / 30,
    )
    turns, center = gait.about(gait.Z, np.radians(40) * gait.ease(times, 0.7, 1.3)), bones["Foot.L"].head + pivot
    for name in ("Foot.L", "Toe.L"):
        bones[name] = replace(
            bones[name], turns=turns, positions=center + quaternion.rotate(turns, bones[name].head - center)
        )
    report = api.check_armature(scenes.build(bones), settings=api.Settings(only=["foot_slide"], profile="game"))
    assert ["Skids" in each.message for each in report.findings] == [True] * is_skid


def test_the_seam_of_a_cycle_on_a_turning_path_is_found_and_closed(scene):
    walk = gait.walk(30, gait.CYCLE_S)
    rig = cycling.cycle(defects.turned(walk, "UpperArm.R", np.outer(walk.times * 8, gait.X)))
    cycling.on_a_path(rig, laps=2, turn=60)

    def jump():
        return 100 * np.linalg.norm(np.diff(heads(rig, [LAP + 1, LAP + 1.02], ["Hand.R"]), axis=0))

    (seam,) = [each for each in found(rig)[1] if each.check == "loop_seam"]
    assert (seam.bone, seam.frame_end) == ("UpperArm.R", LAP + 1) and jump() > 6
    api.fix_armature(rig, settings=api.Settings(only=["loop_seam"]))
    assert jump() < 0.3


def rows(walk, chosen):
    return replace(walk, root=walk.root[chosen], turns=walk.turns[chosen])


@pytest.mark.parametrize("rate", [30, 120])
@pytest.mark.parametrize(("fault", "words"), [("none", None), ("held", "alike"), ("snapped", "hitches"), ("cut", "4")])
def test_a_fault_in_the_last_frames(rate, fault, words):
    walk, few = cycling.in_place(gait.walk(rate, gait.CYCLE_S)), 4 * rate // 30
    every = np.arange(len(walk.root))
    chosen = {"none": every, "held": [*every, *[-1] * few], "snapped": [*every[:-few], -1], "cut": every[:-few]}[fault]
    for loop in (True, None):  # a cycle in place needs no setting, and then gets a note
        findings = check(rows(walk, chosen), only=["loop_seam"], loop=loop).findings
        assert [(each.severity == "info", each.tools) for each in findings] == [(not loop, ("make_loop",))] * bool(
            words
        )
        assert not words or (fault == "cut" and "frames short" in findings[0].message) or words in findings[0].message


def test_a_hitch_is_bridged(scene):
    sound = cycling.in_place(gait.walk(30, gait.CYCLE_S))
    true = heads(scenes.build(scenes.bones_of(sound), "Sound"), range(1, LAP + 2), ["Hand.L"])
    rig = cycling.cycle(defects.turned(sound, "UpperArm.L", np.outer(np.arange(LAP + 1) == LAP - 1, 12 * gait.X)))
    (repair,) = api.fix_armature(rig, settings=api.Settings(only=["loop_seam"])).repairs
    assert repair.status == "applied" and np.abs(heads(rig, range(1, LAP + 2), ["Hand.L"]) - true).max() < 0.01


@pytest.mark.parametrize(("name", "notes"), [("Walk_Loop", 1), ("WalkCycle02", 1), ("bicycle", 0), ("loop_start", 0)])
def test_a_clip_that_is_named_a_loop_gets_a_note(tmp_path, name, notes):
    (file,) = api.check(write_bvh(tmp_path / f"{name}.bvh", gait.walk(30, 1.7)), settings=SLIDES)
    assert [(each.check, each.severity) for each in file.clips[0].findings] == [("loop_seam", "info")] * notes


def test_a_first_key_later_than_zero_stalls_an_engine(scene, tmp_path):
    assert actions.active_track(cycling.cycle()).key_frames()[0] == 1
    for is_sound in (True, False):
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / f"{is_sound}.glb"), export_anim_slide_to_zero=is_sound)
    for is_sound in (True, False):
        (clip,) = checked(tmp_path / f"{is_sound}.glb", only=SLIDES.only, loop=True)
        assert [(each.severity, "0.033 s" in each.message) for each in clip.findings] == [("warning", True)] * (
            not is_sound
        )
