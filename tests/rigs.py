"""Control rigs that play the example's walk."""

import bpy
import numpy as np

import scenes
from example import gait
from example.gait import Y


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
