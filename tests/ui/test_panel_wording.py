"""What the panel and the reports for people say of notes, and how their text is cut to fit."""

import json
from dataclasses import replace

import bpy
import pytest

import shots
from clip_sets import lap, rig_with, spiked
from example import gait
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.data.report import FileReport
from motion_quality.core.repair import forecast
from motion_quality.formats.reports.html import review
from motion_quality.ui import text
from motion_quality.ui.panels import clip_rows, sidebar
from motion_quality.ui.state import clip_list, results
from poses import clip_of


def test_a_note_that_most_clips_get_stands_with_the_measurements_but_stays_a_finding_in_the_json():
    report = Analysis(clip_of(gait.walk(30, 2)), api.Settings(only=["low_sample_rate"], profile="mocap")).report()
    (note,), files = report.findings, [FileReport(path="walk.bvh", clips=(report,))]
    assert [line for line in api.to_text(files).splitlines() if note.message in line] == [
        f"    measured: {note.message}"
    ]
    data = api.to_html(files).split('type="application/json">')[1].split("</script>")[0]
    (row,) = json.loads(data)["clips"]
    assert row["findings"] == [] and note.message in row["notes"]
    assert review.sections(report) == {} and note.message in "".join(review.chunks("walk.bvh", report, {}))
    assert json.loads(api.to_json(files))["files"][0]["clips"][0]["findings"][0]["message"] == note.message
    assert sidebar.verdict_of(report) == [("No defects found", "CHECKMARK")]


def test_a_clip_with_a_polish_note_does_not_read_as_clean(extension):
    shots.play(shots.puppet(), shots.PUPPET, shots.corner)
    extension.analyze()
    report = results.shown(bpy.context).report
    assert {finding.severity for finding in report.findings} == {"info"}
    assert not any("No defects" in words for words, _ in sidebar.verdict_of(report))
    assert [row.verdict for row in clip_list.rows(bpy.context)] == ["Only notes"]


@pytest.mark.usefixtures("extension")
def test_a_clips_row_keeps_its_name_and_the_figure_that_it_is_sorted_by():
    rig = rig_with(Walk=lap(36), Loop=lap(36))
    bpy.data.actions["Walk"].name, bpy.data.actions["Loop"].name = f"Walk_{rig.name}", f"Walk_{rig.name} Loop"
    row, made = clip_list.rows(bpy.context)
    assert (row.name, made.name) == ("Walk", "Walk Loop")
    text.use_widget_font(bpy.context)
    long = replace(row, name="Dualwield_Melee_Attack_Chop")
    room = text.width_of(long.name) + 10
    assert clip_rows.texts_of(row, "NAME", room, 1) == ("Walk", "1.2 s")
    assert clip_rows.texts_of(long, "NAME", room, 1) == (long.name, "")
    name, details = clip_rows.texts_of(long, "LENGTH", room, 1)
    assert name.endswith("tack_Chop") and details == "1.2 s" and text.width_of(name + details) <= room


def test_a_number_stays_on_the_line_of_its_unit():
    text.use_widget_font(bpy.context)
    assert text.wrapped("Slides by 12.5 cm, twice", text.width_of("Slides by 12.5 c")) == [
        "Slides by",
        "12.5 cm, twice",
    ]


def test_a_finding_that_fix_clips_left_says_why_in_the_playing_clip_and_in_one_that_is_clicked(extension):
    rig = rig_with(Limp=spiked(24, 40), Plod=spiked(28, 40))
    for action in bpy.data.actions:
        for curve in actions.tracks_of(action)[0].curves:
            curve.lock = True
    extension.play_clip(action="Limp")
    extension.analyze()
    extension.fix_clips(kind="pop")
    for clicked in (None, "Plod", "Limp"):
        if clicked:
            extension.play_clip(action=clicked)
        report = results.of(rig).report
        pop = next(finding for finding in report.findings if finding.check == "pop")
        assert "locked" in forecast.failures(report, pop)[0].message
