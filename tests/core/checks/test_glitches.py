"""Glitches of several frames are one pop and are bridged as one, and a performance is no pop."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import X, Y, Z, ease
from motion_quality.core.analysis.run import Analysis, analyze
from motion_quality.core.checks import pop
from motion_quality.core.config.settings import Settings
from motion_quality.core.data import array_clip
from motion_quality.core.math import quaternion
from poses import at, clip_of, error_cm, fixed, found, noisy, standing
from walks import check, defects_in, kinds

START_S = 1.5


def thrown(walk, bone, degrees):
    """From START_S on, one rotation vector for each sample."""
    turns, first = np.zeros((len(walk.root), 3)), round(START_S * walk.rate)
    turns[first : first + len(degrees)] = degrees
    return defects.turned(walk, bone, turns)


def glitch(kind, count):
    if kind == "held":
        return np.tile(70 * X, (count, 1))
    if kind == "rolled":
        return np.tile(170 * Z, (count, 1))
    return np.random.default_rng(3).normal(0, 50, (count, 3))


def assert_one_pop_that_is_bridged(sound, damaged, bone, count, left=0.1):
    finding, *others = defects_in(check(damaged))
    assert others == [], [(each.check, each.bone, each.frame_start, each.frame_end) for each in (finding, *others)]
    first = round(START_S * sound.rate) + 1
    assert (finding.check, finding.confidence > 0.8) == ("pop", True)
    assert finding.bone in bone
    assert (finding.frame_start, finding.frame_end) == pytest.approx((first, first + count - 1), abs=1)
    before, after = fixed("pop", damaged)
    assert error_cm(after, clip_of(sound)) < left * error_cm(before, clip_of(sound))
    assert np.array_equal(after.rotations[: first - 3], before.rotations[: first - 3])


@pytest.mark.parametrize(("rate", "count"), [(24, 2), (30, 10), (120, 20)])
@pytest.mark.parametrize(("kind", "bone"), [("held", "UpperArm.L"), ("rolled", "Shin.R"), ("tumbling", "Forearm.R")])
def test_a_bone_that_is_lost_for_some_frames(rate, count, kind, bone):
    walk = gait.walk(rate, 3)
    assert_one_pop_that_is_bridged(walk, thrown(walk, bone, glitch(kind, count)), [bone], count)


def test_a_body_that_tumbles_all_the_way_round():
    walk = gait.walk(30, 3)
    tumbling = thrown(walk, "Hips", np.outer(360 * ease(np.arange(1, 6), 0, 6), X))
    assert_one_pop_that_is_bridged(walk, tumbling, ["Hips"], 5)


def test_legs_that_swap():
    walk, rows = gait.walk(30, 3), slice(45, 48)
    turns = walk.turns.copy()
    for part in ("Thigh", "Shin", "Foot"):
        both = [gait.NAMES.index(f"{part}.{side}") for side in gait.SIDES]
        turns[rows, both] = turns[rows, both[::-1]] * [1, 1, -1, -1]
    assert_one_pop_that_is_bridged(walk, replace(walk, turns=turns), ["Thigh.L", "Thigh.R"], 3, left=0.2)


def test_a_turn_that_no_body_makes_counts_however_rough_the_motion_is():
    rough = noisy(gait.walk(30, 3), 0.08, ["Shin.R"])
    assert found("pop", rough) == []
    (finding,) = found("pop", thrown(rough, "Shin.R", [120 * X]))
    assert (finding.bone, finding.frame_start) == ("Shin.R", 46)
    assert "faster than a body can move" in finding.message


def test_a_steady_spin_is_no_glitch():
    still = standing(30)
    assert found("pop", defects.turned(still, "Hand.L", np.outer(np.arange(90) * 110, Y))) == []


@pytest.mark.parametrize("rate", [30, 120])
@pytest.mark.parametrize("where", ["first", "filtered", "middle"])
def test_a_stray_t_pose_is_one_finding(rate, where):
    walk = gait.walk(rate, 3)
    weights = np.zeros(len(walk.root))
    weights[round(START_S * rate) if where == "middle" else 0] = 1
    if where == "filtered" and rate > 30:
        weights[:6] = 1, 0.7, 0.4, 0.15, -0.03, -0.01
    turns = quaternion.mixed(walk.turns, quaternion.IDENTITY, weights[:, None, None])
    stray = replace(walk, turns=turns)
    assert [check_id for check_id, _ in kinds(check(stray))] == ["pop" if where == "middle" else "rest_pose"]


def test_a_hand_that_slaps_down_is_no_pop_but_the_same_turn_in_a_still_hand_is():
    still = standing(30)
    flick = np.outer(still.times >= START_S, 25 * X)
    swing = np.outer(np.clip((still.times - START_S + 0.3) / 0.27, 0, 1) ** 2, 70 * X)
    assert [each.bone for each in found("pop", defects.turned(still, "Hand.L", flick))] == ["Hand.L"]
    assert found("pop", defects.turned(defects.turned(still, "Hand.L", flick), "UpperArm.L", swing)) == []


@pytest.mark.parametrize("seconds", [0, 1, 2])
def test_a_pop_is_measured_as_large_at_the_clips_ends_as_within(seconds):
    still = standing(30, 2)
    analysis = Analysis(clip_of(defects.spiked(still, "Forearm.L", min(seconds, still.times[-1]), 40)), Settings())
    (hit,) = analysis.detected(pop.CHECK)
    assert pop.measure(analysis.subject, hit) == pytest.approx(hit.value, rel=0.1)


def test_slight_shaking_shows_on_a_still_hand_and_not_on_one_that_flails():
    still = standing(30, 4)
    flailing = defects.turned(still, "UpperArm.L", np.outer(np.sin(4 * np.pi * still.times), 50 * X))
    assert [each.bone for each in found("jitter", defects.shaken(still, "Hand.L", 1, 3, 2))] == ["Hand.L"]
    assert found("jitter", defects.shaken(flailing, "Hand.L", 1, 3, 2)) == []


@pytest.mark.parametrize(("name", "expected"), [("Shield", ["Shield"]), ("PoleTarget", [])])
def test_a_deforming_bone_outside_the_body_is_judged_unless_it_is_a_helper(name, expected):
    walk = gait.walk(30, 3)
    clip = array_clip.from_arrays(gait.PARENTS, 30, gait.OFFSETS, walk.turns, walk.root, gait.NAMES)
    old, places = clip.skeleton, np.tile([2.0, 0, 1], (len(walk.root), 1, 1))
    places[45, 0, 2] += 0.1
    skeleton = replace(
        old,
        names=(*old.names, name),
        parents=(*old.parents, -1),
        rest=np.vstack([old.rest, places[0]]),
        tips=np.vstack([old.tips, 0.2 * Z]),
        deforms=(*old.deforms, True),
    )
    turns = np.tile(quaternion.IDENTITY, (len(places), 1, 1))
    clip = replace(
        clip,
        skeleton=skeleton,
        positions=np.hstack([clip.positions, places]),
        rotations=np.hstack([clip.rotations, turns]),
    )
    assert [each.bone for each in defects_in(analyze(clip, Settings()))] == expected
    if expected:
        assert np.ptp(at(fixed("pop", clip)[1], name), axis=0).max() < 0.1


def test_a_cut_between_two_quick_samples_is_a_pop_even_on_a_swinging_foot():
    walk = gait.walk(120, 4)
    (found_pop,) = defects_in(check(defects.stepped(walk, "Foot.L", 2.02, 7), only=["pop"]))
    assert (found_pop.bone, found_pop.severity) == ("Foot.L", "warning")
    assert not check(walk, only=["pop"]).findings


@pytest.mark.parametrize("bone", ["Hand.L", "Head"])
def test_a_last_bone_whose_tail_is_a_stub_pops_as_one_without_a_tail_does(bone):
    walk = defects.spiked(gait.walk(30, 3), bone, START_S, 12)
    clip = array_clip.from_arrays(gait.PARENTS, 30, gait.OFFSETS, walk.turns, walk.root, gait.NAMES)
    stubs = replace(clip, skeleton=replace(clip.skeleton, tips=np.tile(0.001 * Z, (len(gait.NAMES), 1))))
    (plain,), (stubbed,) = (defects_in(analyze(each, Settings(only=["pop"]))) for each in (clip, stubs))
    assert (stubbed.bone, stubbed.value) == (bone, pytest.approx(plain.value, rel=0.01))
