"""Make Loop, judged on three laps of the pose that Blender evaluates."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

import cycling
import scenes
from cycling import LAP
from example import defects, gait
from keyed import all_keys, as_bytes, heads
from motion_quality import api
from motion_quality.batch.jobs import Job
from motion_quality.blender.animation import actions
from motion_quality.blender.io import importers
from motion_quality.core.config.selection import Selection
from motion_quality.core.cycles.options import LoopOptions
from motion_quality.core.math import quaternion
from motion_quality.core.repair.options import FixOptions
from motion_quality.formats.bvh import reader
from walks import write_bvh

QUICK = api.Settings(only=["loop_seam"])


def take(seconds=3.0, turn=0.0):
    """No two strides are alike: an arm drifts, a foot swings ever wider, and the walk may curve."""
    walk = gait.walk(30, seconds, {"L": lambda times: np.outer(0.012 * times, gait.X)})
    walk = defects.turned(walk, "UpperArm.R", np.outer(3 * walk.times**2, gait.X))
    heading = gait.about(gait.Z, np.radians(turn) * walk.times)
    root = np.cumsum(quaternion.rotate(heading, np.diff(walk.root, axis=0, prepend=0)), axis=0)
    walk.turns[:, 0] = quaternion.multiply(heading, walk.turns[:, 0])
    return replace(walk, root=root)


def assert_loops(rig, report, bones=None):
    """Every lap is the first, the seam is no sharper than the rest, and the balls hold where they are lowest."""
    lap = round(report.frame_end - report.frame_start)
    points = 100 * heads(rig, report.frame_start + np.arange(3 * lap + 1), bones or gait.NAMES)
    assert np.ptp(points[2 * lap :] - points[: lap + 1], axis=(0, 1)).max() < 0.05
    jolts = np.linalg.norm(np.diff(points, 2, axis=0), axis=2)
    assert (jolts[lap - 1] < 1.3 * np.delete(jolts[: lap + 2], lap - 1, axis=0).max(axis=0) + 0.05).all()
    return points


def toe_slide(points):
    slides = []
    for toe in (points[:, gait.NAMES.index(name)] for name in ("Toe.L", "Toe.R")):
        is_down = toe[:, 2] < toe[:, 2].min() + 0.25
        for stance in np.split(toe, np.flatnonzero(np.diff(is_down)) + 1)[int(not is_down[0]) :: 2]:
            slides += [np.ptp(stance[1:-1, :2], axis=0).max()] if len(stance) > 8 else []
    return max(slides)


def test_a_take_becomes_a_new_action_that_loops(extension):
    rig = scenes.build(scenes.bones_of(take(turn=12)))
    source, before = rig.animation_data.action, as_bytes(all_keys(rig))
    found = api.find_loops(rig)
    assert [each.seam_cm for each in found] == sorted(each.seam_cm for each in found) and len(found) > 1
    assert found[0].frame_end - found[0].frame_start == LAP and found[0].seam_cm > 0.5
    assert extension.find_loops() == extension.make_loop() == {"FINISHED"}
    report = api.check_armature(rig, settings=QUICK)
    assert (report.action, report.frame_end) == (f"{source.name} Loop", LAP + 1)
    points = assert_loops(rig, report)
    assert toe_slide(points) < 0.6
    assert np.linalg.norm(points[LAP, 0] - points[0, 0]) == pytest.approx(100 * gait.STRIDE_M, rel=0.02)
    rig.animation_data.action = source
    assert as_bytes(all_keys(rig)) == before


def test_a_sound_cycle_stays_as_it_is(scene):
    rig = scenes.build(scenes.bones_of(gait.walk(30, gait.CYCLE_S)))
    before = heads(rig, range(1, LAP + 2))
    report = api.make_loop_armature(rig, settings=QUICK)
    assert report.conversion.speed == pytest.approx(cycling.SPEED, rel=0.01)
    assert np.abs(heads(rig, range(1, LAP + 2)) - before).max() < 0.004


def test_a_walk_that_was_cut_short_gets_its_frames(scene):
    true = heads(scenes.build(scenes.bones_of(gait.walk(30, gait.CYCLE_S)), "Whole"), range(1, LAP + 2))
    rig = scenes.build(scenes.bones_of(gait.walk(30, gait.CYCLE_S - 4 / 30)))
    (repair,) = api.fix_armature(rig, settings=api.Settings(loop=True, only=["loop_seam"])).repairs
    assert repair.status != "applied" and "Make Loop" in repair.message
    report = api.make_loop_armature(rig, settings=QUICK)
    assert (report.conversion.range.added_frames, report.frame_end) == (4, LAP + 1)
    assert toe_slide(assert_loops(rig, report)) < 0.6 and np.abs(heads(rig, range(1, LAP + 2)) - true).max() < 0.02


def test_a_control_rig_loops_by_its_controls(scene):
    rig = cycling.ik_rig(take(turn=8))
    report = api.make_loop_armature(rig, settings=QUICK)
    assert toe_slide(assert_loops(rig, report)) < 0.6 and not [each for each in report.notes if "off" in each]


def test_the_standing_around_a_walk_is_not_its_loop(tmp_path, run):
    walk = take()
    rows = np.clip(np.arange(-45, len(walk.root) + 45), 0, len(walk.root) - 1)
    walk = replace(walk, root=walk.root[rows], turns=walk.turns[rows])
    walk = defects.turned(walk, "Spine", np.outer(np.sin(walk.times * 8), gait.X))
    source = write_bvh(tmp_path / "take.bvh", walk)
    status, out, _ = run("loop", source, "--output", tmp_path / "loop.bvh", "--format", "json")
    made = json.loads(out)["files"][0]["clips"][0]["conversion"]
    assert status == 0 and made["range"] == made["ranges"][0] and 45 < made["range"]["frame_start"] < 100
    places = reader.read(tmp_path / "loop.bvh").clip.positions
    assert len(places) == LAP + 1 and np.ptp(places[-1] - places[0], axis=0).max() < 1e-4 * np.ptp(places)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--rank", 99), "no range of rank"),
        (("--frames", "1-19"), "too much"),
        (("--longest", 0.5), "never comes back"),
    ],
)
def test_what_cannot_loop_is_refused_and_nothing_is_written(tmp_path, run, options, words):
    status, out, _ = run("loop", write_bvh(tmp_path / "a.bvh", take()), "--output", tmp_path / "b.bvh", *options)
    assert (status, words in out, (tmp_path / "b.bvh").exists()) == (2, True, False)


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".blend"])
def test_a_file_loops_as_written(scene, tmp_path, suffix):
    scenes.build(scenes.bones_of(take(2.0)))
    source, target, scene.frame_end = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}", 61
    if suffix == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(source))
    else:
        (bpy.ops.export_scene.gltf if suffix == ".glb" else bpy.ops.export_scene.fbx)(filepath=str(source))
    (report,) = (
        Job(str(source), Selection(), QUICK, FixOptions(loop=LoopOptions(), output=str(target))).run().report.clips
    )
    importers.load(target)
    rig = next(each for each in bpy.data.objects if each.pose)
    actions.assign(rig, actions.fitting_track(rig, bpy.data.actions[report.action]))
    points = 100 * heads(rig, report.frame_start + np.arange(LAP + 1), gait.NAMES)
    assert (report.frame_end - report.frame_start, report.checks["loop_seam"].status) == (LAP, "passed")
    assert np.ptp(points[-1] - points[0], axis=0).max() < 0.1 and toe_slide(points) < 0.6
    assert np.linalg.norm(points[-1, 0] - points[0, 0]) == pytest.approx(100 * gait.STRIDE_M, rel=0.02)


def headed(walk, degrees):
    turn = gait.about(gait.Z, np.radians([degrees]))
    walk.turns[:, 0] = quaternion.multiply(turn, walk.turns[:, 0])
    return replace(walk, root=quaternion.rotate(turn, walk.root))


@pytest.mark.parametrize("make", [lambda walk: scenes.build(cycling.with_root(walk)), cycling.ik_rig])
def test_a_loop_goes_the_way_that_the_character_faces_at_rest(scene, make):
    rig = make(headed(gait.walk(30, 1.4), 130))
    report = api.make_loop_armature(rig, frames=(1, LAP + 1), settings=QUICK)
    points = assert_loops(rig, report)
    assert report.conversion.turn_deg == pytest.approx(-130, abs=0.1)
    assert np.abs(points[: LAP + 1] - 100 * gait.walk(30, gait.CYCLE_S).world()[0]).max() < 1
    assert np.abs(np.array(rig.pose.bones["Root"].matrix_basis) - np.eye(4)).max() < 1e-5


def test_a_capture_is_faced_too_unless_its_heading_is_to_be_kept(tmp_path):
    source = write_bvh(tmp_path / "a.bvh", headed(take(1.6), -40))
    made = [api.make_loop(source, output=None, keep_heading=keep, settings=QUICK)[0] for keep in (False, True)]
    assert [file.clips[0].conversion.turn_deg for file in made] == pytest.approx([40, 0], abs=1)
