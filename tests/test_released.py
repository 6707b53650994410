"""What releases saved still opens, whole. Add a folder to tests/released for each one, and never change those."""

import shutil
from pathlib import Path

import bpy
import pytest

from motion_quality import api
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
    assert result.is_stale == (release.name == "0.1.0")  # which lacked most checks
    assert [each.check for each in fresh.ignored] == ["pop"] and "jitter" not in fresh.checks
    assert (fresh.profile, fresh.body.leg_length, len(history.entries(rig))) == ("dataset", 0.86, 1)
    extension.revert()
    assert kinds(api.check_armature(rig)) == [("foot_slide", "Foot.L"), *LEFT]


@pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "report.json").exists()], ids=lambda each: each.name
)
def test_settings_a_baseline_and_a_report(release):
    (clip,) = api.check(release / "walk.blend")[0].clips
    accepted = {each.check: each for each in clip.accepted}
    assert kinds(clip) == [] and (accepted["floating"].severity, accepted["ground_penetration"].limit) == ("error", 3)
    assert [each.check for each in clip.ignored] == ["pop", "freeze"] and "twist" not in clip.checks
    (saved,), _ = report_json.read(release / "report.json")
    assert kinds(saved.clips[0]) == [LEFT[0], LEFT[2]]
