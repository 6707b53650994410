"""The main button's choice, and that what it promises to leave is what stays."""

from dataclasses import replace

import numpy as np
import pytest

from example import defects, gait
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.settings import Settings
from motion_quality.core.data.report import Repair
from motion_quality.core.repair import forecast
from poses import clip_of, leaning


@pytest.fixture(scope="module")
def example():
    return analyze(clip_of(defects.example()), Settings())


def checks_at(report, indices):
    return [report.findings[at].check for at in indices]


def test_a_few_defects_in_a_good_take_get_local_fixes(example):
    plan = forecast.of(example)
    assert (plan.is_clean_up, len(plan.tried), plan.left) == (False, 6, {})


def test_a_noisy_capture_gets_one_clean_up_and_keyed_motion_none():
    walk = gait.walk(30, 3)
    for seed, bone in enumerate(walk.bones.names):
        walk = defects.shaken(walk, bone, 0, np.inf, 0.8, seed)
    report = analyze(clip_of(walk), Settings(profile="mocap"))
    assert forecast.of(report).is_clean_up
    assert not forecast.of(report, is_cleaned=True).is_clean_up
    assert not forecast.of(replace(report, profile="game")).is_clean_up


def test_the_same_defects_in_a_shorter_take_get_a_clean_up(example):
    assert forecast.of(replace(example, frame_end=example.frame_start + 4 * example.fps)).is_clean_up


def test_a_finding_without_a_fix_is_announced():
    report = analyze(clip_of(leaning(30, 35)), Settings(only=["balance"]))
    plan = forecast.of(report)
    assert (plan.tried, list(plan.left.values()), checks_at(report, plan.left)) == ((), ["no_fix"], ["balance"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fixes": (), "answers": ("air", "floor")}, "question"),
        ({"fixes": (), "answers": (), "tools": ("make_loop",)}, "tool"),
        ({"check": "ballistic"}, "performance"),
        ({"symptom_of": "frame_rate"}, "blocked"),
    ],
)
def test_each_reason_to_leave_a_finding(example, change, reason):
    plan = forecast.of(replace(example, findings=(replace(example.findings[-1], **change),)))
    assert (plan.tried, plan.left) == ((), {0: reason})


def test_a_fix_that_failed_is_not_promised_again(example):
    place = {name: getattr(example.findings[-1], name) for name in ("check", "bone", "frame_start", "frame_end")}
    plan = forecast.of(replace(example, repairs=(Repair(fix="drop_to_ground", status="dropped", message="", **place),)))
    assert (len(plan.tried), plan.left) == (5, {len(example.findings) - 1: "failed"})


def test_a_capture_whose_height_drifts_gets_a_clean_up(example):
    drift = replace(
        example.findings[0], check="floor_offset", severity="warning", cause="height_drift", fixes=("move_to_floor",)
    )
    assert forecast.of(replace(example, findings=(drift,))).is_clean_up
