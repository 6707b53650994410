"""Noise, rounding, low rates, missing motion and stretch: sound, borderline and defective, and each fix."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from motion_quality import api
from motion_quality.core.analysis.run import analyze
from motion_quality.core.math import signals
from motion_quality.core.math.arrays import unit
from poses import at, bent, clip_of, error_cm, every_body, fixed, found, noisy, standing, with_turns
from roundings import ROUNDINGS
from walks import check, kinds, seconds


@every_body
def test_faint_noise_on_every_bone_is_one_finding(rate, size):
    walk = gait.walk(rate)
    assert found("noise", walk, size) == found("noise", noisy(walk, 0.0003), size) == []
    (finding,) = found("noise", noisy(walk, 0.001), size)
    assert (finding.bone, finding.frame_start, finding.frame_end) == (None, 1, len(walk.root))
    assert 2 < finding.value < 7
    before, after = fixed("noise", noisy(walk, 0.001), size)
    assert error_cm(after, clip_of(walk, size), size) < (0.7 if rate > 30 else 1.1) * error_cm(
        before, clip_of(walk, size), size
    )


@every_body
def test_noise_on_one_bone_for_a_stretch(rate, size):
    walk = noisy(gait.walk(rate, 12), 0.001, ["Spine"], (5, 9))
    (finding,) = found("noise", walk, size)
    # Two axes of 0.002 rad, on the 70 cm up to the crown.
    assert (finding.bone, finding.value) == ("Spine", pytest.approx(0.002 * np.sqrt(2) * 650, rel=0.25))
    assert (finding.frame_start / rate, finding.frame_end / rate) == pytest.approx((5, 9), abs=0.35)
    before, after = fixed("noise", walk, size)
    assert np.array_equal(before.rotations[: 4 * rate], after.rotations[: 4 * rate])


def test_denoising_keeps_an_impact_and_says_what_it_may_cost():
    still = standing(120, 4)
    thrown = np.clip((still.times - 2) / 0.2, 0, 1) ** 2
    punch = defects.turned(still, "UpperArm.R", np.outer(thrown, -90 * gait.X))
    _, after = fixed("noise", noisy(punch, 0.001))
    assert np.abs(at(after, "Hand.R") - at(clip_of(punch), "Hand.R")).max() < 1


def test_noise_takes_in_the_slight_jitter_that_it_causes_but_not_a_real_one():
    walk = noisy(gait.walk(60), 0.002)
    assert kinds(check(walk)) == [("noise", None)]
    assert ("jitter", "Forearm.L") in kinds(check(defects.shaken(walk, "Forearm.L", 2, 3, 2)))


@every_body
@pytest.mark.parametrize("name", ROUNDINGS)
def test_rounding_is_named_and_told_from_noise(rate, size, name):
    walk = gait.walk(rate, 4)
    rounded = with_turns(walk, ROUNDINGS[name])
    (finding,) = found("quantization", rounded, size)
    assert f"rounded to {name}" in finding.message
    assert found("noise", rounded, size) == []
    before, after = fixed("quantization", rounded, size)
    if name != "half floats":  # whose error is far under that of any smoothing
        assert error_cm(after, clip_of(walk, size), size) < error_cm(before, clip_of(walk, size), size)
    assert error_cm(after, before, size) * 10 < finding.value


@every_body
def test_four_decimals_and_noise_are_no_rounding(rate, size):
    walk = gait.walk(rate, 4)
    for each in (walk, with_turns(walk, lambda q: q.round(4)), noisy(walk, 0.001)):
        assert found("quantization", each, size) == []


def test_a_grid_of_no_known_kind_shows_by_its_stairs():
    (finding,) = found("quantization", with_turns(gait.walk(240, 4), lambda q: (q / 0.00171).round() * 0.00171))
    assert "steps of 0.2°" in finding.message


def test_rounded_travel():
    walk = gait.walk(60)
    rounded = replace(walk, root=walk.root.round(2))
    (finding,) = found("quantization", rounded)
    assert (finding.bone, finding.value) == ("Hips", pytest.approx(10, rel=0.05))
    before, after = fixed("quantization", rounded)
    assert error_cm(after, clip_of(walk)) < error_cm(before, clip_of(walk)) / 2


def test_a_straight_line_through_round_keys_is_no_rounding():
    still = standing(30)
    for bone in ("Spine", "UpperArm.L", "UpperArm.R"):
        still = defects.turned(still, bone, np.outer(np.minimum(np.arange(90), 40), gait.X))
    assert found("quantization", still) == []


def refilled(rate, source, fill=lambda keys, places: signals.interpolated(places, np.arange(len(keys)), keys)):
    rare, places = gait.walk(source, 7), np.arange(6 * rate + 1) * source / rate
    turns = fill(rare.turns.reshape(len(rare.root), -1), places).reshape(len(places), -1, 4)
    return gait.Walk(rate, fill(rare.root, places), unit(turns))


@pytest.mark.parametrize(
    ("rate", "source", "size"), [(30, 15, 0.75), (60, 15, 1), (60, 24, 1), (100, 12, 100), (30, 24, 1)]
)
def test_motion_filled_in_along_straight_lines_gives_its_true_rate(rate, source, size):
    (finding,) = found("low_sample_rate", refilled(rate, source), size)
    assert finding.value == pytest.approx(source, abs=0.05)
    before, after = fixed("low_sample_rate", refilled(rate, source), size)
    true = clip_of(gait.walk(rate), size)
    assert error_cm(after, true, size) < 0.7 * error_cm(before, true, size)


def test_linear_keys_that_an_animator_set_are_no_sample_rate():
    walk = refilled(30, 7.5)
    is_keyed = np.array([name.startswith(("Thigh", "Shin", "UpperArm")) for name in gait.NAMES])
    keyed = replace(walk, turns=np.where(is_keyed[:, None], walk.turns, walk.turns[:1]))
    assert [len(check(take, only=["low_sample_rate"], profile="game").findings) for take in (walk, keyed)] == [1, 0]


def test_repeated_frames_give_their_true_rate():
    walk = refilled(60, 15, lambda keys, places: keys[places.astype(int)])
    assert [each.value for each in found("low_sample_rate", walk)] == [15]
    assert error_cm(fixed("low_sample_rate", walk)[1], clip_of(gait.walk(60))) < 0.2


@pytest.mark.parametrize(
    ("walk", "noted"),
    [(gait.walk(60), None), (gait.walk(24), 24), (refilled(120, 30), 30), (refilled(120, 15, signals.resampled), 15)],
    ids=["full", "honest", "at the limit", "smooth"],
)
def test_other_rates_under_60_hz_are_a_note(walk, noted):
    report = check(walk, only=["low_sample_rate"])
    assert [(each.severity, each.value) for each in report.findings] == [("info", noted)] * bool(noted)
    assert report.measurements.effective_sample_rate == (noted or 60)


def with_fingers(walk, size, stop=None, is_dead=False):
    """Two fingers on the left hand, which curl and may stop between these seconds."""
    hand, times = gait.NAMES.index("Hand.L"), walk.times.copy() * (not is_dead)
    if stop:
        times[(times > stop[0]) & (times < stop[1])] = stop[0]
    curls = np.stack([gait.about(gait.Y, 0.3 + 0.2 * np.sin(3 * times + phase)) for phase in (0, 1)], axis=1)
    report = api.check_arrays(
        (*gait.PARENTS, hand, hand),
        rate=walk.rate,
        offsets=np.concatenate([gait.OFFSETS, [[0, 0.02, -0.08], [0, -0.02, -0.08]]]) * size,
        rotations=np.concatenate([walk.turns, curls], axis=1),
        positions=walk.root * size,
        names=(*gait.NAMES, "Index", "Ring"),
    )
    return report, [each for each in report.findings if each.check in ("missing_motion", "freeze")]


@every_body
def test_fingers_that_are_absent_dead_or_stop(rate, size):
    walk = gait.walk(rate)
    for stop in (None, (2, 2.6)):
        notes = [each for each in with_fingers(walk, size, stop)[1] if each.check == "missing_motion"]
        assert [(each.severity, each.message) for each in notes] == [("info", "There are no fingers on Hand.R")]
    assert "fingers never move on Hand.L" in with_fingers(walk, size, is_dead=True)[1][0].message
    report, (_, finding) = with_fingers(walk, size, (2, 4))
    assert (finding.check, finding.severity, finding.bone, finding.fixes) == ("missing_motion", "warning", "Hand.L", ())
    assert seconds(report, finding) == pytest.approx((2, 4), abs=0.1)


def test_a_hand_that_stops_is_missing_motion_and_a_body_that_stops_is_a_freeze():
    walk, hand = gait.walk(60), gait.NAMES.index("Hand.R")
    turns = walk.turns.copy()
    turns[120:210, hand] = turns[120, hand]
    assert [each.bone for each in found("missing_motion", replace(walk, turns=turns))] == ["Hand.R"]
    assert found("missing_motion", defects.frozen(walk, 2, 3.5)) == []
    assert analyze(clip_of(standing()), api.Settings(only=["missing_motion"])).findings == ()


def stretched(walk, size, centimeters):
    clip = clip_of(walk, size)
    below = [clip.skeleton.names.index(name) for name in ("Forearm.L", "Hand.L")]
    along = unit(at(clip, "Forearm.L") - at(clip, "UpperArm.L"))
    clip.positions[:, below] += (along * centimeters[:, None] * size / 100)[:, None]
    return clip


@every_body
@pytest.mark.parametrize("shape", ["drift", "jump"])
def test_a_bone_whose_length_changes(rate, size, shape):
    walk = gait.walk(rate)
    share = walk.times / 6 if shape == "drift" else 1.0 * (walk.times > 4)
    assert found("bone_stretch", walk, size) == found("bone_stretch", stretched(walk, size, 1.2 * share)) == []
    (finding,) = found("bone_stretch", stretched(walk, size, 5 * share))
    assert (finding.bone, finding.value) == ("Forearm.L", pytest.approx(5, rel=0.02))
    assert error_cm(fixed("bone_stretch", stretched(walk, size, 5 * share))[1], clip_of(walk, size), size) < 0.02


def test_measurements_give_what_the_checks_pass_over():
    walk = bent(gait.walk(60, nudges={"L": defects.slide("L", 2, 0.018)}), "Head", 5 * gait.X)
    own = check(noisy(defects.raised(walk, 4.4, 4.6, -0.015), 0.0003, ["Spine"])).measurements
    worst = max(own.footfalls, key=lambda each: each.slide_cm)
    assert (worst.bone, worst.slide_cm) == ("Foot.L", pytest.approx(1.8, abs=0.2))
    assert own.deepest_penetration_cm == pytest.approx(1.5, abs=0.4)
    assert max(own.noise_mm, key=own.noise_mm.get) == "Spine"
    assert own.noise_mm["Spine"] == pytest.approx(0.0006 * np.sqrt(2) * 650, rel=0.25)
    assert (own.physdiff_float_mm, own.physdiff_penetrate_mm) == (None, None)


@pytest.mark.parametrize(("speed", "gmd", "kimodo"), [(0, 0, 0), (0.3, 0, 1), (0.6, 1, 1)])
def test_the_skate_ratios_of_a_body_that_glides(speed, gmd, kimodo):
    still = standing()
    own = check(replace(still, root=still.root + np.outer(still.times * speed, gait.Y))).measurements
    assert (own.gmd_skate_ratio, own.kimodo_skate_ratio) == (gmd, kimodo)


def test_pfc_and_jitter_of_a_body_with_a_steady_jerk():
    still = standing(30, 2)
    travel = still.times**3 / 6  # a jerk of 1 m/s³
    own = check(replace(still, root=still.root + np.outer(travel, gait.Y)), unit=1).measurements
    assert own.stablemotion_jitter == pytest.approx(0.03048, abs=1e-4)
    pushes, steps = np.diff(travel, 2), np.diff(travel)[1:]
    assert own.edge_pfc == pytest.approx(1e4 * np.mean(pushes / pushes.max() * steps**2), rel=1e-3)


def test_pops_at_even_intervals_are_no_sample_rate():
    walk = gait.walk(30, 4)
    for second, bone in enumerate(("Head", "Head", "Forearm.L"), 1):
        walk = defects.spiked(walk, bone, second, 12)
    assert found("low_sample_rate", walk) == []
