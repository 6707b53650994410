"""Hand-keyed shots on Rigify whose defect has a cause in the curves or the rig. Each also has a sound form."""

import bpy
import numpy as np
from mathutils import Euler, Matrix

import scenes
from blank import empty_scene
from example import gait
from example.gait import X, Y, Z
from motion_quality.blender.animation import actions
from rigs import rigify
from shots import shift, turn

FRAMES = np.arange(1, 41)


def save_rigify(path):
    """Saves the basic human, standing for `FRAMES` with IK legs and FK arms."""
    empty_scene()
    rig = rigify(gait.walk(30, 0.1))
    bpy.data.actions.remove(rig.animation_data.action)
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    shift(rig, "torso", {1: -0.04 * Z, 20: -0.05 * Z + 0.01 * X, 40: -0.04 * Z})
    bpy.context.scene.frame_end = 40
    bpy.data.batch_remove(bpy.data.texts)  # a window would ask whether the rig's script may run
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def opened(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.data.objects["rig"]


def switch(owner, holder, name, values, interpolation="CONSTANT"):
    """Keys a custom property of a bone, or a constraint's influence, by frame."""
    path = holder.path_from_id() + (".influence" if name == "influence" else f'["{name}"]')
    for frame, value in values.items():
        actions.set_value(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    for key in actions.active_track(owner).curve_collection.find(path).keyframe_points:
        key.interpolation = interpolation


def angles(rig, name, degrees):
    bone = rig.pose.bones[name]
    bone.rotation_mode = "XYZ"
    for frame, values in degrees.items():
        bone.rotation_euler = np.radians(values)
        bone.keyframe_insert("rotation_euler", frame=frame)


def gimbal(rig, is_flawed=True, poses=((0, 55, 0), (-95, 10, -95))):
    keys = {1: poses[0], 6: poses[0], 34: poses[1], 40: poses[1]}
    if is_flawed:
        return angles(rig, "upper_arm_fk.L", keys)
    bone = rig.pose.bones["upper_arm_fk.L"]
    for frame, values in keys.items():
        bone.rotation_quaternion = Euler(np.radians(values)).to_quaternion()
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def arm_behind(rig, is_flawed=True):
    """The short way from behind the hip to over the head leads behind the back."""
    bone = rig.pose.bones["upper_arm_fk.L"]
    rest = bone.bone.matrix_local.to_quaternion()
    hanging = bone.bone.matrix_local.col[1].xyz.rotation_difference((0.2, 0, -1))
    for frame, degrees in {1: 35, 6: 35, 34: -155, 40: -155}.items():
        swing = Euler((np.radians(degrees), 0, 0)).to_quaternion()
        bone.rotation_quaternion = rest.inverted() @ swing @ hanging @ rest * (-1 if is_flawed and frame > 6 else 1)
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def wrist_round(rig, is_flawed=True):
    """An angle that was typed as 300 for -60."""
    end = (0, 300 if is_flawed else -60, 0)
    angles(rig, "hand_fk.L", {1: (0, 20, 0), 6: (0, 20, 0), 34: end, 40: end})


def other_mode(rig, is_flawed=True):
    turn(rig, "upper_arm_fk.L", {1: 0, 20: -60, 40: -10})
    turn(rig, "forearm_fk.L", {1: 0, 24: -40, 40: 0})
    for name, mode in (("upper_arm_fk.L", "ZXY"), ("forearm_fk.L", "AXIS_ANGLE")) * is_flawed:
        rig.pose.bones[name].rotation_mode = mode
        rig.pose.bones[name].matrix_basis.identity()


def _reaching(rig):
    shift(rig, "hand_ik.L", {1: (-0.2, -0.15, -0.1), 30: (-0.3, -0.3, 0.1), 40: (-0.3, -0.3, 0.1)})


def to_fk(rig):
    _reaching(rig)
    switch(rig, rig.pose.bones["upper_arm_parent.L"], "IK_FK", {1: 0.0, 20: 1.0})


def to_ik(rig, start=(-0.169, 0.24, -0.063), end=(0.103, -0.21, 0.354)):
    turn(rig, "upper_arm_fk.L", {1: 0, 30: -60})
    turn(rig, "forearm_fk.L", {1: 0, 30: -50})
    shift(rig, "hand_ik.L", {1: start, 40: end})
    switch(rig, rig.pose.bones["upper_arm_parent.L"], "IK_FK", {19: 1.0, 20: 0.0}, "BEZIER")


def leg_there_and_back(rig):
    shift(rig, "foot_ik.L", {1: 0 * Z, 4: 0 * Z, 16: 0.3 * Z - 0.2 * Y, 40: 0.3 * Z - 0.2 * Y})
    switch(rig, rig.pose.bones["thigh_parent.L"], "IK_FK", {1: 0.0, 20: 1.0, 30: 0.0})


def space(rig):
    """The IK hand goes from the root to the torso, which has turned and crouched."""
    _reaching(rig)
    shift(rig, "torso", {20: -0.15 * Z})
    turn(rig, "torso", {1: 0, 20: 15, 40: 0})
    parent = rig.pose.bones["upper_arm_parent.L"]
    parent["IK_FK"] = 0.0
    switch(rig, parent, "IK_parent", {1: 1, 20: 2})


def sword(rig, kind="CHILD_OF"):
    """An object that the hand takes on frame 15, 12 cm off, and lets go on frame 30."""
    turn(rig, "upper_arm_fk.R", {1: 0, 12: -40, 17: -40, 28: -70, 40: -70})
    bpy.context.scene.frame_set(15)
    hand = rig.matrix_world @ rig.pose.bones["DEF-hand.R"].matrix
    prop = scenes.box("Sword", (-0.02, 0.12, -0.02), (0.02, 0.7, 0.02))
    prop.matrix_world = Matrix.Translation(0.12 * X) @ hand
    prop.keyframe_insert("location", frame=1)
    link = prop.constraints.new(kind)
    link.target, link.subtarget = rig, "DEF-hand.R"
    if kind == "CHILD_OF":
        link.set_inverse_pending = False
        link.inverse_matrix = hand.inverted() @ Matrix.Translation(-0.12 * X)
    switch(prop, link, "influence", {1: 0.0, 15: 1.0, 30: 0.0})
    return prop


def kick(rig, is_flawed=True):
    """The leg rises past its pole."""
    parent = rig.pose.bones["thigh_parent.L"]
    parent["pole_vector"] = type(parent["pole_vector"])(1)
    pole = np.array([0.1, -0.4, 0.5] if is_flawed else [0.1, -0.8, 1.5])
    shift(rig, "thigh_ik_target.L", {1: pole - rig.data.bones["thigh_ik_target.L"].head_local})
    low, high = 0.25 * (Z - Y), 0.65 * (Z - Y)
    shift(rig, "foot_ik.L", {1: 0 * Z, 4: 0 * Z, 12: low, 20: high, 28: low, 36: 0 * Z, 40: 0 * Z})
