"""motion-quality.toml, declarations and the baseline."""

import json
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blank import empty_scene
from example import character, defects, gait
from motion_quality import api
from motion_quality.batch.projects import Projects
from motion_quality.batch.run import Run
from motion_quality.core.checks import CHECKS
from motion_quality.core.config.selection import Selection
from motion_quality.formats import output
from motion_quality.formats.config import settings_file, settings_writer
from motion_quality.ui.state import results
from poses import found
from walks import defects_in, kinds, write_bvh

pytestmark = pytest.mark.usefixtures("warm_workers")

SOUND = gait.walk(30, 4)
SPIKED = defects.spiked(defects.spiked(SOUND, "Head", 1, 10), "Forearm.L", 3, 15)
HEAD, ARM = ("pop", "Head"), ("pop", "Forearm.L")
STUDIO = """# The studio's gate
profile = "mocap"  # agreed in review
skip = [
  "twist",  # no skins yet
]

# Limits
[limits]
pop = 1.5 # strict

[[ignore]]
check = "pop"
bone = "Head"
"""


def configured(folder, text, name="takes/walk.bvh", walk=SPIKED):
    (folder / settings_file.NAME).write_text(text)
    return write_bvh(folder / name, walk)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [HEAD, ARM]),
        ('skip = ["pop"]', []),
        ('only = ["jitter"]', []),
        ("limits.pop = 50", []),
        ('[[ignore]]\ncheck = "pop"\nbone = "Fore*"', [HEAD]),
        ('[[ignore]]\ncheck = "pop"\nframes = [25, 35]\nreason = "a hiccup"', [ARM]),
        ('[[ignore]]\ncheck = "pop"\naction = "run*"', [HEAD, ARM]),
        ('[[override]]\npath = "takes"\naction = ["run", "wal?"]\nskip = ["pop"]', []),
        ('[[override]]\npath = "other/**"\nskip = ["pop"]', [HEAD, ARM]),
        ('limits.pop = 50\n[[override]]\npath = "*.bvh"\nlimits.pop = 1', [HEAD, ARM]),
    ],
)
def test_the_file_above_the_input_applies(tmp_path, text, expected):
    assert kinds(api.check(configured(tmp_path, text))[0].clips[0]) == expected


def test_options_go_over_the_file_and_config_replaces_it(run, tmp_path):
    path = configured(tmp_path, "limits.pop = 50")
    (tmp_path / "strict.toml").write_text('severities.low_sample_rate = "error"\nskip = ["pop"]')
    calls = [(), ("--limit", "pop=1"), ("--config", ""), ("--config", tmp_path / "strict.toml", "--fail-on", "error")]
    assert [run("check", path, *each)[0] for each in calls] == [0, 1, 1, 1]
    assert run("check", path, "--config", tmp_path / "gone.toml")[0] == 2


def test_a_required_check_runs_though_the_file_switches_it_off(run, tmp_path):
    path = configured(tmp_path, 'skip = ["pop"]')
    assert (run("check", path)[0], run("check", path, "--require", "pop")[0]) == (0, 1)


def test_severities_bones_and_what_fix_leaves(tmp_path):
    path = configured(tmp_path, 'hands = []\nunit = "cm"\n[severities]\npop = "info"')
    (clip,) = api.fix(path, output=None)[0].clips
    assert ({each.severity for each in defects_in(clip)}, clip.repairs, clip.body.hands) == ({"info"}, (), ())


def test_excluded_paths_and_files_without_animation(scene, run, tmp_path):
    configured(tmp_path, 'exclude = ["wip"]', "takes/wip/walk.bvh")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "takes" / "chair.blend"))
    assert run("check", tmp_path)[0] == 2
    (tmp_path / settings_file.NAME).write_text('exclude = ["wip"]\nrequire_animation = false')
    assert [(Path(each.path).name, each.error, each.clips) for each in api.check(tmp_path)] == [
        ("chair.blend", None, ())
    ]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*.bvh", 1), ("b", 1), ("a/b/", 1), ("b/c.bvh", 0), ("a/*.bvh", 0), ("a/**/*.bvh", 1), ("**/c.*", 1), ("/b", 0)],
)
def test_path_patterns(pattern, expected):
    assert settings_file.matcher([pattern])("a/b/c.bvh") == expected


def test_a_name_means_itself_and_a_later_pattern_takes_paths_out():
    matches = settings_file.matcher(["take[1].bvh", "#old", "./top", "wip\\*", "!wip/keep.bvh"])
    paths = ["a/take[1].bvh", "a/take1.bvh", "#old/a.bvh", "top/a.bvh", "wip/a.bvh", "wip/keep.bvh", "a/top/a.bvh"]
    assert [path for path in paths if not matches(path)] == ["wip/keep.bvh", "a/top/a.bvh"]


def test_a_typed_limit_holds_under_every_profile_until_it_is_reset(extension, scene):
    rig = character.rig(defects.spiked(SOUND, "Head", 1, 60))
    rig.motion_quality.profile, check = "game", CHECKS["pop"]

    def limit():
        return defects_in(api.check_armature(rig, settings=api.Settings(only=["pop"])))[0].limit

    assert limit() == check.profile_limits["game"]
    scene.motion_quality.limit_pop = check.limit
    assert limit() == check.limit
    extension.reset_limit(check="pop")
    assert limit() == check.profile_limits["game"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('profle = "game"', "no key 'profle'; did you mean 'profile'?"),
        ("[limits]\nfoot_slid = 3", "did you mean 'foot_slide'?"),
        (
            "[[override]]\n[[override]]\nlop = true",
            "[[override]] number 2: There is no key 'lop'; did you mean 'loop'?",
        ),
        ('skip = "pop"', "'skip' must be a list of names"),
        ('limits.pop = "high"', "must be a number"),
        ("limits = 3", "'limits' must be a table"),
        ("floor = true", "'floor' must be a number"),
        ('footing = "water"', "one of floor, air"),
        ('[[ignore]]\ncheck = "pop"\nframes = [9, 2]', "a first and a last frame"),
        ('severities.pop = "fatal"', "one of info, warning, error"),
        ('[[ignore]]\nbone = "Head"', "needs its 'check'"),
        ("\nloop = yes", "line 2"),
        ("format = 2\nnovelty = 1", "newer Motion Quality"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(run, tmp_path, text, said):
    status, _, err = run("check", configured(tmp_path, text))
    assert status == 2 and said in err and settings_file.NAME in err


KEYS = st.sampled_from([*settings_file._TOP, *settings_file._IGNORE, "pop"])
VALUES = st.recursive(
    st.sampled_from(["true", "0", "-1", "nan", "1e999", '""', '"pop"', '"**"', '"\\u0000"', "2020-01-01", "9" * 400]),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda own: f"[{','.join(own)}]") | st.builds("{{{} = {}}}".format, KEYS, inner)
    ),
)


@given(
    st.lists(st.builds("{} = {}".format, KEYS, VALUES) | st.sampled_from(["[[ignore]]", "[[override]]"]), max_size=4)
)
def test_any_text_is_read_or_refused(lines):
    with suppress(api.InputError):
        project = settings_file.parse("\n".join(lines), Path("motion-quality.toml"))
        assert all(api.Settings(**own) for _, own in project.rules(Path("walk.bvh")))


@pytest.mark.parametrize("old", [STUDIO, STUDIO.replace("\n", "\r\n"), "", "limits.pop = 2", "limits = {pop = 2}"])
def test_writing_changes_its_keys_and_keeps_the_rest(tmp_path, old):
    (path := tmp_path / settings_file.NAME).write_bytes(old.encode())
    settings_writer.update(path, {"profile": "game", "skip": ["noise"], "loop": True}, {"pop": 3.0, "jitter": 1.0})
    changed = {"profile": "game", "skip": ["noise"], "loop": True, "limits": {"pop": 3, "jitter": 1}}
    assert tomllib.loads(path.read_text()) == tomllib.loads(old) | changed
    assert all(each in path.read_text() for each in ("# agreed in review", "# Limits\n[", "# strict") if each in old)


def test_the_panel_reads_and_writes_the_same_file(extension, scene, tmp_path):
    (tmp_path / settings_file.NAME).write_text(STUDIO)
    rig = character.rig(SPIKED)
    (tmp_path / "shots").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shots" / "shot.blend"))
    extension.analyze()
    assert kinds(results.shown(bpy.context).report) == kinds(api.check_armature(rig)) == [ARM]
    (tmp_path / settings_file.NAME).write_text(STUDIO.replace("1.5", "1.6"))
    assert results.recheck(scene, rig) and results.shown(bpy.context).is_stale
    scene.motion_quality.limit_pop, scene.motion_quality.use_noise = 50, False
    extension.save_settings()
    (clip,) = api.check(write_bvh(tmp_path / "walk.bvh", SPIKED))[0].clips
    assert kinds(clip) == [] and not {"noise", "twist"} & set(clip.checks)


def test_declarations_are_verified():
    speed = np.linalg.norm(SOUND.root[-1] - SOUND.root[0]) / SOUND.times[-1]
    in_place = replace(
        SOUND, root=SOUND.root - np.outer(SOUND.times, (SOUND.root[-1] - SOUND.root[0]) * [1, 1, 0] / SOUND.times[-1])
    )

    def said(walk, **declared):
        return [each.message for each in found("foot_slide", walk, **declared) if not each.fixes]

    assert said(SOUND, root_motion=True, speed=speed) == said(in_place, root_motion=False, speed=speed * 1.02) == []
    assert "stay in place, but travels" in said(SOUND, root_motion=False)[0]
    assert "root motion, but stays in place" in said(in_place, root_motion=True)[0]
    assert f"imply {speed:.2f}" in said(in_place, speed=1.2 * speed)[0]
    assert [each.check for each in found("loop_seam", gait.walk(30, 3.3), loop=True)]


def test_a_baseline_fails_only_on_new_or_worse_findings(run, tmp_path):
    path = configured(tmp_path, 'baseline = "known.json"')
    assert "--accept" in run("check", path)[2]
    assert (run("check", path, "--accept")[0], run("check", path)[0], run("check", path, "--baseline", "")[0]) == (
        0,
        0,
        1,
    )
    for walk, new in (
        (defects.spiked(SPIKED, "Head", 2, 10), [HEAD]),
        (defects.spiked(SPIKED, "Forearm.L", 3, 15), [ARM]),
        (defects.spiked(SPIKED, "Forearm.L", 3, 1), []),
    ):
        (clip,) = api.check(write_bvh(path, walk))[0].clips
        assert kinds(clip) == new and HEAD in [(each.check, each.bone) for each in clip.accepted]


def test_accepting_a_part_keeps_the_rest_and_never_hides_an_unread_file(run, tmp_path):
    first, second = configured(tmp_path, 'baseline = "known.json"'), write_bvh(tmp_path / "other.bvh", SPIKED)
    for arguments in ((first,), (second,), (first, "--only", "jitter")):
        run("check", *arguments, "--accept")
    assert run("check", tmp_path)[0] == 0
    second.write_text("junk")
    assert run("check", tmp_path, "--accept")[0] == 2
    assert list(json.loads((tmp_path / "known.json").read_text())["files"]) == ["other.bvh", "takes/walk.bvh"]
    assert run("check", first, "--accept", "--baseline", second)[0] == 2 and second.read_text() == "junk"


def test_runs_that_accept_at_once_keep_each_others_findings(run, tmp_path):
    first, second = configured(tmp_path, 'baseline = "known.json"'), write_bvh(tmp_path / "other.bvh", SPIKED)
    runs = [(first, ["pop"]), (first, ["jitter"]), (second, ["pop"])]
    projects = [Projects(accepts=True) for _ in runs]
    for project, (path, only) in zip(projects, runs, strict=True):
        Run(selection=Selection(), settings=api.Settings(only=only), projects=project).check([path])
    for project in projects:
        project.save()
    assert run("check", tmp_path, "--only", "pop")[0] == 0


def test_a_locked_or_damaged_baseline_is_named_and_left_alone(run, tmp_path, monkeypatch):
    path, known = configured(tmp_path, 'baseline = "known.json"'), tmp_path / "known.json"
    monkeypatch.setattr(output, "LOCK_PATIENCE_S", 0)
    with output.locked(known):
        assert "known.json.lock" in run("check", path, "--accept")[2] and not known.exists()
    assert run("check", path, "--accept")[0] == 0
    known.write_text(known.read_text().replace('"severity": "', '"severity": "very '))
    assert "severity' must be one of" in run("check", path, "--accept")[2]


def test_a_baseline_pins_the_profile(scene, run, tmp_path):
    def profile(seconds, **more):
        empty_scene()
        character.rig(gait.walk(30, seconds))
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
        return api.check(tmp_path / "a.blend", **more)[0].clips[0].profile

    assert profile(2) == "game"
    run("check", tmp_path / "a.blend", "--baseline", tmp_path / "known.json", "--accept")
    assert (profile(6), profile(6, baseline=tmp_path / "known.json")) == ("mocap", "game")


def test_a_baseline_keeps_limits_that_lie_between_two_profiles(scene, run, tmp_path):
    character.rig(gait.walk(30, 2.6))
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "a.blend"))
    run("check", path, "--baseline", tmp_path / "known.json", "--accept")
    own, pinned = (api.check(path, baseline=each)[0].clips[0] for each in ("", tmp_path / "known.json"))
    assert 0 < own.game_share == pinned.game_share < 1
    assert api.check(path, settings=api.Settings(profile="mocap"))[0].clips[0].game_share is None
