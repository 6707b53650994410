"""Whatever changes the pose or the ground makes the findings out of date, and nothing else does."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import scenes
from example import character, gait
from keyed import curve, heads, thin_out
from motion_quality.blender.animation import actions
from motion_quality.ui import live
from motion_quality.ui.state import results, watch

WALK = gait.walk(30, 1)


def shown():
    """As the panel shows it once Blender is idle. Timers do not run without a window."""
    bpy.context.view_layer.update()
    watch.recheck()
    return results.shown(bpy.context)


def empty(name="Empty"):
    bpy.context.scene.collection.objects.link(made := bpy.data.objects.new(name, None))
    return made


def setter(holder, name, value):
    return lambda: setattr(holder, name, value)


def driven(rig, source, path):
    driver = rig.driver_add("location", 2).driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = source.id_type, source, path


# Each prepares the scene, and returns the edit.
def driver_source(rig):
    driven(rig, source := empty(), "location.z")
    return setter(source, "location", (0, 0, 0.2))


def keys_of_a_driver_source(rig):
    driven(rig, source := empty(), "location.z")
    scenes.key(source, "location", np.zeros((30, 3)))
    return setter(actions.active_track(source).curves[2].keyframe_points[12], "co_ui", (13, 0.2))


def scene_setting(rig):
    driven(rig, bpy.context.scene, "audio_volume")
    return setter(bpy.context.scene, "audio_volume", 0.8)


def driver_curve(rig):
    driven(rig, empty(), "scale.z")
    modifier = rig.animation_data.drivers[0].modifiers.new("GENERATOR")
    return setter(modifier, "coefficients", (0.2, 1))


def armature_constraint(rig):
    other = character.rig(WALK)
    other.animation_data.action = None
    target = rig.pose.bones["Head"].constraints.new("ARMATURE").targets.new()
    target.target, target.subtarget = other, "Hips"
    return setter(other.pose.bones["Hips"], "location", (0, 0, 0.2))


def action_constraint(rig):
    constraint = rig.pose.bones["Head"].constraints.new("ACTION")
    constraint.action, constraint.use_eval_time = rig.animation_data.action.copy(), True
    constraint.frame_start, constraint.frame_end = 1, 10
    (track,) = actions.tracks_of(constraint.action)
    if track.slot:
        constraint.action_slot = track.slot
    found = track.curve_collection.find('pose.bones["Head"].rotation_quaternion', index=1)
    return setter(found.keyframe_points[0], "co_ui", (1, 0.5))


def ik_limit(rig):
    shin = rig.pose.bones["Shin.L"]
    chain = shin.constraints.new("IK")
    chain.target, chain.chain_count, shin.use_ik_limit_x = empty(), 2, True
    chain.target.location = 0.1, -0.3, 0.5
    return lambda: (setattr(shin, "ik_min_x", 0), setattr(shin, "ik_max_x", 0.1))


def parent_inverse(rig):
    rig.parent = empty()
    return setter(rig, "matrix_parent_inverse", Matrix.Translation((0, 0, 0.2)))


def strip_influence(rig):
    data = rig.animation_data
    strip = data.nla_tracks.new().strips.new("Walk", 1, data.action)
    data.action, strip.use_animated_influence = None, True
    keys = strip.fcurves.find("influence").keyframe_points
    keys.insert(1, 1), keys.insert(30, 0.9)
    return setter(keys[-1], "co_ui", (30, 0.2))


def unkeyed_strip_influence(rig):
    strip_influence(rig)
    strip = rig.animation_data.nla_tracks[0].strips[0]
    strip.fcurves.find("influence").keyframe_points.clear()
    return setter(strip, "influence", 0.3)


def value_under_a_muted_curve(rig):
    curve(rig, "Hips", "location", 1).mute = True
    return lambda: rig.pose.bones["Hips"].location.__setitem__(1, 0.3)


def overshoot(rig):
    thin_out(rig, 10)
    key = curve(rig, "Thigh.L").keyframe_points[0]
    key.interpolation = "BACK"
    return setter(key, "back", 9)


def ground_mesh(_rig):
    def tilt():  # which keeps the sum of the coordinates
        mesh.vertices[1].co.z, mesh.vertices[7].co.z = -0.25, 0.25

    mesh = scenes.floor().data
    return tilt


def ground_modifier(_rig):
    return setter(scenes.floor().modifiers.new("Displace", "DISPLACE"), "strength", 0.3)


def ground_shape_key(_rig):
    floor = scenes.floor()
    floor.shape_key_add()
    (raised := floor.shape_key_add()).value = 1
    return setter(raised.data[1], "co", (-4, -12, 1))


POSES = [driver_source, keys_of_a_driver_source, scene_setting, driver_curve, armature_constraint, action_constraint]
POSES += [ik_limit, parent_inverse, strip_influence, unkeyed_strip_influence, value_under_a_muted_curve, overshoot]
POSES += [lambda rig: setter(rig, "delta_location", (0, 0, 0.2))]
GROUNDS = [ground_mesh, ground_modifier, ground_shape_key]


@pytest.fixture
def rig(extension, scene):
    for name in [name for name in dir(scene.motion_quality) if name.startswith("use_")]:
        setattr(scene.motion_quality, name, name == "use_ground_penetration")
    return character.rig(WALK)


@pytest.mark.parametrize("prepare", POSES + GROUNDS, ids=lambda prepare: prepare.__name__)
def test_an_edit_shows_and_playing_selecting_and_saving_do_not(rig, extension, scene, tmp_path, prepare):
    def poses():
        return heads(rig, range(1, 31, 3)), np.array(rig.pose.bones["Head"].matrix)

    edit = prepare(rig)
    bpy.context.view_layer.objects.active = rig
    extension.analyze()
    first, before = shown(), poses()
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "current.blend"), copy=True)
    assert not shown().is_stale

    edit()
    assert shown() is first and first.is_stale
    assert prepare in GROUNDS or not all(map(np.allclose, poses(), before))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "stale.blend"), copy=True)
    for name in ("stale", "current"):
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / f"{name}.blend"))
        assert shown().is_stale == (name == "stale")


@pytest.mark.parametrize("prepare", [driver_source, keys_of_a_driver_source])
def test_live_follows_a_drivers_source_and_undo_brings_the_findings_back(rig, extension, prepare):
    edit = prepare(rig)
    extension.analyze()
    first = shown()
    bpy.ops.ed.undo_push()
    edit()
    bpy.ops.ed.undo_push()
    assert shown().is_stale
    bpy.app.timers.unregister(watch.recheck)
    while live.tick() is not None:
        pass
    rises = shown().analysis.subject.clip.positions[12] - first.analysis.subject.clip.positions[12]
    assert not shown().is_stale and rises[:, 2] == pytest.approx(0.2, abs=1e-4)
    bpy.ops.ed.undo()
    assert shown() is first and not first.is_stale


def test_findings_that_needed_a_script_are_out_of_date_where_it_is_blocked(rig, extension, tmp_path):
    text = bpy.data.texts.new("rig.py")
    text.write("import bpy\nbpy.app.driver_namespace['lift'] = lambda frame: 0.01 * frame\n")
    text.use_module = True
    rig.driver_add("location", 2).driver.expression = "lift(frame)"
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "driven.blend")))
    bpy.ops.wm.open_mainfile(filepath=path, use_scripts=True)
    extension.analyze()
    bpy.ops.wm.save_mainfile()
    for use_scripts in (True, False):
        bpy.ops.wm.open_mainfile(filepath=path, use_scripts=use_scripts)
        assert shown().is_stale != use_scripts


def test_a_skin_that_is_edited_in_edit_mode(rig, extension):
    bpy.context.view_layer.objects.active = character.skin(rig)
    extension.analyze()
    bpy.ops.object.mode_set(mode="EDIT")
    results.clear_cache()
    assert not shown().is_stale
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, -0.1))
    bpy.ops.object.mode_set(mode="OBJECT")
    assert shown().is_stale
