"""One fix in a long clip analyzes only the seconds around it, and must tell what a whole analysis would."""

import json

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from example.bvh import bvh_text
from keyed import all_keys, changed_bones
from motion_quality import api
from motion_quality.core.math import derived
from motion_quality.ui.state import results
from walks import kinds

LONG = gait.walk(30, 75, {"L": defects.slide("L", 8, 0.06)})
LONG = defects.raised(defects.shaken(defects.spiked(LONG, "Head", 1, 12), "Forearm.R", 30, 31, 1.5), 50, 50.2, -0.08)


def places(items):
    return [(getattr(each, "check", ""), each.bone, each.frame_start, each.frame_end) for each in items]


def fix(extension, check):
    extension.fix(index=[each.check for each in results.shown(bpy.context).report.findings].index(check))
    return results.shown(bpy.context)


def test_the_findings_are_those_of_a_whole_analysis(extension, tmp_path):
    rig = character.rig(LONG)
    before = all_keys(rig)
    extension.analyze()
    for check in ("foot_slide", "pop", "ground_penetration", "jitter"):
        result, whole = fix(extension, check), api.check_armature(rig)
        assert result.report.measurements is None and not result.is_stale  # so it did take the short way
        assert places(result.report.findings) == places(whole.findings) and check not in dict(kinds(whole))
        assert (places(result.report.contacts), result.report.checks) == (places(whole.contacts), whole.checks)
    extension.export_report(filepath=str(tmp_path / "a.json"))
    (clip,) = json.loads((tmp_path / "a.json").read_text())["files"][0]["clips"]
    assert clip["measurements"]["deepest_penetration_cm"] == pytest.approx(
        whole.measurements.deepest_penetration_cm, abs=0.02
    )
    extension.revert()
    assert changed_bones(before, all_keys(rig)) == set()


def test_a_fix_that_reaches_further_is_made_on_the_whole_clip(extension):
    still = gait.Walk(30, np.tile(gait.HEADS[0], (2200, 1)), np.tile([1.0, 0, 0, 0], (2200, len(gait.NAMES), 1)))
    still.root[:, 0] += 0.06 * gait.ease(still.times, 20, 20.5)
    rig = character.rig(still)
    extension.analyze()
    result = fix(extension, "foot_slide")
    assert result.report.measurements and places(result.report.findings) == places(api.check_armature(rig).findings)


def test_a_clip_that_is_too_long_to_hold_twice_has_the_same_findings(run, tmp_path, monkeypatch):
    (path := tmp_path / "walk.bvh").write_text(bvh_text(defects.example()))
    usual = json.loads(run("check", path, "--format", "json")[1])["files"][0]["clips"][0]
    monkeypatch.setattr(derived, "LEAN_BONE_SAMPLES", 100)
    lean = json.loads(run("check", path, "--format", "json")[1])["files"][0]["clips"][0]
    assert len(usual["findings"]) > 5
    assert [lean[key] for key in ("findings", "checks", "contacts", "body")] == [
        usual[key] for key in ("findings", "checks", "contacts", "body")
    ]
