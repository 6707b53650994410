"""Plug-ins: the example works everywhere, a broken one reads as a crashed check, and only the user loads one."""

import json
import shutil

import bpy
import numpy as np
import pytest

from motion_quality import api
from motion_quality.blender.storage import stored
from motion_quality.core import checks, plugins
from motion_quality.ui import live, preferences
from motion_quality.ui.overlay import colors
from motion_quality.ui.state import results, watch
from walks import EXAMPLE, ROOT

PLUGIN = ROOT / "examples" / "plugin.py"
RULES = ("missing_bones", "scale_keys", "root_offset")
BVH = """HIERARCHY
ROOT Hips
{
OFFSET 0 0 0
CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
JOINT Head
{
OFFSET 0 60 0
CHANNELS 3 Zrotation Xrotation Yrotation
End Site
{
OFFSET 0 20 0
}
}
}
MOTION
Frames: 30
Frame Time: 0.0333333
""" + "".join(f"{30 + row} 90 0 0 0 0 0 {row} 0\n" for row in range(30))


@pytest.fixture(autouse=True)
def _unloaded():
    yield
    plugins.load_only({})


@pytest.fixture
def takes(tmp_path):
    (folder := tmp_path / "takes").mkdir()
    (folder / "motion-quality.toml").write_text("unit = 0.01")
    for name in "ab":
        (folder / f"{name}.bvh").write_text(BVH)
    return folder


def plugin_with(folder, detect, more=""):
    (path := folder / "rules.py").write_text(
        f"def register(mq):\n mq.add_check(id='rule', finds='A rule', detect=lambda clip, limit: {detect})\n {more}"
    )
    return path


def clips_of(out):
    return [clip for file in json.loads(out)["files"] for clip in file["clips"]]


def found(report):
    return {each.check: each for each in report.findings if each.check in RULES}


def test_the_example_runs_in_workers(run, takes):
    status, out, _ = run("check", takes, "--plugin", PLUGIN, "--jobs", 2, "--only", ",".join(RULES), "--format", "json")
    assert status == 1 and len(clips_of(out)) == 2
    for clip in clips_of(out):
        assert [clip["checks"][rule]["status"] for rule in RULES] == ["found", "skipped", "found"]
        assert [(each["bone"], each["severity"], each["message"]) for each in clip["findings"]] == [
            (None, "warning", "Lacks the bone 'Socket.Weapon'"),
            ("Hips", "warning", "Starts 30.0 cm from the origin"),
        ]


@pytest.mark.parametrize("kind", ["text", "csv", "junit", "html"])
def test_every_report_shows_it(run, takes, kind):
    assert "Starts 30.0 cm" in run("check", takes / "a.bvh", "--plugin", PLUGIN, "--format", kind)[1]


def test_explain_shows_it(run):
    assert "Fixes: center_root." in run("explain", "root_offset", "--plugin", PLUGIN)[1]


def test_its_fix_is_written(run, takes, tmp_path):
    assert (
        run("fix", takes, "--plugin", PLUGIN, "--only", "root_offset", "--jobs", 2, "--output", tmp_path / "o")[0] == 0
    )
    rows = np.loadtxt((tmp_path / "o" / "b.bvh").read_text().splitlines()[-30:])
    assert rows[:, :3] == pytest.approx(np.array([[row, 90, 0] for row in range(30)]), abs=1e-3)


def test_the_cache_knows_which_plugin_ran(run, takes, tmp_path):
    def messages(*more):
        plugins.load_only({})
        out = run("check", takes / "a.bvh", "--cache", tmp_path / "cache", "--format", "json", *more)[1]
        return [each["message"] for each in clips_of(out)[0]["findings"] if each["check"] == "rule"]

    for word in ("One", "Two"):
        assert messages("--plugin", plugin_with(tmp_path, f"[mq.Defect('{word}')]")) == [word]
    assert messages() == []


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def register(mq:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("", "no function 'register'"),
        ("def register(mq): pass", "adds no check"),
        ("def register(mq): mq.add_check(id='pop', finds='A', detect=print)", "'pop' is taken"),
        ("def register(mq): mq.add_check(id='rule', finds='A', detect=print); 1 / 0", "ZeroDivisionError"),
    ],
)
def test_one_that_does_not_load_is_a_crashed_check(run, takes, tmp_path, source, cause):
    (path := tmp_path / "My Rules.py").write_text(source)
    status, out, _ = run("check", takes / "a.bvh", "--plugin", path, "--only", "rule,pop", "--format", "json")
    outcomes = clips_of(out)[0]["checks"]
    assert status == 2 and set(outcomes) == {"pop", "plugin_my_rules"}
    assert outcomes["plugin_my_rules"]["status"] == "crashed" and cause in outcomes["plugin_my_rules"]["reason"]


@pytest.mark.parametrize(
    ("detect", "cause"),
    [
        ("clip.positions.fill(0)", "read-only"),
        ("[mq.Defect('A', 'Heed')]", "did you mean 'Head'"),
        ("[mq.Defect('A', frames=(90, 99))]", "within the clip"),
        ("__import__('sys').exit()", "exit"),
    ],
)
def test_one_that_fails_while_checking_costs_no_other_check(takes, tmp_path, detect, cause):
    api.load_plugin(plugin_with(tmp_path, detect))
    outcomes = api.check(takes / "a.bvh")[0].clips[0].checks
    assert outcomes["rule"].status == "crashed" and cause in outcomes["rule"].reason
    assert outcomes["pop"].status == "passed"


def test_a_fix_that_crashes_is_refused(takes, tmp_path):
    fix = "mq.add_fix(id='mend', does='Mend', checks=['rule'], plan=lambda clip, defect: 1 / 0)"
    api.load_plugin(plugin_with(tmp_path, "[mq.Defect('A')]", fix))
    (repair,) = api.fix(takes / "a.bvh", output=None, settings=api.Settings(only=["rule"]))[0].clips[0].repairs
    assert repair.status != "applied" and "ZeroDivisionError" in repair.message


def test_a_missing_file_is_a_wrong_call(run, takes):
    status, _, err = run("check", takes, "--plugin", "nowhere.py")
    assert status == 2 and "no plug-in file nowhere.py" in err


@pytest.mark.parametrize("key", ["plugin", "plugins"])
def test_a_settings_file_loads_none(run, takes, key):
    shutil.copy(PLUGIN, takes)
    (takes / "motion-quality.toml").write_text(f'{key} = ["plugin.py"]')
    assert run("check", takes / "a.bvh")[0] == 2 and not plugins.loaded()


def test_the_preferences_load_a_folder_but_not_one_beside_the_open_file(extension, tmp_path, monkeypatch):
    shutil.copy(PLUGIN, tmp_path)
    monkeypatch.chdir(tmp_path)
    for folder, ids in (
        (str(tmp_path), RULES),
        (".", ()),
        (f"/{tmp_path}", ()),
        (f"{tmp_path}/gone", ("plugin_gone",)),
    ):
        preferences._load_plugins(folder)
        assert tuple(check.id for check in checks.CHECKS.values() if check.group == "Plug-ins") == ids


@pytest.fixture
def rig(extension):
    bpy.ops.wm.open_mainfile(filepath=str(EXAMPLE))
    bpy.context.object.location.x = 0.3
    api.load_plugin(PLUGIN)
    for check in set(checks.CHECKS) - set(RULES):
        setattr(stored.of(bpy.context.scene), f"use_{check}", False)
    extension.analyze()
    return bpy.context.object


def test_the_panel_sets_draws_and_fixes_it(rig, extension):
    result = results.of(rig)
    assert set(found(result.report)) == {"missing_bones", "root_offset"}
    assert colors.of_kind("root_offset") == (0.3, 0.35, 0.8)
    assert checks.illustrate(result.analysis.subject, found(result.report)["root_offset"]).lines
    stored.of(bpy.context.scene).limit_root_offset = 500
    extension.analyze()
    assert "root_offset" not in found(results.of(rig).report)
    stored.of(bpy.context.scene).limit_root_offset = 2
    extension.fix_all(kind="root_offset")
    bpy.context.scene.frame_set(int(result.report.frame_start))
    assert (rig.matrix_world @ rig.pose.bones[0].head).xy.length < 0.001


def test_live_sees_a_new_key(rig):
    bpy.context.window_manager.motion_quality.live = True
    rig.pose.bones["Head"].scale = 1, 2, 1
    rig.pose.bones["Head"].keyframe_insert("scale", frame=40)
    bpy.context.view_layer.update()
    watch.recheck()
    if bpy.app.timers.is_registered(watch.recheck):
        bpy.app.timers.unregister(watch.recheck)
    while live.tick():
        pass
    assert not results.of(rig).is_stale and found(results.of(rig).report)["scale_keys"].bone == "Head"


def test_a_file_saved_with_its_findings_and_fixes_opens_without_it(rig, extension, tmp_path):
    extension.fix_all(kind="root_offset")
    stored.of(bpy.context.scene).use_pop = True
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "saved.blend"))
    api.unload_plugin(PLUGIN)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    result = results.shown(bpy.context)
    assert result.is_stale and "missing_bones" in found(result.report)
    assert extension.show_finding(index=0) == {"FINISHED"}
    assert "Lacks the bone" in api.to_html(result.report)
    extension.analyze()
    assert set(results.shown(bpy.context).report.checks) == {"pop"}
    assert extension.revert() == {"FINISHED"}
