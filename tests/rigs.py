"""Control rigs that play the example's walk, and creatures that walk."""

from dataclasses import replace

import bpy
import numpy as np

import scenes
from example import gait
from example.gait import Y, Z
from motion_quality.blender.animation import actions
from motion_quality.blender.io.importers import release_context
from scenes import Bone


def rigify(walk, fk_from=None):
    """The basic human with the mannequin's legs, animated by its IK controls, and by FK from a frame on."""
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.object.mode_set(mode="EDIT")
    bones, edited = scenes.bones_of(walk), bpy.context.object.data.edit_bones
    for side in gait.SIDES:
        for name in ("Thigh", "Shin", "Foot", "Toe"):
            edited[f"{name.lower()}.{side}"].head = bones[f"{name}.{side}"].head - 0.004 * Y * (name == "Shin")
            edited[f"{name.lower()}.{side}"].tail = bones[f"{name}.{side}"].tail
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.pose.rigify_generate()
    release_context()  # the test may go on to open a file
    rig, bpy.context.scene.render.fps = bpy.context.object, 30
    scenes.key_move(rig, "torso", scenes.move_of(bones["Hips"]))
    for side in gait.SIDES:
        rig.pose.bones[f"upper_arm_parent.{side}"]["IK_FK"] = 1.0
        foot, toe = (scenes.move_of(bones[f"{name}.{side}"]) for name in ("Foot", "Toe"))
        scenes.key_move(rig, f"foot_ik.{side}", foot)
        scenes.key_move(
            rig, f"toe_ik.{side}" if f"toe_ik.{side}" in rig.pose.bones else f"toe.{side}", np.linalg.inv(foot) @ toe
        )
    if fk_from:
        for name in ("thigh", "shin", "foot", "toe"):
            if control := rig.pose.bones.get(f"{name}_fk.L"):
                bases = []
                for frame in range(1, len(walk.root) + 1):
                    bpy.context.scene.frame_set(frame)
                    wanted = rig.pose.bones[f"ORG-{name}.L"].matrix
                    bases.append(
                        rig.convert_space(pose_bone=control, matrix=wanted, from_space="POSE", to_space="LOCAL")
                    )
                scenes.key_basis(rig, control.name, np.array(bases, float))
        scenes.key(rig, 'pose.bones["thigh_parent.L"]["IK_FK"]', walk.times * 30 + 1 >= fk_from, interpolation=0)
    return rig


def ik_rig(walk, hips=0.0, target=0.0):
    """Each foot follows a control. `hips` and `target` are (N,) meters up, the latter for the left control."""
    bones = scenes.bones_of(walk)
    raised = scenes.bones_of(replace(walk, root=walk.root + np.outer(hips, Z)))
    for side in gait.SIDES:
        foot, knee = bones[f"Foot.{side}"], bones[f"Shin.{side}"].head - 0.03 * Y
        places = foot.positions + np.outer(target, Z) * (side == "L")
        raised[f"IK.{side}"] = replace(foot, parent=None, positions=places, options={"use_deform": False})
        for name in ("Thigh", "Shin", "Foot", "Toe"):
            raised[f"{name}.{side}"] = replace(raised[f"{name}.{side}"], positions=None)
        raised[f"Thigh.{side}"] = replace(raised[f"Thigh.{side}"], tail=knee)
        raised[f"Shin.{side}"] = replace(raised[f"Shin.{side}"], head=knee)
    rig = scenes.build(raised)
    for side in gait.SIDES:
        for name, kind in (("Shin", "IK"), ("Foot", "COPY_ROTATION")):
            constraint = rig.pose.bones[f"{name}.{side}"].constraints.new(kind)
            constraint.target, constraint.subtarget = rig, f"IK.{side}"
        rig.pose.bones[f"Shin.{side}"].constraints[0].chain_count = 2
    return rig


def hand_keyed(poses, interpolation="BEZIER"):
    """An IK rig with only these keys: by bone and frame, meters from its rest place in the world."""
    rig = ik_rig(gait.walk(30, 0.1))
    track = actions.active_track(rig)
    for curve in track.curves:
        track.curve_collection.remove(curve)
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    for name, places in poses.items():
        bone = rig.pose.bones[name]
        for frame, place in places.items():
            bone.location = place @ np.array(bone.bone.matrix_local)[:3, :3]
            for channel in ("location", "rotation_quaternion"):
                bone.keyframe_insert(channel, frame=frame)
    for key in (key for curve in track.curves for key in curve.keyframe_points):
        key.interpolation = interpolation
    return rig


def hand_keyed_walk(drift, **options):
    """Each footfall is two keys. The left foot's second, from frame 33 to 51, drifts by these meters."""
    poses = {"Hips": {frame: -0.5 * Y * (frame - 1) / 32 - 0.07 * Z for frame in range(1, 114, 8)}}
    for side, first in (("L", 1), ("R", -15)):
        places = poses[f"IK.{side}"] = {}
        for frame in range(first, 114, 32):
            place = -0.5 * Y * (frame + 8) / 32
            places |= {frame: place, frame + 18: place + drift * (frame == 33), frame + 25: place - 0.25 * Y + 0.09 * Z}
        poses[f"IK.{side}"] = {frame: place for frame, place in places.items() if 1 <= frame <= 113}
    return hand_keyed(poses, **options)


# By pair of legs: hip, knee, hock and the paw on the ground, on the left side; then the way that the knee points.
CREATURES = {
    "dog": [
        ([(0.1, 0.35, 0.62), (0.1, 0.25, 0.4), (0.1, 0.42, 0.2), (0.1, 0.38, 0.02)], -Y),
        ([(0.1, -0.35, 0.6), (0.1, -0.25, 0.38), (0.1, -0.36, 0.14), (0.1, -0.37, 0.02)], Y),
    ],
    "bird": [([(0.08, 0.3, 0.6), (0.08, 0.18, 0.45), (0.08, 0.36, 0.26), (0.08, 0.3, 0.02)], -Y)],
    "spider": [
        ([(0.1, y, 0.3), (0.45, 1.8 * y, 0.6), (0.8, 2.5 * y, 0.25), (0.85, 2.6 * y, 0.02)], Z)
        for y in (0.3, 0.1, -0.1, -0.3)
    ],
}


def creature(kind, damaged):
    times, speed, period, duty = np.arange(121) / 30, 0.25, 1.0, 0.65
    travel, top = np.outer(times, -speed * Y), np.array(CREATURES[kind][0][0][0]) * [0, 1, 1]
    bones, above = {}, None
    for at, y in enumerate((0.35, 0.0, -0.35, -0.55)):
        head = np.array([0, y, top[2]])
        bones[f"s{at}"], above = scenes.moved(Bone(above, head, head - 0.18 * Y), head + travel), f"s{at}"
    for pair, (points, pole) in enumerate(CREATURES[kind]):
        for side, sign in gait.SIDES.items():
            rest, name = np.array(points) * [sign, 1, 1], f"n{pair}{side}"
            lap, phase = np.divmod(times / period + (pair + (sign < 0)) % 2 / 2, 1)
            swing = gait.ease(phase, duty, 1)
            step = np.outer(lap + swing - (pair + (sign < 0)) % 2 / 2 + duty / 2, -speed * period * Y) + np.outer(
                np.sin(np.pi * swing), 0.07 * Z
            )
            step += np.outer(
                gait.ease(times, 2.1, 2.5) - gait.ease(times, 2.7, 2.95), 0.07 * Y * (damaged and name == "n0L")
            )
            parent = "s0" if rest[0, 1] > 0 else "s2"
            bones |= scenes.limb((f"{name}a", f"{name}b"), parent, rest[:3], rest[0] + travel, rest[2] + step, pole)
            bones[f"{name}c"] = scenes.moved(Bone(f"{name}b", rest[2], rest[3]), rest[2] + step)
            bones[f"{name}d"] = scenes.moved(Bone(f"{name}c", rest[3], rest[3] - 0.05 * Y), rest[3] + step)
    return scenes.build(bones)
