"""Symptoms are grouped under their cause, findings carry a confidence, and required checks must run."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from motion_quality import api
from motion_quality.core.analysis.run import analyze
from motion_quality.core.data.report import FileReport, symptoms_by_leader
from motion_quality.core.math import kinematics
from motion_quality.core.math.arrays import unit
from motion_quality.formats.decoding import decoded
from motion_quality.formats.reports import report_json, report_text
from motion_quality.formats.reports.html import library
from motion_quality.ui.state import options, results, rows
from poses import clip_of, jumping, standing
from walks import check, defects_in, write_bvh

SLOW = replace(defects.spiked(jumping(30, 1, [1, 1]), "Head", 0.5, 15), rate=24)


def test_the_reports_lead_with_the_cause():
    report = check(SLOW, only=["ballistic", "pop"])
    assert [(each.check, each.cause, each.symptom_of) for each in report.findings] == [
        ("ballistic", "frame_rate", None),
        ("pop", None, None),
        *[("ballistic", None, "frame_rate")] * 2,
    ]
    assert symptoms_by_leader(report.findings) == {0: [2, 3], 1: []}
    files = [FileReport(path="slow", clips=(report,))]
    lines = report_text.dumps(files).splitlines()[2:6]
    assert lines[0].endswith("this explains 2 findings:")
    assert [len(line) - len(line.lstrip()) for line in lines] == [4, 6, 6, 4]
    data = json.loads("".join(library.chunks(files)).split('application/json">')[1].split("</script>")[0])
    assert [each[-1] for each in data["clips"][0]["findings"]] == [None, None, 0, 0]
    assert decoded(api.ClipReport, json.loads(report_json.dumps(files))["files"][0]["clips"][0]) == report


def test_symptoms_stand_alone_without_their_cause():
    assert symptoms_by_leader(check(SLOW, only=["ballistic"]).findings[1:]) == {0: [], 1: []}


def test_the_list_folds_symptoms_and_ignores_them_with_their_cause(extension):
    character.rig(SLOW)
    extension.analyze()
    chosen, result = options.of(bpy.context), results.shown(bpy.context)
    chosen.show_info = False

    def listed():
        return rows.rows(result, options.listing(bpy.context))

    leader, heading, pop = listed()
    assert (result.report.findings[leader].cause, result.report.findings[pop].check) == ("frame_rate", "pop")
    chosen.active_row = 1
    assert listed() == [leader, heading, *heading.members, pop] and len(heading.members) >= 2
    chosen.active_row = 1
    assert listed() == [leader, heading, pop]
    extension.ignore(index=leader)
    assert [each.check for each in defects_in(results.shown(bpy.context).report)] == ["pop"]


def spike(degrees):
    return defects.spiked(standing(30), "Head", 1, degrees)


def test_a_brief_finding_is_a_note_until_it_is_clearly_over_its_limit():
    (plain,) = check(spike(10), only=["pop"]).findings
    found = [
        check(spike(10), only=["pop"], limits={"pop": plain.value / times}).findings[0] for times in (1.05, 1.3, 2)
    ]
    assert [each.severity for each in found] == ["info", "warning", "warning"]
    assert found[0].confidence < 0.5 < found[1].confidence < found[2].confidence <= 1
    assert found[0].fixes == plain.fixes


def test_a_lasting_finding_is_a_warning_however_slight():
    walk = defects.raised(gait.walk(30, 4), 1.5, 2.5, -0.05)
    (plain,) = check(walk, only=["ground_penetration"]).findings
    (slight,) = check(walk, only=["ground_penetration"], limits={"ground_penetration": plain.value / 1.08}).findings
    assert slight.severity == "warning" and 0.5 < slight.confidence < plain.confidence


def test_the_list_sorts_by_confidence(extension):
    character.rig(defects.spiked(defects.spiked(standing(30, 7), "Head", 1, 2.8), "Forearm.L", 3, 20))
    extension.analyze()
    chosen, result = options.of(bpy.context), results.shown(bpy.context)
    chosen.search = "pop"
    for chosen.surest_first, expected in ((False, ["Head", "Forearm.L"]), (True, ["Forearm.L", "Head"])):
        assert [result.report.findings[at].bone for at in rows.listed(result, options.listing(bpy.context))] == expected


@pytest.mark.parametrize("source", ["flag", "file"])
def test_a_required_check_that_is_skipped_exits_with_2(run, tmp_path, source):
    path = write_bvh(tmp_path / "walk.bvh", gait.walk(30, 2))
    status, out, _ = run("check", path, "--feet", "")
    assert status == 0 and "contacts were not fully checked" in out
    flags = ["--require", "foot_slide,pop"] if source == "flag" else []
    if source == "file":
        (tmp_path / "motion-quality.toml").write_text('require = ["foot_slide", "pop"]')
    assert run("check", path, *flags)[0] == 0
    status, out, _ = run("check", path, "--feet", "", *flags)
    assert status == 2 and "1 required check did not run" in out


def test_require_refuses_a_check_that_cannot_run(run, tmp_path):
    path = write_bvh(tmp_path / "walk.bvh", gait.walk(30, 1))
    for flags, words in (
        (["--require", "pops"], "did you mean 'pop'"),
        (["--require", "pop", "--skip", "pop"], "leaves out"),
    ):
        status, _, error = run("check", path, *flags)
        assert status == 2 and words in error


def test_bones_that_all_wander_in_length_are_one_finding():
    clip = clip_of(standing(30, 6))
    for at, name in enumerate(("Hand.L", "Hand.R", "Forearm.L", "Forearm.R")):
        bone = clip.skeleton.names.index(name)
        along = unit(clip.positions[:, bone] - clip.positions[:, clip.skeleton.parents[bone]])
        below = [each for each in range(len(gait.NAMES)) if bone in kinematics.lineage(clip.skeleton.parents, each)]
        bump = np.exp(-((((clip.frames - 1) / clip.fps - 0.7 - 1.5 * at) / 0.2) ** 2))
        clip.positions[:, below] += (0.04 * bump[:, None] * along)[:, None]
    findings = analyze(clip, api.Settings(only=["bone_stretch"])).findings
    assert [each.cause for each in findings if not each.symptom_of] == ["varying_lengths"]
    assert len(findings) == 5


def test_many_small_findings_of_one_kind_fold_under_the_largest():
    walk = standing(30, 8)
    for second, degrees in enumerate((8, 8, 11, 8, 60, 8), 1):
        walk = defects.spiked(walk, "Head", second, degrees)
    report = check(walk, only=["pop"])
    assert symptoms_by_leader(report.findings) == {2: [0, 1, 3, 5], 4: []}
    assert symptoms_by_leader(report.findings[1:]) == {at: [] for at in range(5)}
    assert "and 4 more like it:" in report_text.dumps([FileReport(path="nods", clips=(report,))])
