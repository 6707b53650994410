"""Notes, done marks and reasons: how they are saved, and that every report has them."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import bpy
import numpy as np
import pytest

from example import character, defects, gait
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core import checks
from motion_quality.core.analysis.run import Analysis
from motion_quality.core.drawing import illustration, picture
from motion_quality.formats.reports import report_csv, report_junit
from motion_quality.ui import text
from motion_quality.ui.operators import library
from motion_quality.ui.panels import bone_display, finding_list
from motion_quality.ui.state import options, results, watch
from poses import clip_of

HOSTILE = '=<img src=x onerror="alert(1)"></script>'


def spoiled(degrees=12):
    return defects.spiked(defects.spiked(gait.walk(30, 3), "Head", 1, degrees), "Forearm.R", 2, 25)


WALK = spoiled()


@pytest.fixture
def rig(extension):
    rig = character.rig(WALK)
    extension.analyze()
    return rig


def report():
    watch.recheck()
    return results.shown(bpy.context).report


def pop_of(bone):
    return next(at for at, each in enumerate(report().findings) if (each.check, each.bone) == ("pop", bone))


def notes_of(clip):
    return [(each.bone, each.frame_start, each.frame_end, each.text, each.done) for each in clip.review_notes]


def test_a_review_is_saved_and_is_in_every_report(rig, extension, tmp_path):
    extension.note(text=HOSTILE, bone="Hand.L", frame_start=20, frame_end=10)
    extension.mark_done(index=pop_of("Head"))
    extension.ignore(index=pop_of("Forearm.R"), reason="A flinch")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    clip = api.check_armature(bpy.context.object)
    for own in (report(), clip):
        assert notes_of(own) == [("Hand.L", 10, 20, HOSTILE, False)]
        assert [(each.bone, each.severity) for each in own.findings if each.done] == [("Head", "warning")]
        assert [each.reason for each in own.ignored] == ["A flinch"]

    files = [api.FileReport(path="shot.blend", clips=(clip,))]
    junit = "".join(ElementTree.fromstring("".join(report_junit.chunks(files, "warning"))).itertext())
    for words in (api.to_text(files), junit, api.to_html(files).replace("\\u003c", "<").replace('\\"', '"')):
        assert HOSTILE in words and "[done]" in words and "[reason: A flinch]" in words
    assert json.loads(api.to_json(files))["files"][0]["clips"][0]["review_notes"][0]["text"] == HOSTILE
    rows = {row["bone"]: row for row in csv.DictReader(io.StringIO("".join(report_csv.chunks(files))))}
    assert (rows["Hand.L"]["message"], rows["Head"]["done"]) == (f"'{HOSTILE}", "True")
    assert rows["Forearm.R"]["reason"] == "A flinch"

    extension.write_review()
    page = (tmp_path / "shot-Mannequin-Walk.review.html").read_text()
    assert page.count("<article") == page.count('role="img"') == 3  # the done finding, the ignored one and the note
    assert "A flinch" in page and "&lt;img src=x" in page and "<img" not in page and "http" not in page


def test_the_review_page_needs_a_place_and_never_replaces_an_animation(rig, extension, tmp_path):
    with pytest.raises(RuntimeError, match="Save the file first"):
        extension.write_review()
    extension.write_review(filepath=str(tmp_path / "walk.bvh"))
    assert [each.name for each in tmp_path.iterdir()] == ["walk.bvh.review.html"]


def test_a_note_is_edited_and_undone_without_a_new_analysis(rig, extension):
    result = results.shown(bpy.context)
    extension.show_finding(index=pop_of("Head"))
    bpy.ops.ed.undo_push()
    extension.note("EXEC_DEFAULT", True, text="Softer")
    assert notes_of(report()) == [("Head", 31, 31, "Softer", False)]
    own = report().review_notes[0].id
    extension.mark_done("EXEC_DEFAULT", True, id=own)
    extension.note("EXEC_DEFAULT", True, id=own, frame_end=40, bone="")
    assert notes_of(report()) == [(None, 31, 40, "Softer", True)]
    extension.remove_note("EXEC_DEFAULT", True, id=own)
    assert notes_of(report()) == []
    bpy.ops.ed.undo()
    assert notes_of(report()) == [(None, 31, 40, "Softer", True)]
    assert results.shown(bpy.context) is result and not result.is_stale
    refused = {
        "no text": {"text": " "},
        "did you mean": {"bone": "Hed"},
        "no frame": {"frame_start": 900, "frame_end": 901},
    }
    for message, wrong in refused.items():
        with pytest.raises(RuntimeError, match=message):
            extension.note(id=own, **wrong)
    assert notes_of(report()) == [(None, 31, 40, "Softer", True)]


def test_a_note_follows_its_strip_onto_each_lap(rig, extension):
    extension.note(text="Here", bone="Head", frame_start=11, frame_end=21)
    data = rig.animation_data
    strip = data.nla_tracks.new().strips.new("Walk", 101, data.action)
    data.action, strip.repeat = None, 2
    assert [each[1:3] for each in notes_of(api.check_armature(rig))] == [(111, 121), (201, 211)]


def test_next_skips_what_is_done_until_it_gets_worse(rig, extension):
    options.of(bpy.context).show_info = False
    extension.mark_done(index=pop_of("Head"))
    for _ in range(2):
        extension.step_finding()
        assert results.shown(bpy.context).finding.bone == "Forearm.R"
    worse = character.rig(spoiled(30), "Worse")
    worse.animation_data.action.motion_quality.review = rig.animation_data.action.motion_quality.review
    assert not any(each.done for each in api.check_armature(worse).findings)
    bpy.context.view_layer.objects.active = rig
    extension.mark_done(index=pop_of("Head"), done=False)
    assert not any(each.done for each in report().findings) and not rig.animation_data.action.motion_quality.review


def test_a_reason_is_typed_after_ignore_or_comes_from_the_settings(rig, extension):
    extension.show_finding(index=pop_of("Head"))
    extension.ignore()
    options.of(bpy.context).reason = "A nod"
    assert options.of(bpy.context).reason == "A nod"
    rule = {"check": "pop", "bone": "Forearm.*", "reason": "Recoil"}
    assert [each.reason for each in api.check_armature(rig, settings=api.Settings(ignore=[rule])).ignored] == [
        "A nod",
        "Recoil",
    ]


@pytest.mark.parametrize("saved", [b"{", b'{"format": 2}', b'{"format": 1, "marks": [{"slot": 0}]}'])
def test_a_review_that_cannot_be_read_is_kept_and_costs_no_finding(rig, extension, saved):
    rig.animation_data.action.motion_quality.review = saved
    assert pop_of("Head") and re.search("damaged|newer", report().notes[-1])
    with pytest.raises(RuntimeError, match=r"damaged|newer"):
        extension.note(text="More")
    assert rig.animation_data.action.motion_quality.review == saved


def test_a_finding_between_frames_leaves_no_hidden_subframe(extension, scene):
    for curve in actions.active_track(character.rig(WALK)).curves:
        for key in curve.keyframe_points:
            key.co.x *= 0.8
    scene.render.fps = 24
    extension.analyze()
    extension.show_finding(index=pop_of("Head"))
    assert (results.shown(bpy.context).finding.frame_worst, scene.frame_float) == (24.8, 25)
    extension.show_finding(index=pop_of("Head"), exact=True)
    assert scene.show_subframe and scene.frame_float == pytest.approx(24.8)


def test_a_scene_is_analyzed_at_once_and_each_character_keeps_its_markers(extension, scene):
    first, second = character.rig(WALK, "First"), character.rig(gait.walk(30, 2), "Second")
    second.animation_data.action = first.animation_data.action.copy()
    extension.analyze_scene()
    assert library._shown[0].summary.endswith("in 2 clips")
    for name in ("First", "Second", "First"):
        extension.show_character(name=name)
        extension.add_markers()
    first.name = "Renamed"
    extension.add_markers()
    assert sorted(each.name for each in scene.timeline_markers if "Head" in each.name) == [
        "Pop Head (Renamed)",
        "Pop Head (Second)",
    ]
    extension.remove_markers(only_active=True)
    assert {each.motion_quality_armature for each in scene.timeline_markers} == {"Second"}
    entries = library._shown[0].entries
    extension.go_to_entry(index=next(at for at, e in enumerate(entries) if e.finding and e.clip.armature == "Second"))
    assert (bpy.context.object, first.mode, results.shown(bpy.context).finding.check) == (second, "OBJECT", "pop")


@pytest.mark.parametrize("room", [150, 170, 300])
def test_a_row_keeps_its_name_its_size_and_its_bones_side(scene, room):
    text.use_widget_font(bpy.context)
    place = {"frame_start": 120, "frame_end": 140, "frame_worst": 130, "control": None, "severity": "error"}
    finding = api.Finding(
        check="joint_limit", bone="rig:DEF-upper_arm_twist.L", value=12.3, limit=1, unit="°", message="", **place
    )
    words, *_, size = texts = finding_list.texts_of(finding, "NONE", room, 1)
    assert words.startswith("Joint Limit  DEF") and words.endswith("L") and size == "12°"
    assert sum(map(text.width_of, texts)) <= room and ("120-140" in texts) == (room == 300)


def test_a_picture_has_its_bone_and_its_label_in_view():
    analysis = Analysis(clip_of(WALK), api.Settings())
    for finding in (each for each in analysis.report().findings if each.check == "pop"):
        drawn = picture.of(
            analysis.subject, finding.bone, finding.frame_worst, checks.illustrate(analysis.subject, finding)
        )
        assert drawn.frame == finding.frame_worst and np.abs(drawn.bone).max() < 0.7 > np.abs(drawn.labels[0][0]).max()


def test_a_bone_with_an_enormous_tail_is_drawn_to_the_next_joint(rig, extension):
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.use_connect = False
    for bone in rig.data.edit_bones:
        bone.length *= 100
    bpy.ops.object.mode_set(mode="OBJECT")
    extension.analyze()
    rig.data.display_type = "OCTAHEDRAL"
    assert bone_display.hides_character(rig, report().body)
    extension.show_sticks()
    assert not bone_display.hides_character(rig, report().body) and not results.shown(bpy.context).is_stale
    subject = results.shown(bpy.context).analysis.subject
    lengths = {
        b.name: np.linalg.norm(np.diff(illustration.bone(subject, b.name).at(1)[0], axis=0)) for b in rig.data.bones
    }
    thigh = (rig.data.bones["Shin.L"].head_local - rig.data.bones["Thigh.L"].head_local).length
    assert (
        lengths["Thigh.L"] == pytest.approx(thigh, rel=0.01)
        and 0.04 < min(lengths.values()) < max(lengths.values()) < 0.5
    )
