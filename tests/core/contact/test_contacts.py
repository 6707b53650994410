"""Contacts and the inferred ground, on motions whose true contacts are known."""

import re
from dataclasses import replace

import numpy as np
import pytest

import motions
import skeletons
from example import gait
from example.gait import X, Y, Z, ease
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.annotations import Mark
from motion_quality.core.math import signals, spans
from motion_quality.core.subject import Subject
from motions import clock, person, stand

CONTACT_CHECKS = ["foot_slide", "ground_penetration", "floating", "floor_offset"]
LEVEL = [0.0] * 12


def report(clip, **settings):
    result = analyze(clip, Settings(only=CONTACT_CHECKS, **settings))
    assert {each.status for each in result.checks.values()} <= {"passed", "found"}, result.checks
    return result


def warnings(clip, **settings):
    return [each for each in report(clip, **settings).findings if each.severity != "info"]


def kinds(clip, **settings):
    return {each.cause or each.check for each in warnings(clip, **settings)}


def times_of(clip):
    return (clip.frames - 1) / clip.fps


def seconds(clip, bone):
    own = [each for each in report(clip).contacts if each.bone == bone]
    return (np.reshape([(each.frame_start, each.frame_end) for each in own], (-1, 2)) - 1) / clip.fps


def ground(clip):
    return Subject(clip, Settings()).ground


@pytest.mark.parametrize("rate", [24, 60, 120])
def test_a_run_has_one_contact_for_each_footfall(rate):
    clip = motions.run(rate)
    landings = motions.RUN_PERIOD_S * (np.arange(6) + 0.5)
    assert seconds(clip, "Foot.R") == pytest.approx(np.c_[landings, landings + motions.RUN_STANCE_S], abs=0.06)
    assert warnings(clip) == []
    assert min(each.confidence for each in report(clip).contacts[1:-1]) > 0.7


@pytest.mark.parametrize("landing", [0, 0.4, -0.5])
def test_a_jump_onto_another_level(landing):
    clip = motions.jump(landing)
    assert seconds(clip, "Foot.L") == pytest.approx(np.array([[0, 1], [1.6, 3]]), abs=0.07)
    assert warnings(clip) == []


def test_a_fall_ends_on_seat_and_back():
    clip = motions.fall()
    for bone in ("Hips", "Chest"):
        assert seconds(clip, bone) == pytest.approx(np.array([[1.9, 3.5]]), abs=0.1)
    assert warnings(clip) == []


def test_a_hanging_body_neither_floats_nor_slides():
    clip = motions.pull_up()
    assert warnings(clip) == []
    assert seconds(clip, "Hand.L") == pytest.approx(np.array([[0, 6]]), abs=0.1)
    assert seconds(clip, "Foot.L") == pytest.approx(np.array([[0, 1.1], [4.9, 6]]), abs=0.15)


def test_the_same_rise_without_a_bar_floats():
    times = clock(6)
    assert kinds(person(times, *stand(times, 0.38 * (ease(times, 1, 2) - ease(times, 4, 5))))) == {"floating"}


def test_a_body_that_hangs_still_is_held_by_its_raised_hands():
    times = clock(4)
    hips, ankles = stand(times, 0.25 * (np.clip((times - 1) / 0.2, 0, 1) - np.clip((times - 3) / 0.2, 0, 1)))
    ankles = {side: each + np.outer(0.15 * np.sin(5 * times) * (each[:, 2] > 0.3), Y) for side, each in ankles.items()}
    wrists = {side: hips + np.array([0.25 * sign, -0.1, 0.95]) for side, sign in gait.SIDES.items()}
    assert "floating" not in kinds(person(times, hips, ankles, wrists))


def test_feet_that_sway_slowly_under_a_hanging_body_rest_on_nothing():
    times = clock(6)
    hips, ankles = stand(times, 0.25 * (ease(times, 1, 1.5) - ease(times, 4.5, 5)))
    sway = np.outer(0.1 * np.maximum(1.5 - np.abs(times - 3), 0), Y)
    bar = {side: hips[0] + np.array([0.25 * sign, -0.1, 0.95]) + 0 * hips for side, sign in gait.SIDES.items()}
    clip = person(times, hips, {side: ankle + sway for side, ankle in ankles.items()}, bar)
    assert seconds(clip, "Foot.L") == pytest.approx(np.array([[0, 1.1], [4.9, 6]]), abs=0.15)


def test_a_body_below_the_ledge_that_it_climbs_does_not_sink():
    assert warnings(motions.climb_onto_ledge()) == []


def test_a_walkers_hand_that_stops_in_its_swing_holds_nothing():
    times = clock(4.8)
    hips = np.outer(-times * 0.8 / 1.2, Y) + 0.9 * Z
    ankles = {side: motions.steps(times, motions.gait_plants(side, 8, 1.2, 0.72, 0.8)) for side in gait.SIDES}
    swing = np.outer(0.8 / (2 * np.pi) * np.sin(2 * np.pi * times / 1.2), Y)
    wrists = {side: hips + sign * (swing + 0.25 * X) + 0.1 * Z for side, sign in gait.SIDES.items()}
    assert {each.bone for each in report(person(times, hips, ankles, wrists)).contacts} == {"Foot.L", "Foot.R"}


@pytest.mark.parametrize(
    "levels",
    [
        [0, 0, 0, 0.17, 0.34, 0.51, 0.68, 0.68, 0.68],
        [0.51, 0.51, 0.34, 0.17, 0, 0, 0],
        [0, 0, 0, 0, 0.06, 0.06, 0.06, 0.06, 0, 0, 0],
        [0, 0, 0, 0, 0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15],
        [0, 0, 0, -0.08, -0.08, -0.08, 0, 0, 0],
        0.04 * np.arange(10),
    ],
    ids=["stairs up", "stairs down", "platform", "gentle ramp", "hollow", "ramp"],
)
def test_unseen_ground_is_followed(levels):
    clip = motions.walk(list(levels))
    assert warnings(clip) == []
    found = ground(clip)
    under = [found.under[round(30 * (0.6 * at + 0.36)), at % 2] for at in range(len(levels))]
    assert np.diff(under)[1:] == pytest.approx(100 * np.diff(levels)[1:], abs=1)


def test_a_single_footfall_in_a_shallow_hole_sinks():
    (finding,) = warnings(motions.walk([0, 0, 0, 0, -0.06, 0, 0, 0]))
    assert (finding.check, finding.bone, finding.value) == ("ground_penetration", "Foot.L", pytest.approx(6, abs=0.5))


def test_a_foot_that_is_held_up_stands_on_no_step():
    times = clock(4)
    clip = person(times, *stand(times, sides={"L": np.outer(0.25 * (ease(times, 0.5, 1) - ease(times, 3, 3.5)), Z)}))
    assert not len(ground(clip).steps)
    assert len(seconds(clip, "Foot.L")) == 2


@pytest.mark.parametrize("gait_of", [lambda: motions.walk(LEVEL), lambda: motions.run(60, 7)], ids=["walk", "run"])
@pytest.mark.parametrize("height", [0.25, -0.2])
def test_a_drifting_floor_is_no_staircase(gait_of, height):
    clip = gait_of()
    clip = motions.raised(clip, height * times_of(clip) / 7)
    (cause,) = (each for each in warnings(clip) if each.cause)
    assert (cause.cause, cause.value) == ("height_drift", pytest.approx(100 * abs(height), rel=0.15))
    assert {each.symptom_of for each in warnings(clip) if not each.cause} == {"height_drift"}


def test_a_running_body_that_hovers_floats():
    clip = motions.run(60, 7)
    times = times_of(clip)
    assert kinds(motions.raised(clip, 0.1 * (ease(times, 2, 2.8) - ease(times, 4, 4.8)))) == {"floating"}


def test_a_body_that_rises_in_a_jump_and_sinks_back_while_it_stands_was_on_no_step():
    clip = motions.jump(landing=0.12)
    assert kinds(motions.raised(clip, -0.12 * ease(times_of(clip), 2.4, 2.9))) == {"floating"}


def test_a_box_in_the_midst_of_a_drift_is_still_a_box():
    clip = motions.walk([0] * 8 + [0.16] * 2 + [0] * 6)
    found = ground(motions.raised(clip, 0.3 * times_of(clip) / 9.6))
    assert len(found.steps) == 2


def test_a_leaning_capture_is_one_finding():
    found = warnings(motions.tilted(motions.walk(LEVEL), -5))
    assert [each.message[:29] for each in found if not each.symptom_of] == ["The whole capture leans by 5."]


def test_feet_that_stand_a_little_differently_both_stand_on_the_floor():
    left, right = ground(motions.walk([0.012, -0.012] * 6)).under[100]
    assert left - right == pytest.approx(2.4, abs=0.2)


def test_the_floor_is_at_zero_though_the_body_hovers_for_longer():
    clip = motions.walk(LEVEL)
    times = times_of(clip)
    assert kinds(motions.raised(clip, 0.1 * (ease(times, 1, 1.5) - ease(times, 5.6, 6.1)))) == {"floating"}


def test_the_floor_is_not_the_armatures_origin():
    clip = motions.in_a_scene(motions.in_place(motions.run(24, 0.7)), origin=0.98)
    assert (warnings(clip), report(clip).body.floor) == ([], pytest.approx(0, abs=0.02))


def test_a_character_that_was_modeled_a_little_below_its_origin_stands_right():
    times = clock(1)
    clip = motions.in_a_scene(person(times, *stand(times)), origin=0.045, keying="splined")
    assert report(clip).body.floor == pytest.approx(0, abs=0.01)
    assert warnings(motions.in_a_scene(eased_cycle(), origin=0.045), limits={"foot_slide": 30}) == []


def test_a_dancers_chug_on_one_foot_is_a_scoot():
    times = clock(2, 60)
    hips, ankles = stand(times, sides={"R": 0.2 * Z + 0 * times[:, None]})
    clip = motions.moved(person(times, hips, ankles), np.outer(0.08 * ease(times, 1, 1.13), Y))
    assert (warnings(clip), kinds(clip, profile="game")) == ([], {"foot_slide"})


def test_a_game_jump_is_judged_against_the_floor_of_its_rest_pose():
    times = clock(1)
    clip = motions.in_a_scene(person(times, *stand(times, 0.3 + 0.03 * np.sin(6 * times))), keying="splined")
    result = report(motions.moved(clip, np.outer(0.2 * np.sin(6 * times), X)))
    assert (result.findings, result.contacts, result.body.floor) == ((), (), pytest.approx(0, abs=0.01))


@pytest.mark.parametrize(
    ("pose", "is_offset"), [("flat", True), ("pointed", False), ("seated", False), ("bobbing", False), ("brief", False)]
)
def test_only_feet_that_stand_show_a_floor_offset(pose, is_offset):
    times = clock(2)
    lifts = {"bobbing": 0.2 * np.abs(times - 1), "brief": 0.2 * np.maximum(times - 0.1, 0)}
    hips, ankles = stand(times, 0.2 + lifts.get(pose, 0))
    if pose == "seated":
        hips = hips + np.array([0, 0.5, -0.5])
    pitches = dict.fromkeys(gait.SIDES, np.full(len(times), 1.0 if pose == "pointed" else 0.0))
    clip = motions.in_a_scene(person(times, hips, ankles, pitches=pitches), keying="splined")
    assert kinds(clip) == ({"floor_offset"} if is_offset else set())


def test_a_swimmers_steady_kick_is_one_question_that_its_name_or_an_answer_settles():
    clip = motions.in_a_scene(eased_cycle(lift=-0.8, pitch=1.0), keying="splined")
    (question,) = warnings(clip)
    assert (question.severity, question.fixes, question.answers) == ("warning", (), ("air", "carried", "floor"))
    for result in (report(replace(clip, action="Swim_Loop")), report(clip, footing="air")):
        assert (result.findings, result.contacts, result.body.ground_speed) == ((), (), 0)
        assert "in the air" in result.notes[0]
    assert all(finding.fixes for finding in warnings(clip, footing="floor"))


def test_a_foot_may_reach_for_the_next_stair_after_the_last_footfall():
    clip = motions.walk([0.68, 0.68, 0.51, 0.34, 0.17, 0, 0])
    cut = slice(0, 90)
    clip = replace(clip, frames=clip.frames[cut], positions=clip.positions[cut], rotations=clip.rotations[cut])
    assert warnings(clip) == []


def test_a_paw_whose_skeleton_ends_lower_than_its_twins_does_not_sink():
    clip = motions.trot()
    tips = clip.skeleton.tips.copy()
    tips[clip.skeleton.names.index("Paw.L"), 2] -= 0.03
    clip = replace(clip, skeleton=replace(clip.skeleton, tips=tips))
    subject = Subject(clip, Settings())
    paws = np.array([sole.height.min() for sole in subject.soles])
    assert (warnings(clip), np.ptp(paws) > 4) == ([], True)
    assert subject.ground.under[0] == pytest.approx(paws, abs=1)


def test_a_body_that_travels_has_no_ground_speed_however_its_feet_slide():
    assert report(motions.in_place(motions.walk(LEVEL), 0.4)).body.ground_speed == 0


def test_feet_that_glide_from_under_a_still_body_are_on_no_treadmill():
    times = clock(1)
    gliding = dict.fromkeys(gait.SIDES, np.outer(0.25 * (times - 0.5), Y))
    clip = person(times, *stand(times, 0, gliding))
    assert kinds(clip) == {"foot_slide"}
    # In a game's clip that may be a stop, in which the game carries the body. A body that goes along slides anyway.
    assert [finding.answers for finding in warnings(clip, profile="game")] == [("in_place", "floor")]
    assert warnings(clip, footing="in_place") == []
    along = motions.moved(person(times, *stand(times)), gliding["L"])
    assert kinds(along, profile="game", footing="in_place") == {"foot_slide"}


def test_a_dancer_who_is_mostly_on_tiptoe_may_lower_the_heels():
    times = clock(6)
    pitch, ball = 0.7 * (1 - ease(times, 4, 4.4) + ease(times, 5, 5.4)), np.array([0, -0.14, -0.06])
    rolled = ball - motions.quaternion.rotate(gait.about(X, pitch), ball)
    hips, ankles = stand(times, 0, dict.fromkeys(gait.SIDES, rolled))
    assert warnings(person(times, hips + rolled, ankles, pitches=dict.fromkeys(gait.SIDES, pitch))) == []


def test_a_rocking_shuffle_that_creeps_one_way_is_on_no_treadmill():
    times = clock(1.2)
    phase = 2 * np.pi * times / 0.6
    shuffle = np.outer(0.15 * np.sin(phase) + 0.25 * (times - 0.6), Y) + np.outer(0.1 * np.cos(phase), X)
    left = shuffle + np.outer(0.05 * np.exp(-(((times - 0.45) / 0.05) ** 2)), Z)
    hips, ankles = stand(times, 0, {"L": left, "R": shuffle})
    clip = person(times, hips - 0.05 * Z - np.outer(0.045 * (times - 0.6), Y), ankles)
    assert report(clip).body.ground_speed == 0


def test_a_character_that_touches_the_floor_of_its_rest_pose_floats_when_it_stays_above_it():
    times = clock(4)
    clip = motions.in_a_scene(person(times, *stand(times, 0.01 + 0.15 * ease(times, 0.3, 0.9))))
    assert (report(clip).body.floor, "floating" in {each.check for each in warnings(clip)}) == (0, True)


def test_a_step_on_a_given_floor_is_no_lean():
    assert kinds(motions.walk([0] * 5 + [0.15] * 5 + [0.05] * 3), floor=0) <= {"floating", "height_drift"}


def test_a_flier_whose_tail_hangs_below_its_feet_stands_on_nothing():
    times, bones = clock(2), skeletons.person() | skeletons.tail("Hips", (0, 0.1, 0.95), (0, 0.03, -0.35))
    clip = motions.posed(bones, times, np.outer(1.3 + 0.01 * np.sin(4 * times), Z), {})
    assert (warnings(clip), report(clip).contacts) == ([], ())


def test_a_deep_dip_is_an_error_with_a_fix():
    clip = motions.walk(LEVEL)
    times = times_of(clip)
    clip = motions.raised(clip, -0.6 * (ease(times, 2, 3.5) - ease(times, 3.6, 5.1)))
    (finding,) = (each for each in warnings(clip) if each.check == "ground_penetration")
    assert (finding.value, finding.fixes, finding.severity) == (pytest.approx(60, abs=3), ("lift_to_ground",), "error")


def test_an_origin_in_the_hips_is_only_a_note():
    (note,) = report(motions.moved(motions.walk(LEVEL), -0.9 * Z)).findings
    assert (note.check, note.severity) == ("floor_offset", "info")


def test_a_run_in_place_has_its_ground_speed():
    result = report(motions.in_place(motions.run()))
    assert (result.findings, result.body.ground_speed) == ((), pytest.approx(1.9 / motions.RUN_PERIOD_S, rel=0.02))


def eased_cycle(lift=0.0, pitch=0.0):
    times, sides = clock(1), {}
    for side in gait.SIDES:
        phase = 2 * np.pi * times + np.pi * (side == "R")
        sides[side] = np.outer(-0.25 * np.cos(phase), Y) + np.outer(0.1 * np.maximum(-np.sin(phase), 0), Z)
    return person(times, *stand(times, lift, sides), pitches=dict.fromkeys(gait.SIDES, np.full(len(times), pitch)))


def test_feet_that_ease_through_a_cycle_still_give_a_ground_speed():
    assert report(eased_cycle()).body.ground_speed == pytest.approx(1, rel=0.2)


def test_a_foot_that_paws_the_floor_beside_a_standing_one_gives_no_ground_speed():
    times = clock(3)
    phase = 2 * np.pi * times
    pawing = np.outer(0.3 * (np.abs((times + 0.5) % 1 - 0.5) * 2 - 0.5), Y) + np.outer(
        0.1 * np.maximum(-np.sin(phase), 0), Z
    )
    clip = person(times, *stand(times, sides={"L": pawing, "R": 0.05 * Z + np.outer(0.01 * times, Z)}))
    assert report(clip).body.ground_speed == 0


@pytest.mark.parametrize(("share", "words"), [(1.2, "too far"), (0.8, "too little")])
def test_a_wrong_stride_leads_its_slides(share, words):
    cause, *slides = sorted(warnings(motions.in_place(motions.walk(LEVEL), share)), key=lambda each: not each.cause)
    assert (cause.cause, int(re.search(rf"(\d+)% {words}", cause.message)[1])) == ("stride", pytest.approx(20, abs=1))
    assert len(slides) >= 10 and {each.symptom_of for each in slides} == {"stride"}


def test_a_root_that_never_travels_leads_its_slides():
    forth = motions.walk([0.0] * 6)
    clip = replace(
        forth,
        frames=np.arange(1.0, 2 * len(forth.frames) - 21),
        positions=np.concatenate([forth.positions, forth.positions[-2:20:-1]]),
        rotations=np.concatenate([forth.rotations, forth.rotations[-2:20:-1]]),
    )
    (cause,) = (each for each in warnings(motions.in_place(clip)) if not each.symptom_of)
    assert cause.cause == "root_motion"


def test_a_dog_rolls_over_its_toes_and_has_no_heel():
    assert warnings(motions.trot()) == []
    (finding,) = warnings(motions.trot(slide=0.04))
    assert (finding.check, finding.bone, finding.frame_worst) == ("foot_slide", "Paw.L", pytest.approx(71, abs=4))


def shifted_foot(distance, lift=0.0, heel=0.0, seconds=0.25):
    times = clock(3, 60)
    move = np.clip((times - 1.4) / seconds, 0, 1)
    arc = np.sin(np.pi * move)
    # The foot pitches about its ball.
    pitch, ball = heel * arc, np.array([0, -0.14, -0.06])
    rolled = ball - motions.quaternion.rotate(gait.about(X, pitch), ball)
    offsets = np.outer(distance * ease(move, 0, 1), X) + np.outer(lift * arc, Z) + rolled
    return person(times, *stand(times, sides={"L": offsets}), pitches={"L": pitch})


def test_a_small_low_step_and_a_scoot_are_no_slides():
    assert kinds(shifted_foot(0.08, seconds=0.6)) == {"foot_slide"}
    assert warnings(shifted_foot(0.08, heel=0.25)) == []
    assert warnings(shifted_foot(0.035, seconds=0.15)) == []
    step = shifted_foot(0.1, lift=0.013, seconds=0.3)
    assert (warnings(step), len(seconds(step, "Foot.L"))) == ([], 2)


def test_a_low_step_is_no_slide_although_the_body_drifts_on_the_other_foot():
    step = shifted_foot(0.03, lift=0.018, seconds=0.4)
    drifting = motions.moved(step, np.outer(0.09 * ease(times_of(step), 1.3, 1.9), X))
    assert [finding.bone for finding in warnings(drifting)] == ["Foot.R"]


def test_a_toe_that_is_dragged_as_the_body_staggers_is_no_slide():
    clip = shifted_foot(0, heel=0.6)
    move = np.clip((times_of(clip) - 1.4) / 0.25, 0, 1)
    is_right_leg = np.isin(clip.skeleton.names, ["Foot.R", "Toe.R"])
    hopping = clip.positions + np.outer(0.06 * np.sin(np.pi * move), Z)[:, None] * is_right_leg[:, None]
    assert warnings(motions.moved(replace(clip, positions=hopping), np.outer(0.25 * ease(move, 0, 1), Y))) == []


def test_marks_overrule_the_evidence():
    marks = (
        Mark(kind="lifted", bone="Foot.L", frame_start=40, frame_end=50),
        Mark(kind="planted", bone="Foot.R", frame_start=44, frame_end=48),
    )
    subject = Subject(replace(motions.walk(LEVEL), marks=marks), Settings())
    assert not subject.feet_down[39:50, 0].any() and subject.feet_down[[38, 50], 0].all()
    assert subject.feet_bearing[43:48, 1].all()


@pytest.mark.parametrize("seed", range(3))
def test_contacts_hold_on_a_take_that_trembles_swims_and_drifts(seed):
    clip, random = motions.walk(LEVEL), np.random.default_rng(seed)
    swimming = signals.smooth(random.normal(size=(len(clip.frames) + 60, 3)), 9)[30:-30]
    spoiled = motions.moved(clip, swimming / swimming.std(axis=0) * [0.01, 0.03, 0.015])
    spoiled = replace(spoiled, positions=spoiled.positions + random.normal(0, 0.004, clip.positions.shape))
    true, found = (Subject(each, Settings()) for each in (clip, spoiled))
    assert np.mean(true.feet_down == found.feet_down) > 0.92
    assert [len(spans.runs(each)) for each in found.feet_down.T] == [len(spans.runs(each)) for each in true.feet_down.T]
    assert not len(found.ground.steps)


@pytest.mark.parametrize(("height", "is_named"), [(0.0, False), (0.07, True), (0.3, False)])
def test_a_foot_that_hovers_throughout_is_named(height, is_named):
    times = clock(4)
    notes = report(person(times, *stand(times, sides={"L": height * Z}))).notes
    assert any(note.startswith("Foot.L stays about 7 cm above the ground") for note in notes) == is_named
    assert len(notes) == is_named


def test_a_take_that_stands_above_its_rest_pose_is_one_offset():
    times = clock(6)
    lift = 0.07 - 0.02 * (ease(times, 1, 1.3) - ease(times, 1.9, 2.2))
    assert kinds(motions.in_a_scene(person(times, *stand(times, lift)))) == {"floor_offset"}


@pytest.mark.parametrize(("height", "expected"), [(0.0, ["warning"]), (0.15, [])])
def test_a_toe_that_dips_in_a_take_that_stands_too_high_is_in_the_air(height, expected):
    times = clock(4)
    clip = person(times, *stand(times, height))
    dip = ease(times, 1, 1.3) - ease(times, 2, 2.3)
    clip.rotations[:, clip.skeleton.names.index("Toe.L")] = gait.about(X, 1.4 * dip)
    assert [each.severity for each in report(clip).findings if each.check == "ground_penetration"] == expected
