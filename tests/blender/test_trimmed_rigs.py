"""Whatever is left out of a control rig, its poses are Blender's own."""

import bpy
import numpy as np
import pytest

import rigs
import scenes
from example import gait
from motion_quality.blender.sampling import pose_reader, riders
from motion_quality.core.math import quaternion

FRAMES = np.arange(1.0, 41)
WITHIN_M = 1e-5
ARM = np.full(3, 0.05)  # a point of skin, in its bone's frame
KINDS = (
    *("COPY_TRANSFORMS", "COPY_LOCATION", "COPY_ROTATION", "COPY_SCALE", "STRETCH_TO", "DAMPED_TRACK", "LOCKED_TRACK"),
    *("LIMIT_LOCATION", "LIMIT_ROTATION", "TRACK_TO", "ARMATURE", "IK", "FLOOR"),
)


@pytest.fixture
def left_out(monkeypatch):
    """The riders of the last stage."""
    found, carriers = {}, riders.carriers

    def noted(*arguments):
        found.clear()
        found.update(carriers(*arguments))
        return found

    monkeypatch.setattr(riders, "carriers", noted)
    monkeypatch.setattr(pose_reader, "TRIMMED_SAMPLES", 1)
    return found


def assert_as_played(scene, rig, frames=FRAMES):
    kept = [len(each) for each in (bpy.data.objects, bpy.data.armatures, bpy.data.scenes)]
    read = pose_reader.PoseReader(rig, frames)
    read.advance(scene, rig)
    assert kept == [len(each) for each in (bpy.data.objects, bpy.data.armatures, bpy.data.scenes)]
    for row, frame in enumerate(frames):
        scene.frame_set(int(frame))
        true = np.array([rig.matrix_world @ rig.pose.bones[name].matrix for name in read.names], float)
        ends = read.positions[row], read.positions[row] + quaternion.rotate(read.rotations[row], ARM)
        true_ends = true[:, :3, 3], true[:, :3, 3] + quaternion.rotate(quaternion.from_matrix(true[:, :3, :3]), ARM)
        assert np.abs(np.subtract(ends, true_ends)).max() < WITHIN_M


def random_rig(scene, rng, count=24):
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for at in range(count):
        bone = rig.data.edit_bones.new(f"b{at}")
        bone.head, bone.tail = rng.uniform(-0.5, 0.5, (2, 3))
        if at and rng.random() < 0.85:
            bone.parent, bone.use_connect = rig.data.edit_bones[f"b{rng.integers(at)}"], bool(rng.random() < 0.25)
        bone.use_inherit_rotation, bone.use_local_location = (rng.random(2) < 0.85).tolist()
        bone.inherit_scale, bone.bbone_segments = (
            rng.choice(["FULL", "FULL", "NONE", "AVERAGE"]),
            int(rng.choice([1, 1, 4])),
        )
    bpy.ops.object.mode_set(mode="OBJECT")
    for at in range(3, count):
        bone = rig.pose.bones[f"b{at}"]
        bone.location = rng.uniform(-0.1, 0.1, 3)
        for kind in rng.choice(KINDS, rng.integers(3)):
            constrain(rig, bone, kind, f"b{rng.integers(at)}", rng)
    sway = np.sin(FRAMES[:, None] / 9 + rng.uniform(0, 6, 3))
    for owner in (rig.pose.bones["b0"], rig.pose.bones[f"b{rng.integers(1, 9)}"]):
        owner.rotation_mode = "XYZ"
        scenes.key(rig, owner.path_from_id("rotation_euler"), sway)
        scenes.key(rig, owner.path_from_id("location"), sway / 4)
    if rng.random() < 0.5:
        scenes.key(rig, "rotation_euler", sway[::-1])
    if rng.random() < 0.3:  # only after the first batch of frames
        scenes.key(rig, 'pose.bones["b0"].scale', 1 + 0.2 * (FRAMES[:, None] == 37) * [1, 0, 1])
    return rig


def constrain(rig, bone, kind, target, rng):
    constraint = bone.constraints.new(kind)
    constraint.influence = rng.choice([1, 1, 0.4, 0])
    if kind == "IK":  # its target must not follow its chain
        constraint.chain_count, constraint.mute, target = 1, bone.parent is None, "b0"
    if aim := constraint.targets.new() if kind == "ARMATURE" else hasattr(constraint, "target") and constraint:
        aim.target, aim.subtarget = rig, target
    if kind.startswith(("COPY", "LIMIT")):
        constraint.owner_space = rng.choice(["WORLD", "WORLD", "LOCAL", "POSE"])
    if kind.startswith("COPY"):
        constraint.target_space = constraint.owner_space
    for name in ("use_limit_x", "use_max_x", "use_offset", "invert_y", "use_bbone_shape"):
        if hasattr(constraint, name):
            setattr(constraint, name, bool(rng.random() < 0.3))
    if kind == "STRETCH_TO":
        constraint.rest_length = 0.5  # or Blender takes it from the first frame that it evaluates
    if "TRACK" in kind or kind == "STRETCH_TO":
        constraint.head_tail = 0.6  # a connected bone's head is at its target's end


@pytest.mark.parametrize("seed", range(12))
def test_a_rig_of_random_constraints(scene, left_out, seed):
    assert_as_played(scene, random_rig(scene, np.random.default_rng(seed)))
    assert left_out


def test_rigify_with_a_switch_that_is_keyed_and_one_that_is_not(scene, left_out):
    rig = rigs.rigify(gait.walk(30, 1.3))
    scenes.key(rig, 'pose.bones["thigh_parent.L"]["IK_FK"]', np.clip(FRAMES / 10 - 2, 0, 1))
    rig.pose.bones["thigh_parent.R"]["IK_FK"] = 0.3
    rig.update_tag()
    assert_as_played(scene, rig)
    assert "DEF-breast.L" in left_out and "DEF-shin.L" not in left_out


def test_a_driver_that_reads_the_frame_or_a_key_goes_on_driving(scene, left_out):
    rig = random_rig(scene, np.random.default_rng(0), 12)
    rig.pose.bones["b11"].driver_add("scale", 1).driver.expression = "1 + frame / 100"
    for bone, path in (("b10", 'pose.bones["b0"].location[1]'), ("b9", '["held"]')):
        rig["held"], driver = 0.3, rig.pose.bones[bone].driver_add("rotation_quaternion", 2).driver
        driver.type, target = "SUM", driver.variables.new().targets[0]
        target.id, target.data_path = rig, path
    assert_as_played(scene, rig)
    assert {"b10", "b11"}.isdisjoint(left_out)
