"""Root Motion, judged on the pose that Blender evaluates."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

import cycling
import files
import scenes
from cycling import LAP, SPEED
from example import character, gait
from keyed import heads
from motion_quality import api
from motion_quality.batch.jobs import Job
from motion_quality.blender.animation import actions
from motion_quality.blender.io import importers
from motion_quality.core.config.selection import Selection
from motion_quality.core.cycles.options import RootOptions
from motion_quality.core.data.errors import InputError
from motion_quality.core.repair.options import FixOptions
from motion_quality.formats.bvh import reader
from walks import write_bvh

CYCLE = gait.walk(30, gait.CYCLE_S)
QUICK = api.Settings(only=["foot_slide"])
RIGS = {"plain": lambda walk: scenes.build(cycling.with_root(walk)), "controls": cycling.ik_rig}


@pytest.mark.parametrize(("kind", "to"), [("plain", "ROOT"), ("plain", "OBJECT"), ("controls", "ROOT")])
def test_a_cycle_travels_on_every_lap_and_comes_back_in_place(extension, kind, to):
    rig = cycling.repeated(RIGS[kind](cycling.in_place(CYCLE)))
    source, before = rig.animation_data.action, heads(rig, range(1, 2 * LAP), gait.NAMES)
    assert cycling.slides(rig, 1).min() > 40
    extension.root_motion(to=to)
    assert rig.animation_data.action != source and source.use_fake_user and cycling.slides(rig, 2).max() < 0.7
    assert heads(rig, [2 * LAP + 1], ["Root"])[0, 0] == pytest.approx(-2 * gait.STRIDE_M * gait.Y, abs=0.02)
    assert (rig.location.length > 2) == (to == "OBJECT")
    made, rig.animation_data.action = rig.animation_data.action, source
    assert np.abs(heads(rig, range(1, 2 * LAP), gait.NAMES) - before).max() < 1e-5  # though it stopped 2 laps further
    rig.animation_data.action = made
    report = api.root_motion_armature(rig, to="in_place", settings=QUICK)
    assert report.conversion.speed == pytest.approx(SPEED, rel=0.01)
    assert np.abs(heads(rig, range(1, 2 * LAP), gait.NAMES) - before).max() < 0.003


@pytest.mark.parametrize("kind", RIGS)
def test_the_travel_of_the_hips_goes_to_the_root_and_no_joint_moves(scene, kind):
    rig, frames = RIGS[kind](gait.walk(30, 2)), range(1, 62)
    before = heads(rig, frames, gait.NAMES)
    report = api.root_motion_armature(rig, to="root", settings=QUICK)
    assert (report.conversion.bone, report.conversion.speed) == ("Root", pytest.approx(SPEED, rel=0.01))
    assert np.abs(heads(rig, frames, gait.NAMES) - before).max() < 0.002
    assert heads(rig, [61], ["Root"])[0, 0, 1] == pytest.approx(-2 * SPEED, rel=0.01)


def test_feet_that_move_unevenly_are_planted(scene):
    uneven = {side: lambda times: np.outer(0.02 * np.sin(4 * np.pi * times / gait.CYCLE_S), gait.Y) for side in "LR"}
    walk = gait.walk(30, gait.CYCLE_S, uneven)
    rig = cycling.repeated(RIGS["plain"](cycling.in_place(walk)))
    assert cycling.slides(rig, 1, belt=SPEED).min() > 3
    api.root_motion_armature(rig, to="root", settings=QUICK)
    assert cycling.slides(rig, 2).max() < 1.2


def test_the_stride_is_fitted_to_a_declared_speed(scene):
    rig = cycling.repeated(RIGS["plain"](cycling.in_place(CYCLE)))
    api.root_motion_armature(rig, to="root", settings=api.Settings(speed=0.85))
    assert heads(rig, [61], ["Root"])[0, 0, 1] == pytest.approx(-1.7, abs=0.01) and cycling.slides(rig, 2).max() < 1.5


def test_a_clip_that_goes_nowhere_is_left_alone(scene):
    rig = RIGS["plain"](replace(CYCLE, root=CYCLE.root[[8] * 20], turns=CYCLE.turns[[8] * 20]))
    for to in ("in_place", "root"):
        assert "nothing was changed" in api.root_motion_armature(rig, to=to, settings=QUICK).conversion.message
    with pytest.raises(InputError, match="does not carry the body"):
        api.root_motion_armature(rig, to="root", bone="Head")
    with pytest.raises(InputError, match="is carried by 'Path'"):
        api.root_motion_armature(cycling.on_a_path(rig), to="root")
    assert len([each for each in bpy.data.actions if each.name.startswith("Rig")]) == 1


def test_a_root_that_only_the_new_action_moves_does_not_carry_the_kept_one_off(scene):
    rig = scenes.build(cycling.with_root(gait.walk(30, 2)))
    source, before = rig.animation_data.action, heads(rig, [1, 30], gait.NAMES)
    api.root_motion_armature(rig, to="root", settings=QUICK)
    scene.frame_set(60)
    rig.animation_data.action = source
    assert np.abs(heads(rig, [1, 30], gait.NAMES) - before).max() < 1e-5


def test_a_take_that_stops_and_goes_on_gets_its_path_back(scene):
    walk, frames = gait.walk(30, 3), range(1, 132)
    rows = np.concatenate([np.arange(48), np.full(40, 48), np.arange(48, 91)])
    rig = RIGS["plain"](replace(walk, root=walk.root[rows], turns=walk.turns[rows]))
    before = heads(rig, frames, ["Hips"])
    assert "a mean of" in api.root_motion_armature(rig, to="in_place", settings=QUICK).conversion.message
    assert np.ptp(heads(rig, frames, ["Hips"]), axis=0).max() < 0.35
    api.root_motion_armature(rig, to="root", settings=QUICK)
    assert np.abs(heads(rig, frames, ["Hips"]) - before).max() < 0.15


def test_a_file_goes_in_place_and_back(tmp_path, run):
    paths = [write_bvh(tmp_path / "a.bvh", gait.walk(30, 3)), tmp_path / "b.bvh", tmp_path / "c.bvh"]
    for source, target, to in zip(paths, paths[1:], ("in-place", "root"), strict=False):
        status, out, _ = run("root-motion", source, "--to", to, "--output", target, "--format", "json")
        speed = json.loads(out)["files"][0]["clips"][0]["conversion"]["speed"]
        assert (status, speed) == (0, pytest.approx(SPEED, rel=0.02))
    first, still, last = (reader.read(path).clip.positions for path in paths)
    way = np.ptp(first[:, 0], axis=0).max()
    assert np.ptp(still[:, 0], axis=0).max() < 0.02 * way and np.abs(last - first).max() < 0.01 * way
    assert run("root-motion", paths[1], "--to", "object", "--dry-run")[0] == 2


def test_another_player_of_the_kept_action_stays_where_it_is(scene):
    rig = RIGS["plain"](cycling.in_place(CYCLE))
    scene.collection.objects.link(twin := rig.copy())
    twin.location.x = 3
    api.root_motion_armature(rig, to="object", settings=QUICK)
    assert heads(twin, [10], ["Root"])[0, 0] == pytest.approx([3, 0, 0])


def skin_at(frame):
    bpy.context.scene.frame_set(frame)
    (mesh,) = (obj for obj in bpy.data.objects if obj.find_armature())
    posed = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([posed.matrix_world @ vertex.co for vertex in posed.data.vertices])


def test_a_rig_without_a_root_gets_one_and_its_other_actions_play_as_before(scene):
    rig = character.rig(CYCLE)
    character.skin(rig).vertex_groups.new(name="Root").add([0], 1, "REPLACE")
    walk, before = actions.active_track(rig), skin_at(20)
    other, arms = (walk.in_copy(walk.action.copy()) for _ in range(2))
    for curve in [curve for curve in arms.curves if "UpperArm" not in curve.data_path]:
        arms.curve_collection.remove(curve)
    bpy.ops.object.mode_set(mode="POSE")
    made = api.root_motion_armature(rig, to="root", settings=QUICK).conversion
    assert (made.bone, rig.data.bones["Hips"].parent.name, rig.mode) == ("motion_root", "motion_root", "POSE")
    assert heads(rig, [LAP + 1], [made.bone])[0, 0] == pytest.approx(-gait.STRIDE_M * gait.Y, abs=0.002)
    assert np.abs(skin_at(20) - before).max() < 0.002
    actions.assign(rig, other)
    assert np.abs(skin_at(20) - before).max() < 1e-5
    assert made.bone not in arms.keyed_bones()  # over a walk in the NLA, its key would stop the travel


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_file_without_a_root_gets_one(scene, tmp_path, suffix):
    source, target = files.export(tmp_path / f"a{suffix}", CYCLE), tmp_path / f"b{suffix}"
    order = FixOptions(root_motion=RootOptions(to="root"), output=str(target))
    assert Job(str(source), Selection(), QUICK, order).run().report.clips[0].conversion.bone == "root"
    skins = []
    for path in (source, target):
        importers.clear()
        bpy.context.scene.render.fps = 30
        (bpy.ops.import_scene.gltf if suffix == ".glb" else bpy.ops.import_scene.fbx)(filepath=str(path))
        skins.append(skin_at(20))
    rig = next(obj for obj in bpy.data.objects if obj.pose)
    assert np.abs(skins[1] - skins[0]).max() < 0.002 and rig.data.bones["Hips"].parent.name == "root"
    assert np.diff(heads(rig, [5, 20], ["root"])[:, 0], axis=0)[0] == pytest.approx(-SPEED / 2 * gait.Y, abs=0.002)


def test_the_turn_goes_to_the_root_or_is_taken_out(scene):
    walk = gait.walk(30, gait.CYCLE_S)
    rig, frames = cycling.ik_rig(cycling.curved(walk, 70)), range(1, len(walk.root) + 1)
    api.root_motion_armature(rig, to="root", settings=(settings := api.Settings(only=["pop"])))  # which plants the feet
    before = heads(rig, frames, gait.NAMES)
    made = api.root_motion_armature(rig, to="root", turn=True, settings=settings).conversion
    assert np.abs(heads(rig, frames, gait.NAMES) - before).max() < 0.002
    turned = rig.pose.bones["Root"].matrix.to_euler().z
    assert np.degrees(turned) == pytest.approx(made.turn_deg, abs=0.1) == pytest.approx(70, abs=0.1)
    on_root = np.array((rig.pose.bones["Root"].matrix.inverted() @ rig.pose.bones["Hips"].matrix).translation)
    assert on_root[:2] == pytest.approx(before[0, 0, :2], abs=0.002)
    api.root_motion_armature(rig, to="in_place", turn=True, settings=settings)
    assert np.ptp(heads(rig, frames, ["Root"]), axis=0).max() < 1e-4
    assert np.abs(heads(rig, frames, gait.NAMES) - cycling.in_place(walk).world()[0]).max() < 0.1
