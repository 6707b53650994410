"""What releases saved still opens, whole. Add a folder to tests/released for each one, and never change those."""

import shutil
from pathlib import Path

import bpy
import pytest

from motion_quality import __version__, api
from motion_quality.blender.storage import stored_marks
from motion_quality.formats.config import settings_file
from motion_quality.formats.reports import report_json
from motion_quality.ui.operators import history
from motion_quality.ui.state import results
from walks import kinds

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
LEFT = [("ground_penetration", None), ("freeze", None), ("floating", None)]


@pytest.mark.parametrize("release", RELEASES, ids=lambda each: each.name)
def test_a_blend_keeps_its_findings_fixes_marks_and_settings(extension, tmp_path, release):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(release / "walk.blend", tmp_path)))
    result, rig = results.shown(bpy.context), bpy.context.object
    fresh = api.check_armature(rig)
    assert kinds(result.report) == kinds(fresh) == LEFT
    assert result.is_stale or release.name == __version__  # an earlier release had other checks
    assert [each.check for each in fresh.ignored] == ["pop"] and "jitter" not in fresh.checks
    assert (fresh.profile, fresh.body.leg_length, len(history.entries(rig))) == ("dataset", 0.86, 1)
    extension.revert()
    assert kinds(api.check_armature(rig)) == [("foot_slide", "Foot.L"), *LEFT]


@pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "report.json").exists()], ids=lambda each: each.name
)
@pytest.mark.usefixtures("warm_workers")
def test_settings_a_baseline_and_a_report(release):
    (clip,) = api.check(release / "walk.blend")[0].clips
    accepted = {each.check: each for each in clip.accepted}
    assert kinds(clip) == [] and (accepted["floating"].severity, accepted["ground_penetration"].limit) == ("error", 3)
    assert [each.check for each in clip.ignored] == ["pop", "freeze"] and "twist" not in clip.checks
    (saved,), _ = report_json.read(release / "report.json")
    assert kinds(saved.clips[0]) == [LEFT[0], LEFT[2]]


SINCE_0_3 = [each for each in RELEASES if (each / "layered.blend").exists()]


@pytest.mark.parametrize("release", SINCE_0_3, ids=lambda each: each.name)
def test_settings_for_research_data_and_a_reports_review(release):
    rules = settings_file.read(release / "motion-quality.toml").rules(release / "generated" / "a.npy")
    research = {key: value for _, own in rules for key, value in own.items()}
    assert (research["rate"], Path(research["body_model"])) == (20, release / "models" / "smpl")
    (clip,) = report_json.read(release / "report.json")[0][0].clips
    assert [each.text for each in clip.review_notes] == ["Swing the arm later"]
    assert [each.check for each in clip.findings if each.done] == ["floating"]
    assert [each.reason for each in clip.ignored] == ["A flinch", "A held beat"]


@pytest.mark.parametrize("release", SINCE_0_3, ids=lambda each: each.name)
def test_a_blend_keeps_its_review_grips_and_markers(extension, tmp_path, release):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(release / "walk.blend", tmp_path)))
    rig = bpy.context.object
    for report in (results.shown(bpy.context).report, api.check_armature(rig)):
        notes = [(each.bone, each.frame_start, each.frame_end, each.text) for each in report.review_notes]
        assert notes == [("Hand.R", 80, 100, "Swing the arm later")]
        assert ([each.check for each in report.findings if each.done], report.ignored[0].reason) == (
            ["floating"],
            "A flinch",
        )
    grips = [(each.mark.kind, each.mark.other) for each in stored_marks.saved(rig) if each.mark.bone == "Hand.L"]
    assert grips == [("held", "Hand.R"), ("released", "Hand.R")]
    assert [each.motion_quality_armature for each in bpy.context.scene.timeline_markers] == ["Mannequin"] * 3


@pytest.mark.parametrize("release", SINCE_0_3, ids=lambda each: each.name)
def test_a_blend_keeps_a_fixs_strength_and_its_layer(extension, tmp_path, release):
    def pops():
        found = api.check_armature(rig, settings=api.Settings(only=["pop"])).findings
        return {each.bone: each.value for each in found}

    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(release / "layered.blend", tmp_path)))
    rig = bpy.context.object
    assert (rig.motion_quality.fix_into, len(history.entries(rig))) == ("LAYER", 2)
    halved = pops()
    extension.set_strength(number=1, strength=1)
    assert (list(halved), pops()) == (["Head"], {})
    extension.revert()
    assert list(whole := pops()) == ["Head", "Forearm.R"] and whole["Head"] == pytest.approx(
        2 * halved["Head"], rel=0.05
    )
    assert not rig.animation_data.nla_tracks


@pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "character.blend").exists()], ids=lambda each: each.name
)
def test_a_blend_keeps_its_footing_footsteps_and_pairing(extension, tmp_path, release):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(release / "character.blend", tmp_path)))
    hero, source = bpy.data.objects["Hero"], bpy.data.objects["Source"]
    assert [each.mark.kind for each in stored_marks.saved(hero)] == ["in_place"]
    assert {marker.name for marker in hero.animation_data.action.pose_markers} == {"Footstep Foot.L", "Footstep Foot.R"}
    pairs = api.retarget_armature(source, hero).conversion.pairs
    assert (pairs.get("Toe.L"), pairs["Toe.R"]) == (None, "Toe.R")
