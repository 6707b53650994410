"""Each check finds its defect once, where it is and as large as it is, and lets a performance pass."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from example.gait import ease
from motion_quality.core import checks
from motion_quality.core.math import quaternion
from poses import standing
from walks import check, defects_in, kinds, seconds

every_rate = pytest.mark.parametrize("rate", [24, 30, 60, 120, 240])


def only_finding(report, check_id, bone):
    assert kinds(report) == [(check_id, bone)]
    return defects_in(report)[0]


@every_rate
def test_a_sound_walk_passes(rate):
    report = check(gait.walk(rate))
    noted = {"missing_motion", *["low_sample_rate"] * (rate < 60)}
    assert {check_id for check_id, result in report.checks.items() if result.status != "passed"} == noted | {
        "lost_contact"
    }
    assert kinds(report) == []
    assert list(report.checks) == list(checks.CHECKS)


@every_rate
@pytest.mark.parametrize(("meters", "severity"), [(0.05, "warning"), (0.11, "error")])
def test_slide(rate, meters, severity):
    report = check(gait.walk(rate, nudges={"R": defects.slide("R", 2, meters)}))
    finding = only_finding(report, "foot_slide", "Foot.R")
    assert finding.value == pytest.approx(100 * meters, rel=0.1)
    assert finding.severity == severity
    assert seconds(report, finding) == pytest.approx(gait.strike("R", 2) + np.array(defects.SLIDE_S), abs=0.07)


def test_a_slide_under_the_limit_passes_until_the_limit_is_lowered():
    walk = gait.walk(nudges={"L": defects.slide("L", 2, 0.018)})
    assert kinds(check(walk)) == []
    assert only_finding(check(walk, limits={"foot_slide": 1}), "foot_slide", "Foot.L").limit == 1


def test_a_fast_glide_is_a_slide():
    still = standing()
    report = check(replace(still, root=still.root + np.outer(ease(still.times, 1, 1.6), gait.Y)))
    assert sorted(kinds(report)) == [("foot_slide", "Foot.L"), ("foot_slide", "Foot.R")]
    assert defects_in(report)[0].value == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("pivot", [(0.09, -0.14, 0), (0.09, 0.04, 0)], ids=["ball", "heel"])
def test_a_pivot_is_no_slide(pivot):
    still = standing()
    turn = gait.about(gait.Z, np.radians(100) * ease(still.times, 1, 1.6))
    turns = still.turns.copy()
    turns[:, 0] = turn
    one_legged = replace(still, root=pivot + quaternion.rotate(turn, still.root - pivot), turns=turns)
    assert kinds(check(defects.stepped(one_legged, "Shin.R", 0, 80))) == []


@every_rate
def test_a_sinking_body(rate):
    report = check(defects.raised(gait.walk(rate), 2.6, 2.8, -0.06))
    finding = only_finding(report, "ground_penetration", None)
    assert finding.value == pytest.approx(6, abs=0.6)
    assert seconds(report, finding) == pytest.approx((2.45, 2.95), abs=0.1)


def test_one_foot_in_the_ground():
    at = gait.strike("L", 2)
    walk = gait.walk(
        nudges={"L": lambda t: np.outer(ease(t, at - 0.4, at - 0.3) - ease(t, at - 0.2, at - 0.1), -0.09 * gait.Z)}
    )
    assert only_finding(check(walk), "ground_penetration", "Foot.L").value > 2.5


@every_rate
def test_floating(rate):
    report = check(defects.raised(gait.walk(rate, 8), 3.2, 4.2, 0.09, blend=0.4))
    finding = only_finding(report, "floating", None)
    assert finding.value == pytest.approx(9, abs=0.6)
    assert seconds(report, finding) == pytest.approx((2.95, 4.45), abs=0.1)


def test_a_jump_does_not_float():
    still = standing()
    flight = np.maximum(0.5 - 9.81 / 2 * (still.times - 1.5) ** 2, 0)
    assert kinds(check(replace(still, root=still.root + np.outer(flight, gait.Z)))) == []


@every_rate
@pytest.mark.parametrize("bone", ["Spine", "Forearm.L", "Thigh.R"])
def test_jitter_is_named_on_the_bone_at_fault_only(rate, bone):
    report = check(defects.shaken(gait.walk(rate), bone, 2, 3, 1.2))
    assert seconds(report, only_finding(report, "jitter", bone)) == pytest.approx((2, 3), abs=0.05 + 2 / rate)


@every_rate
@pytest.mark.parametrize("bone", ["Chest", "UpperArm.R", "Shin.L"])
def test_spike(rate, bone):
    finding = only_finding(check(defects.spiked(gait.walk(rate), bone, 2.5, 15)), "pop", bone)
    assert finding.frame_start == finding.frame_end == finding.frame_worst == 2.5 * rate + 1


@every_rate
def test_step(rate):
    finding = only_finding(check(defects.stepped(gait.walk(rate), "Forearm.L", 2.5, -12)), "pop", "Forearm.L")
    assert (finding.frame_start, finding.frame_end) == (2.5 * rate, 2.5 * rate + 1)
    assert finding.value == pytest.approx(40 * np.radians(12), rel=0.15)


@every_rate
def test_a_punch_that_stops_dead_is_no_defect(rate):
    still = standing(rate)
    thrown = np.clip((still.times - 1) / 0.25, 0, 1) ** 2 * (1 - ease(still.times, 1.6, 2.4))
    assert kinds(check(defects.turned(still, "UpperArm.R", np.outer(thrown, -90 * gait.X)))) == []


@every_rate
def test_a_clap_that_rebounds_is_no_defect(rate):
    still = standing(rate)
    swing = np.outer(np.abs(np.sin(2 * np.pi * still.times)), 30 * gait.Y)
    assert kinds(check(defects.turned(defects.turned(still, "UpperArm.R", swing), "UpperArm.L", -swing))) == []


@every_rate
@pytest.mark.parametrize("start", [2.0, 2.25, 2.5])
def test_freeze_explains_the_jump_after_it(rate, start):
    report = check(defects.frozen(gait.walk(rate), start, start + 0.25))
    finding = only_finding(report, "freeze", None)
    assert finding.value == pytest.approx(0.25, abs=1.1 / rate)
    assert finding.frame_start == round(start * rate) + 1


def test_a_frozen_limb():
    walk = gait.walk(60)
    turns, arm = walk.turns.copy(), slice(gait.NAMES.index("UpperArm.L"), gait.NAMES.index("Hand.L") + 1)
    turns[155:170, arm] = turns[154, arm]
    only_finding(check(replace(walk, turns=turns)), "freeze", "UpperArm.L")


@every_rate
def test_an_intended_hold_is_no_freeze(rate):
    still = standing(rate)
    raised = ease(still.times, 0.5, 1) - ease(still.times, 1.3, 1.8)
    assert kinds(check(defects.turned(still, "UpperArm.R", np.outer(raised, -70 * gait.X)))) == []


@every_rate
def test_contacts_go_heel_first_and_toe_last(rate):
    report = check(gait.walk(rate))
    contact = [each for each in report.contacts if each.bone == "Foot.R"][2]
    strike = gait.strike("R", 1)
    assert seconds(report, contact) == pytest.approx((strike, strike + gait.TOE_OFF * gait.CYCLE_S), abs=0.09)
    ((heel,), (toe,)) = contact.heel, contact.toe
    assert heel.frame_start < toe.frame_start < heel.frame_end < toe.frame_end


def test_a_walk_in_place_is_judged_against_its_ground_speed():
    walk = gait.walk()
    report = check(replace(walk, root=walk.root * [1, 0, 1]))
    assert kinds(report) == []
    assert report.body.ground_speed == pytest.approx(gait.STRIDE_M / gait.CYCLE_S, rel=0.03)


def test_a_crashed_check_does_not_read_as_clean_and_costs_no_other(monkeypatch):
    monkeypatch.setitem(checks.CHECKS, "jitter", replace(checks.CHECKS["jitter"], detect=lambda *_: 1 / 0))
    report = check(defects.spiked(gait.walk(), "Head", 2, 15))
    assert report.checks["jitter"].status == "crashed"
    assert "ZeroDivisionError" in report.checks["jitter"].reason
    assert kinds(report) == [("pop", "Head")]


def test_switching_a_cause_off_does_not_report_its_symptoms():
    report = check(defects.frozen(gait.walk(), 2, 2.25), skip=["freeze"])
    assert kinds(report) == []
    assert "freeze" not in report.checks


@pytest.mark.parametrize("count", [1, 2, 3, 5, 9])
def test_a_very_short_clip_skips_with_a_reason(count):
    report = check(gait.walk(30, (count - 1) / 30))
    assert report.checks["jitter"].status == "skipped"
    assert f"the clip has {count}" in report.checks["jitter"].reason
    assert kinds(report) == [] and "crashed" not in {result.status for result in report.checks.values()}
