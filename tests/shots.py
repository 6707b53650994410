"""Short hand-keyed shots, each with one flaw of polish or without it. They fit any rig with IK hands and feet."""

from dataclasses import dataclass

import bpy
import numpy as np

import scenes
from example import gait
from example.gait import X, Y, Z
from motion_quality.blender.animation import actions
from rigs import hand_keyed


@dataclass(frozen=True)
class Controls:
    hips: str
    hand: str
    foot: str
    shoulder: str  # the bone whose head the hand's places are measured from
    hand_bone: str
    knee_bone: str
    elbow_bone: str


PUPPET = Controls("Hips", "HandIK.L", "IK.L", "UpperArm.L", "Hand.L", "Shin.L", "Forearm.L")
RIGIFY = Controls("torso", "hand_ik.L", "foot_ik.L", "ORG-upper_arm.L", "DEF-hand.L", "DEF-shin.L", "DEF-forearm.L")


def puppet():
    """The mannequin without keys, with IK legs, an IK left arm and an FK right arm."""
    rig = hand_keyed({})
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    bones["UpperArm.L"].tail.y = bones["Forearm.L"].head.y = 0.03
    control = bones.new("HandIK.L")
    control.head, control.tail, control.use_deform = bones["Hand.L"].head, bones["Hand.L"].tail, False
    control.parent = bones["Chest"]
    bpy.ops.object.mode_set(mode="OBJECT")
    chain = rig.pose.bones["Forearm.L"].constraints.new("IK")
    chain.target, chain.subtarget, chain.chain_count = rig, "HandIK.L", 2
    return rig


def shift(rig, name, shifts):
    """Keys a bone by frame, in meters from its rest place."""
    bone = rig.pose.bones[name]
    axes = (bone if bone.bone.use_local_location else bone.parent).bone.matrix_local
    for frame, way in shifts.items():
        bone.location = np.array(way, float) @ np.array(axes)[:3, :3]
        bone.keyframe_insert("location", frame=frame)


def reach(rig, controls, places):
    """Keys the hand by frame, in meters from its shoulder."""
    start = rig.data.bones[controls.shoulder].head_local - rig.data.bones[controls.hand].head_local
    shift(rig, controls.hand, {frame: np.add(start, place) for frame, place in places.items()})


def turn(rig, name, degrees):
    """Keys a bone's turn about the world's X axis, by frame."""
    bone = rig.pose.bones[name]
    axis = X @ np.array(bone.bone.matrix_local)[:3, :3]
    for frame, angle in degrees.items():
        bone.rotation_quaternion = gait.about(axis, np.radians([angle]))[0]
        bone.keyframe_insert("rotation_quaternion", frame=frame)


def edit(rig, name, frame, **options):
    """Sets options of a bone's keys on one frame. `handles` sets both handles' type, and `flat` levels them."""
    for curve in actions.active_track(rig).curves:
        for key in curve.keyframe_points:
            if f'"{name}"' in curve.data_path and key.co.x == frame:
                key.interpolation = options.get("interpolation", key.interpolation)
                key.handle_left_type = key.handle_right_type = options.get("handles", key.handle_left_type)
                if options.get("flat"):
                    key.handle_left.y = key.handle_right.y = key.co.y
        curve.update()


LOW, AHEAD, HIGH = (0.1, -0.08, -0.42), (0.1, -0.4, -0.2), (0.1, -0.2, 0.2)


def stop(rig, controls, is_flawed):
    reach(rig, controls, {1: LOW, 8: LOW, 16: (0.1, -0.38, 0.05), 30: (0.1, -0.38, 0.05)})
    if is_flawed:
        edit(rig, controls.hand, 8, interpolation="LINEAR")


def corner(rig, controls, is_flawed):
    reach(rig, controls, {1: LOW, 6: LOW, 14: AHEAD, 22: HIGH, 30: HIGH})
    if is_flawed:
        edit(rig, controls.hand, 14, handles="VECTOR")


def wobble(rig, controls, is_flawed):
    places = {2 + 4 * at: (0.1, -0.33 - 0.05 * np.sin(at * np.pi / 6), at / 9 - 0.33) for at in range(7)}
    places[14] += 0.07 * X * is_flawed
    reach(rig, controls, {1: places[2], **places, 30: places[26]})


def hitch(rig, controls, is_flawed):
    reach(
        rig, controls, {1: (0.1, -0.3, -0.35), 15: (0.12, -0.34, 0), 23: (0.14, -0.38, 0.25), 30: (0.14, -0.38, 0.25)}
    )
    reach(rig, controls, {5: (0.1, -0.3, -0.35)})
    if is_flawed:
        edit(rig, controls.hand, 15, handles="ALIGNED", flat=True)


def reversal(rig, controls, is_flawed):
    heights = {
        1: -0.35,
        4: -0.35,
        13: 0.02 if is_flawed else -0.09,
        17: -0.02 if is_flawed else 0.07,
        26: 0.33,
        30: 0.33,
    }
    reach(rig, controls, {frame: (0.1, -0.33, height) for frame, height in heights.items()})


def knee(rig, controls, is_flawed):
    top = 0.04 if is_flawed else -0.03
    shift(rig, controls.hips, {1: -0.12 * Z, 5: -0.12 * Z, 15: top * Z, 25: -0.12 * Z, 30: -0.12 * Z})


def elbow(rig, controls, is_flawed):
    near, far = (0.1, -0.4, -0.1), (0.1, -0.62 if is_flawed else -0.47, -0.1)
    reach(rig, controls, {1: near, 3: near, 15: far, 27: near, 30: near})


def hips_stop(rig, controls, is_flawed):
    shift(rig, controls.hips, {1: -0.08 * Z, 8: -0.08 * Z, 15: -0.3 * Z + 0.1 * Y, 30: -0.3 * Z + 0.1 * Y})
    if is_flawed:
        edit(rig, controls.hips, 8, interpolation="LINEAR")


def foot_corner(rig, controls, is_flawed):
    shift(
        rig, controls.foot, {1: 0 * Z, 4: 0 * Z, 12: 0.3 * Z + 0.2 * Y, 20: 0.35 * Z - 0.3 * Y, 30: 0.35 * Z - 0.3 * Y}
    )
    if is_flawed:
        edit(rig, controls.foot, 12, handles="VECTOR")


def play(rig, controls, shot, is_flawed=True):
    """Replaces the rig's keys with those of a shot, over a slight crouch."""
    if rig.animation_data and rig.animation_data.action:
        bpy.data.actions.remove(rig.animation_data.action)
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    shift(rig, controls.hips, {1: -0.05 * Z, 30: -0.05 * Z})
    shot(rig, controls, is_flawed)
    return rig


def sword(rig):
    """A blade in the right hand, which hangs at rest."""
    blade = scenes.box("Sword", (-0.26, -0.9, 0.8), (-0.22, 0.1, 0.84))
    bpy.context.view_layer.update()
    blade.parent, blade.parent_type, blade.parent_bone = rig, "BONE", "Hand.R"
    bpy.context.view_layer.update()
    blade.matrix_world = np.eye(4).tolist()
    return blade
