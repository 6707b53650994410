"""Arrays through the API, and the audit of several generators."""

import csv
import json

import numpy as np
import pytest

import research_files as made
from example import defects, gait
from motion_quality import api
from motion_quality.core.audit import figures

pytestmark = pytest.mark.no_blender

JOINTS = made.joints_of(*made.smpl_walk(20, 3, slide=0.1))


def test_a_fix_returns_arrays_in_their_own_form_and_order():
    walk = defects.spiked(gait.walk(30, 2), "Head", 1, 10)
    order = np.arange(len(gait.PARENTS))[::-1]  # children before their parents
    parents = [-1 if gait.PARENTS[bone] < 0 else order[gait.PARENTS[bone]] for bone in order]
    turns = -walk.turns[:, order]
    given = api.Arrays(parents, rate=30, offsets=gait.OFFSETS[order], rotations=turns.copy(), positions=walk.root)
    result = api.fix_arrays(**vars(given))
    head = order[gait.NAMES.index("Head")]
    assert np.array_equal(given.rotations, turns) and np.array_equal(result.positions, walk.root)
    assert np.flatnonzero((result.rotations != turns).any(axis=(0, 2))).tolist() == [head]
    assert np.allclose(result.rotations, -gait.walk(30, 2).turns[:, order], atol=2e-3)
    assert [each.check for each in api.compare_arrays(given, result).removed] == ["pop"]
    assert json.loads(api.to_json(result))["files"][0]["clips"][0]["repairs"][0]["status"] == "applied"
    assert "2 clips" in api.to_text([result, result.report]) and "<html" in api.to_html(result.report)


def test_joints_are_cleaned():
    result = api.clean_arrays(made.PARENTS, rate=20, positions=JOINTS)
    assert result.rotations is None and result.positions.shape == JOINTS.shape
    assert made.slide_cm(result.positions, 20) < 1 < 5 < made.slide_cm(JOINTS, 20)
    assert api.usable_frames(result).all()


def test_usable_frames_leave_out_a_warning_with_its_margin():
    report = api.check_arrays(made.PARENTS, rate=20, positions=JOINTS, settings=api.Settings(only=["foot_slide"]))
    (slide,) = report.findings
    left_out = np.flatnonzero(~api.usable_frames(report, margin=0.1, min_length=0)) + 1
    assert left_out.tolist() == list(range(slide.frame_start - 2, slide.frame_end + 3))
    assert api.usable_frames(report, min_length=5).tolist() == [False] * len(JOINTS)


def test_an_audit_tabulates_each_generator(tmp_path, run):
    shaky = JOINTS[:41] + np.random.default_rng(0).normal(0, 0.004, (41, 22, 3))
    for name, joints in {"a/0/s.npy": JOINTS, "a/1/s.npy": shaky, "b/s.npy": shaky}.items():
        (path := tmp_path / "runs" / name).parent.mkdir(parents=True)
        np.save(path, joints)
    _, out, _ = run(
        "audit",
        tmp_path / "runs",
        "--output",
        tmp_path / "audit",
        "--trim",
        "--only",
        "pop",
        "--jobs",
        1,
        "--timeout",
        0,
    )
    rows = list(csv.DictReader((tmp_path / "audit" / "measurements.csv").read_text().splitlines()))
    assert [(row["folder"][-1], row["clips"]) for row in rows] == [("a", "2"), ("b", "1"), ("0", "1"), ("1", "1")]
    jerks = [np.linalg.norm(np.diff(each, 3, axis=0), axis=2) * 20**3 / 10 * 0.3048 for each in (JOINTS, shaky)]
    wanted = [np.concatenate(jerks).mean(), jerks[1].mean()]
    assert [float(row["stablemotion_jitter"]) for row in rows[:2]] == pytest.approx(wanted, rel=1e-3)
    audit = json.loads((tmp_path / "audit" / "report.json").read_text())["audit"]
    first = audit["measurements"][0]
    assert {each["rest_pose"] for each in audit["groups"]} == {"joints only"}
    assert first["gmd_skate_ratio"]["mean"] == float(rows[0]["gmd_skate_ratio"]) and "edge_pfc" in out
    trimmed = made.clips_in(next((tmp_path / "audit" / "clean" / "a" / "0").rglob("*.bvh")))[0]
    assert np.allclose(made.joints_in(trimmed), 100 * JOINTS, atol=0.01)


@pytest.mark.parametrize(
    ("paths", "folders"),
    [(["x.npy"], ["."]), (["r/a/deep/x", "r/b/x", "r/x"], ["r", "r/a/deep", "r/b"]), (["/a/x", "b/x"], ["/a", "b"])],
)
def test_the_folders_of_the_table(paths, folders):
    rows = figures.by_folder(figures.Measured(path, 1, {}) for path in paths)
    assert [row.folder.replace("\\", "/") for row in rows] == folders


def test_of_two_batches_the_worst_pair_is_compared(tmp_path):
    sound = made.joints_of(*made.smpl_walk(20, 3))
    np.save(tmp_path / "before.npy", np.stack([sound, sound, JOINTS]))
    np.save(tmp_path / "after.npy", np.stack([sound, JOINTS, JOINTS]))
    comparison = api.compare(tmp_path / "before.npy", tmp_path / "after.npy")
    assert (
        "foot_slide" in [each.check for each in comparison.introduced] and "'1' came out worst" in comparison.notes[0]
    )


def test_two_people_of_one_file_are_partners(tmp_path):
    passing = JOINTS[::-1] + np.array([0.05, 0, 0])  # one walks through the other
    for names, collide in ((("person1", "person2"), True), (("truth", "sample"), False)):
        np.savez(path := tmp_path / "pair.npz", **dict(zip(names, (JOINTS, passing), strict=True)))
        clip = api.check(path, settings=api.Settings(only=["collision"]))[0].clips[0]
        assert (clip.checks["collision"].status == "found") == collide
