"""Reports for CI, the audit, and the panel's library. tests/program opens the page."""

import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import bpy
import jsonschema
import numpy as np
import pytest

import make_schema
from example import character, defects, gait
from example.bvh import bvh_text
from motion_quality import api
from motion_quality.core.audit import ranges
from motion_quality.core.checks import CHECKS
from motion_quality.formats.bvh import reader as bvh
from motion_quality.ui.operators import library
from motion_quality.ui.state import results
from walks import EXAMPLE, check, kinds, write_bvh, write_library

pytestmark = pytest.mark.usefixtures("warm_workers")

SOUND = gait.walk(30, 6)
SPIKED = defects.spiked(SOUND, "Head", 3, 10)
HOSTILE = "=1+<b>&\x1b[2J</script><!--"


@pytest.fixture
def mixed(tmp_path):
    """A sound take, one with a pop on a bone of a hostile name, and junk."""
    write_bvh(tmp_path / "in" / "sound.bvh", SOUND)
    (tmp_path / "in" / "@popped.bvh").write_text(bvh_text(SPIKED).replace("JOINT Head", f"JOINT {HOSTILE}"))
    (tmp_path / "in" / "junk.bvh").write_text("junk")
    return tmp_path / "in"


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text())))


def test_json_fits_the_schema(run, mixed, tmp_path):
    validator = jsonschema.Draft202012Validator(json.loads(make_schema.PATH.read_text()))
    for call in (("check", "--shard", "1/1", EXAMPLE), ("fix", "--dry-run"), ("audit", "--output", tmp_path / "audit")):
        validator.validate(document := json.loads(run(*call, mixed, "--format", "json")[1]))
    document["files"][0]["clips"][0]["findings"][0]["severity"] = "grave"
    assert not validator.is_valid(document)


def test_junit_has_a_case_for_each_check(run, mixed):
    popped, junk, sound = ElementTree.fromstring(run("check", mixed, "--format", "junit")[1])
    assert [(each.get("failures"), each.get("errors")) for each in (popped, junk, sound)] == [
        ("1", "0"),
        ("0", "1"),
        ("0", "0"),
    ]
    assert len(sound) == len(CHECKS) and "</script>" in popped.find("*/failure").text
    assert "<failure" not in run("check", mixed, "--format", "junit", "--fail-on", "error")[1]


def test_junit_gives_each_reason_as_text_and_no_suffix_as_the_class(run, mixed):
    popped, junk, _ = ElementTree.fromstring(run("check", mixed, "--format", "junit")[1])
    assert all(each.text == each.get("message") != "" for each in (junk.find("*/error"), popped.find("*/skipped")))
    assert junk[0].get("classname").rpartition(".")[2].endswith("junk_bvh")
    assert junk[0].get("file") == str(mixed / "junk.bvh")


def test_lost_contact_is_skipped_without_a_reference_and_alarms_only_if_required(run, mixed):
    assert api.check(mixed / "sound.bvh")[0].clips[0].checks["lost_contact"].status == "skipped"
    assert "not fully checked" not in run("check", mixed / "sound.bvh")[1]
    status, out, _ = run("check", mixed / "sound.bvh", "--require", "lost_contact")
    assert (status, "needs a reference" in out) == (2, True)
    assert ",passed," in run("check", mixed / "sound.bvh", "--only", "pop,lost_contact", "--format", "csv")[1]
    assert run("compare", mixed / "sound.bvh", mixed / "sound.bvh", "--require", "lost_contact")[0] == 0


def test_a_comparison_names_the_checks_that_did_not_run(run, mixed):
    _, out, _ = run("compare", mixed / "sound.bvh", mixed / "sound.bvh", "--only", "foot_slide", "--feet", "")
    assert "foot_slide skipped on the candidate" in out


@pytest.mark.parametrize("paths", [["home/jo_doe/takes"], ["home/jo_doe"], ["home/jo_doe/gone"], ["home", "share"]])
def test_a_page_does_not_say_where_the_home_folder_is(run, tmp_path, monkeypatch, paths):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home" / "jo_doe"))
    for path in (home / "takes" / "a.bvh", home / "b.bvh", tmp_path / "share" / "c.bvh"):
        write_bvh(path, gait.walk(30, 1))
    run("audit", *(tmp_path / path for path in paths), "--output", tmp_path / "audit", "--jobs", 1, "--timeout", 0)
    page = (tmp_path / "audit" / "index.html").read_text()
    assert "jo_doe" not in page and ("a.bvh" in page or "gone" in page)


def test_an_audit_removes_its_stale_ranges_and_no_other_file(run, tmp_path):
    def trimmed(*more):
        run("audit", tmp_path / "in", "--output", tmp_path / "audit", "--trim", "--jobs", 1, "--timeout", 0, *more)
        return sorted(path.name for path in clean.rglob("*.bvh"))

    clean, cache = tmp_path / "audit" / "clean", ("--cache", tmp_path / "cache")
    gone, spoiled, edited, _ = (write_bvh(tmp_path / "in" / f"{name}.bvh", gait.walk(30, 2)) for name in "abcd")
    every = [f"{name}_frames_1_61.bvh" for name in "abcd"]
    assert trimmed(*cache) == trimmed("--shard", "2/2") == every
    (clean / "c_bvh" / every[2]).write_text("polished")
    (clean / "d_bvh" / "mine_frames_1_9.bvh").write_text("mine")
    gone.unlink(), edited.unlink(), spoiled.write_text("junk")
    assert trimmed(*cache) == [*every[2:], "mine_frames_1_9.bvh"]
    assert sorted(path.name for path in clean.iterdir()) == ["c_bvh", "d_bvh"]


def test_csv_has_every_file_and_no_formula(run, mixed):
    rows = list(csv.DictReader(io.StringIO(run("check", mixed, "--format", "csv")[1])))
    (pop,) = (row for row in rows if row["check"] == "pop")
    assert (pop["action"], pop["bone"][:4], pop["frame_worst"]) == ("'@popped", "'=1+", "91")
    assert [row["status"] for row in rows if "junk" in row["path"]] == ["unread"]


def test_names_stay_text_in_the_page_and_the_terminal(run, mixed, tmp_path):
    _, out, err = run("audit", mixed, "--output", tmp_path / "audit")
    page = (tmp_path / "audit" / "index.html").read_text()
    assert page.count("</script>") == 2 and "<!--" not in page and "<b>" not in page
    assert "\x1b" not in out + err + page


def test_clean_ranges_keep_a_margin_and_a_least_length(run, mixed, tmp_path):
    def kept(*options):
        assert run("audit", mixed, "--output", tmp_path / "audit", *options)[0] == 2
        return [
            (row["action"], row["frame_start"], row["frame_end"])
            for row in rows_of(tmp_path / "audit" / "clean_ranges.csv")
        ]

    assert kept("--margin", 1, "--min-length", 2.5) == [("sound", "1", "181")]
    assert kept("--margin", 0.5) == [("'@popped", "1", "75"), ("'@popped", "107", "181"), ("sound", "1", "181")]
    document = json.loads((tmp_path / "audit" / "report.json").read_text())
    lost = document["audit"]["total"]["hours_lost_by_cause"]
    assert {cause: round(each * 3600 * 30) for cause, each in lost.items()} == {"pop": 1, "margins": 30}
    assert document["files"] == json.loads(run("check", mixed, "--format", "json")[1])["files"]


def test_a_whole_clip_warning_cuts_nothing_and_a_crash_cuts_all():
    cut = ranges.cut(sunk := check(replace(SOUND, root=SOUND.root - 0.1 * gait.Z)), ranges.Cutting())
    assert (cut.ranges, cut.caveats) == ([(1, 181)], {"floor_offset"})
    crashed = replace(sunk, checks={"pop": api.CheckResult(status="crashed", reason="why")})
    assert ranges.cut(crashed, ranges.Cutting()).ranges == []


def test_trimmed_spans_hold_the_same_motion(scene, run, tmp_path):
    write_bvh(tmp_path / "take.bvh", SPIKED)
    character.rig(SPIKED)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    for margin in (0.1, 0.5):
        run("audit", tmp_path, "--output", tmp_path / "audit", "--trim", "--margin", margin)
    written = sorted((tmp_path / "audit" / "clean").rglob("*.bvh"))
    assert [each.name.partition("_")[2] for each in written] == ["frames_107_181.bvh", "frames_1_75.bvh"] * 2
    whole = bvh.read(tmp_path / "take.bvh").clip
    for path in written[::2]:
        clip = bvh.read(path).clip
        order = [whole.skeleton.names.index(name) for name in clip.skeleton.names]
        assert clip.notes == () and np.abs(clip.positions - whole.positions[106:, order]).max() < 0.01
        assert kinds(api.check(path)[0].clips[0]) == []


def test_setups_are_grouped_and_outliers_named(run, tmp_path):
    write_library(tmp_path / "stage", 8)
    write_bvh(tmp_path / "odd" / "fast.bvh", gait.walk(60, 2))
    write_bvh(tmp_path / "odd" / "high.bvh", replace(SOUND, root=SOUND.root + 0.3 * gait.Z))
    audit = json.loads(run("audit", tmp_path, "--output", tmp_path / "audit", "--format", "json")[1])["audit"]
    assert [each["clips"] for each in audit["groups"]] == [8, 1, 1]
    reasons = {each["action"]: each["reason"] for each in audit["outliers"]}
    assert reasons == {"fast": "rate 60 Hz instead of 30 Hz", "high": "floor 30 cm instead of 0 cm"}
    assert audit["folders"][0]["path"].endswith("stage")


def test_the_panel_analyzes_every_action_and_goes_to_a_finding(extension, scene):
    character.rig(SPIKED, "Other").animation_data.action.name = "Spiked"
    rig = character.rig(SOUND)
    sound = rig.animation_data.action
    extension.analyze_all()
    assert [(each.clip.action, each.finding.check) for each in library._shown[0].entries] == [("Spiked", "pop")]
    assert rig.animation_data.action == sound
    extension.go_to_entry(index=0)
    assert (rig.animation_data.action.name, scene.frame_current, sound.use_fake_user) == ("Spiked", 91, True)


@pytest.mark.parametrize("name", ["walk.bvh", "walk.blend", "walk.glb"])
def test_the_panel_opens_a_reports_file_at_its_frame(extension, run, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_bvh(tmp_path / "takes" / "walk.bvh", SPIKED)
    character.rig(SPIKED)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "takes" / "walk.glb"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "takes" / "walk.blend"), copy=True)
    run("audit", f"takes/{name}", "--output", "audit")
    monkeypatch.undo()
    extension.open_report(filepath=str(tmp_path / "audit" / "report.json"))
    extension.go_to_entry(index=0)
    assert (results.shown(bpy.context).finding.check, bpy.context.scene.frame_current) == ("pop", 91)
    assert bpy.context.active_pose_bone.name == "Head"
    with pytest.raises(RuntimeError, match="is no JSON report"):
        extension.open_report(filepath=str(tmp_path / "audit" / "index.html"))
