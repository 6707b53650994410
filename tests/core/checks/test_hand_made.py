"""What animators do on purpose is no warning, and its twin that is a mistake is one."""

from dataclasses import replace

import numpy as np
import pytest

import motions
import skeletons
from example.gait import Y, Z, ease
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motions import clock, in_a_scene, person, stand


def severities(clip, check, action="Action", **settings):
    report = analyze(replace(clip, action=action), Settings(only=[check], **settings))
    assert report.checks[check].status in ("passed", "found")
    return {verdict(finding) for finding in report.findings}


def verdict(finding):
    return "question" if "floor" in finding.answers else "info" if finding.severity == "info" else "warning"


def keyed(clip):
    return in_a_scene(clip, keying="splined")


@pytest.mark.parametrize(("lift", "expected"), [(0.12, "question"), (0.0, "warning")])
def test_the_one_planted_foot_of_a_start_may_move_but_not_beside_a_still_one(lift, expected):
    times = clock(2)
    up = ease(times, 0.4, 0.6) - ease(times, 1.3, 1.5)
    sides = {"L": np.outer(0.22 * ease(times, 0.7, 1.2), Y), "R": np.outer(lift * up, Z)}
    hips, ankles = stand(times, sides=sides)
    assert severities(keyed(person(times, hips - 0.05 * Z, ankles)), "foot_slide") == {expected}


def test_the_same_move_is_a_slide_in_capture():
    times = clock(2)
    up = ease(times, 0.4, 0.6) - ease(times, 1.3, 1.5)
    hips, ankles = stand(times, sides={"L": np.outer(0.22 * ease(times, 0.7, 1.2), Y), "R": np.outer(0.12 * up, Z)})
    assert severities(person(times, hips - 0.05 * Z, ankles), "foot_slide") == {"warning"}


def walk_in_place(unevenness=0.0):
    """Its feet go by at a speed that swings by this share."""
    walk = motions.in_place(motions.walk([0.0] * 4, rate=240))
    seconds = np.arange(0, 2.4, 1 / 30)
    rows = np.round(240 * (seconds + unevenness * np.sin(2 * np.pi * seconds / 0.6) * 0.6 / (2 * np.pi))).astype(int)
    poses = {"positions": walk.positions[rows], "rotations": walk.rotations[rows]}
    return keyed(replace(walk, fps=30.0, frames=np.arange(1.0, len(rows) + 1), **poses))


def test_uneven_steps_slide_in_a_walk_but_not_in_a_fall():
    assert "warning" in severities(walk_in_place(0.9), "foot_slide", "Walk")
    assert "warning" not in severities(walk_in_place(0.9), "foot_slide", "Falling_Loop")


def test_a_jump_from_a_walk_has_no_steady_speed():
    clip = walk_in_place(0.9)
    flown = np.clip((clip.frames - 1) / clip.fps - 0.9, 0, 0.6)
    assert "warning" not in severities(motions.raised(clip, motions.GRAVITY * flown * (0.6 - flown) / 2), "foot_slide")


def test_a_foot_that_is_dragged_forward_does_not_cancel_the_ground_speed():
    times = clock(4.8)
    plants = {side: motions.gait_plants(side, 8, 1.2, 0.72, 0.8) for side in "LR"}
    ankles = {"L": motions.steps(times, plants["L"]), "R": motions.steps(times, plants["R"], lift=0)}
    clip = motions.in_place(person(times, np.outer(-times * 0.8 / 1.2, Y) + 0.9 * Z, ankles))
    assert analyze(keyed(clip), Settings(only=["foot_slide"])).body.ground_speed == pytest.approx(0.8 / 1.2, rel=0.1)


@pytest.mark.parametrize(("seat", "expected"), [(0.08, "question"), (0.4, "warning")])
def test_the_origin_of_a_character_who_sits_may_be_the_seat(seat, expected):
    times = clock(2)
    hips, ankles = stand(times, sides=dict.fromkeys("LR", -0.4 * Y))
    sitting = person(times, hips - 0.4 * Z, ankles)
    assert severities(keyed(motions.raised(sitting, np.full(len(times), seat - 0.48))), "floor_offset") == {expected}


@pytest.mark.parametrize(("seconds", "expected"), [(0.7, "info"), (2.0, "warning")])
def test_a_stretch_for_one_stride_is_a_style(seconds, expected):
    times = clock(3)
    clip = person(times, *stand(times))
    below = [clip.skeleton.names.index(name) for name in ("Foot.L", "Toe.L")]
    stretch = ease(times, 0.2, 0.3) - ease(times, 0.2 + seconds, 0.3 + seconds)
    clip.positions[:, below] += np.outer(0.35 * stretch, Y)[:, None]
    assert severities(keyed(clip), "bone_stretch") == {expected}


def twisted_forearm(is_blended):
    turns = {"Forearm.L": (np.radians(170), 0, 0)}
    clip = skeletons.clip_of(skeletons.person(), "skinned", turns, sway=0.02)
    skin, names = clip.scenery.skin, clip.skeleton.names
    bones, weights = np.repeat(skin.bones, 2, axis=1), np.tile([1.0, 0.0], (len(skin.bones), 1))
    if is_blended:
        elbow = names.index("Forearm.L")
        bones[elbow, 1], weights[elbow] = names.index("UpperArm.L"), 0.5
    return replace(
        clip, keying="splined", scenery=replace(clip.scenery, skin=replace(skin, bones=bones, weights=weights))
    )


def test_twist_collapses_skin_but_not_solid_parts():
    assert severities(twisted_forearm(is_blended=True), "twist") == {"warning"}
    assert severities(twisted_forearm(is_blended=False), "twist") == set()


def test_a_foot_may_slip_from_under_a_keyed_body_that_falls():
    clip = motions.fall()
    times = (clip.frames - 1) / clip.fps
    slipping = motions.moved(clip, np.outer(-0.1 * ease(times, 1.0, 1.4), Y))
    assert severities(keyed(slipping), "foot_slide") == set()
    early = motions.moved(clip, np.outer(-0.1 * ease(times, 0.2, 0.6), Y))
    assert severities(keyed(early), "foot_slide") == {"warning"}


def test_the_corners_of_linear_keys_on_the_root_are_no_noise():
    times = clock(1.25, 24)
    keys = np.arange(0, len(times) + 4, 4)
    bob = np.interp(np.arange(len(times)), keys, 0.07 * (np.arange(len(keys)) % 2))
    clip = person(times, *stand(times))
    assert severities(in_a_scene(motions.raised(clip, bob)), "noise") == set()
    shaken = motions.moved(clip, np.random.default_rng(1).normal(0, 0.002, (len(times), 3)))
    assert severities(in_a_scene(shaken), "noise") == {"warning"}


def test_a_stray_pose_does_not_deepen_the_penetration_beside_it():
    times = clock(5)
    sink = 0.045 * (ease(times, 1, 1.3) - ease(times, 2.2, 2.5))
    sink[50] += 0.15
    report = analyze(person(times, *stand(times, -sink)), Settings(only=["ground_penetration"]))
    assert [each.value for each in report.findings] == [pytest.approx(4.5, abs=0.5)]


@pytest.mark.parametrize("seconds", [0.25, 0.9])
def test_a_flat_foot_that_is_dragged_before_a_kick_slides_at_any_speed(seconds):
    times = clock(2.5)
    swing = np.outer(0.5 * ease(times, 1.5 - seconds, 1.5), Y) + np.outer(0.3 * ease(times, 1.5, 1.7), Z)
    hips, ankles = stand(times, sides={"L": swing})
    assert severities(keyed(person(times, hips - 0.2 * Z, ankles)), "foot_slide") == {"warning"}


def test_a_first_frame_below_the_origin_that_an_importer_took_for_the_rest_pose_shows_no_floor():
    times = clock(5)
    clip = in_a_scene(person(times, *stand(times, 0.04)), origin=0.07)
    bare = replace(clip, scenery=replace(clip.scenery, skin=None))
    assert severities(bare, "floor_offset") == severities(bare, "floating") == set()


def test_how_fast_a_creature_falls_says_nothing_until_its_size_is_known():
    times, dog = clock(2.5, 60), skeletons.dog()
    flown = np.clip(times - 1, 0, 0.5)
    root = dog["Hips"][1] + np.outer(3 * motions.GRAVITY * flown * (0.5 - flown) / 2, Z)
    clip = motions.posed(dog, times, root, {})
    assert severities(clip, "ballistic") == {"info"}
    assert severities(clip, "ballistic", unit=1.0) == {"warning"}


def test_an_idle_that_holds_between_its_moves_does_not_stutter_where_it_starts():
    times = clock(2)
    crouch = np.interp(times, [0.1, 0.2, 1.9, 2], [0, 0.2, 0.2, 0])
    hips, ankles = stand(times)
    idle = replace(keyed(person(times, hips - np.outer(crouch, Z), ankles)), looping="marked")
    assert not [each for each in analyze(idle, Settings(only=["loop_seam"])).findings if "stutters" in each.message]


def test_a_pose_that_is_snapped_into_and_held_is_no_freeze():
    times = clock(2)
    hips, ankles = stand(times)
    pecks = keyed(person(times, hips - np.outer(0.05 * ((times > 0.5) + 1.0 * (times > 1.5)), Z), ankles))
    assert severities(pecks, "freeze") == set()


@pytest.mark.parametrize(("bone", "expected"), [("Toe.L", "info"), ("Hand.L", "warning")])
def test_a_small_part_may_snap_between_two_holds(bone, expected):
    times = clock(2)
    clip = person(times, *stand(times))
    at = clip.skeleton.names.index(bone)
    clip.positions[30:, at] += 0.1 * Y
    pops = analyze(keyed(clip), Settings(only=["pop"])).findings
    assert {verdict(pop) for pop in pops if pop.bone == bone} == {expected}


@pytest.mark.parametrize(("down_s", "expected"), [(2.2, "error"), (9, "question")])
def test_a_keyed_body_that_stays_up_may_have_climbed_on_something(down_s, expected):
    times = clock(3)
    clip = keyed(person(times, *stand(times, 0.4 * (ease(times, 0.7, 1.0) - ease(times, down_s, down_s + 0.3)))))
    (finding,) = analyze(clip, Settings(only=["floating"])).findings
    assert ("question" if "if it is meant" in finding.message else finding.severity) == expected


def test_a_style_that_allows_more_needs_more_for_an_error():
    times = clock(2)
    dipping = motions.raised(person(times, *stand(times)), -0.085 * (ease(times, 0.5, 0.8) - ease(times, 1.3, 1.6)))
    reports = (analyze(dipping, Settings(only=["ground_penetration"], profile=name)) for name in ("mocap", "game"))
    assert [report.findings[0].severity for report in reports] == ["error", "warning"]


@pytest.mark.parametrize(("lift", "pause_s", "is_gait"), [(0.06, 0.0, True), (0.06, 1.0, False), (0.0, 0.0, False)])
def test_feet_that_swing_by_turns_are_a_gait_in_place_unless_they_pause_or_skate(lift, pause_s, is_gait):
    times = clock(1.2 + pause_s)
    sway = np.sin(2 * np.pi * np.minimum(times / 1.2, 1))
    # Each foot is lowest where it turns round, so neither shows how fast the ground goes by.
    swing, up = np.outer(0.25 * sway, Y), np.outer(lift * (1 - sway**2), Z)
    hips, ankles = stand(times, sides={"L": up + swing, "R": up - swing})
    report = analyze(keyed(person(times, hips - 0.05 * Z, ankles)), Settings(only=["foot_slide"]))
    assert any("plays in place" in note for note in report.notes) == is_gait
    # The feet come down together and move apart, which no travel of the body makes right.
    assert {"warning", "question"} & {verdict(finding) for finding in report.findings}
