"""Builds a figure in Blender: armature, keys and skin."""

from __future__ import annotations

from functools import cache
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion, Vector

from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import Floats, length, unit

from . import gait
from .gait import Bones, Walk

OVERLAP_M = 0.03  # each part reaches this far past its joints


def rig(
    walk: Walk, name: str = "Mannequin", rotation_mode: Any = "QUATERNION", key_step: float = 1
) -> bpy.types.Object:
    """Adds the armature to the scene, with a key every `key_step` frames from frame 1, and makes it active."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    assert scene and layer
    armature = bpy.data.armatures.new(name)
    result = bpy.data.objects.new(name, armature)
    scene.collection.objects.link(result)
    layer.objects.active = result
    bpy.ops.object.mode_set(mode="EDIT")
    bones = walk.bones
    for bone_name, parent, head, tail in zip(bones.names, bones.parents, bones.heads, bones.tails, strict=True):
        bone = armature.edit_bones.new(bone_name)
        bone.head, bone.tail = head, tail
        bone.parent = armature.edit_bones[bones.names[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    scene.render.fps, scene.render.fps_base = round(walk.rate * key_step), 1
    scene.frame_end = int(1 + key_step * (len(walk.root) - 1))
    animate(result, walk, 1 + key_step * np.arange(len(walk.root), dtype=float), rotation_mode)
    scene.frame_set(1)
    return result


def animate(target: bpy.types.Object, walk: Walk, frames: Floats, rotation_mode: Any = "QUATERNION") -> None:
    """Keys each sample of the walk on its frame."""
    assert target.pose
    for at, name in enumerate(walk.bones.names):
        bone = target.pose.bones[name]
        bone.rotation_mode = rotation_mode
        rest = np.array(bone.bone.matrix_local.to_quaternion(), dtype=float)
        turns = np.concatenate([walk.turns[:, at, :1], quaternion.unrotate(rest, walk.turns[:, at, 1:])], axis=1)
        if at == 0:
            _key(target, bone, "location", frames, quaternion.unrotate(rest, walk.root - walk.bones.heads[0]))
        if rotation_mode == "QUATERNION":
            _key(target, bone, "rotation_quaternion", frames, turns)
        elif rotation_mode == "AXIS_ANGLE":
            vectors = quaternion.to_rotation_vector(turns)
            _key(target, bone, "rotation_axis_angle", frames, np.column_stack([length(vectors), unit(vectors)]))
        else:
            eulers = [Euler()]
            for turn in turns:
                eulers.append(Quaternion(turn).to_euler(rotation_mode, eulers[-1]))
            _key(target, bone, "rotation_euler", frames, np.array(eulers[1:]))
    assert target.animation_data and target.animation_data.action
    target.animation_data.action.name = "Walk"


def _key(target: bpy.types.Object, bone: bpy.types.PoseBone, channel: str, frames: Floats, values: Floats) -> None:
    bone.keyframe_insert(channel, frame=frames[0], group=bone.name)
    track = actions.active_track(target)
    assert track
    for index, column in enumerate(values.T):
        curve = track.curve_collection.find(bone.path_from_id(channel), index=index)
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(frames))
        curve.keyframe_points.foreach_set("co", np.stack([frames, column], axis=1).astype(np.float32).ravel())
        for selection in ("select_control_point", "select_left_handle", "select_right_handle"):
            curve.keyframe_points.foreach_set(selection, [False] * len(frames))
        curve.update()


@cache
def _sphere(rings: int) -> tuple[list[tuple[float, ...]], list[list[int]]]:
    """Points and faces. Blender is slow to add a sphere to a mesh that has others."""
    shape = bmesh.new()
    bmesh.ops.create_uvsphere(shape, u_segments=rings * 4 // 3, v_segments=rings, radius=1)
    shape.verts.index_update()
    return [each.co.to_tuple() for each in shape.verts], [[each.index for each in face.verts] for face in shape.faces]


def skin(armature: bpy.types.Object, bones: Bones = gait.BONES, rings: int = 12) -> bpy.types.Object:
    """A wooden-doll body. Each part is weighted to its bone, and has this many rings of faces."""
    shapes, (points, faces) = bmesh.new(), _sphere(rings)
    weights = shapes.verts.layers.deform.verify()
    for at, name in enumerate(bones.names):
        head, tail = Vector(bones.heads[at]), Vector(bones.tails[at])
        width, depth, taper = bones.shapes[at].tolist()
        if name.startswith("Foot"):  # a shoe lies flat on the floor
            head, tail = Vector((head.x, head.y + 0.75 * depth, depth)), Vector((tail.x, tail.y + 0.375 * depth, depth))
        place = (
            Matrix.Translation((head + tail) / 2)
            @ Vector((0, 0, 1)).rotation_difference(tail - head).to_matrix().to_4x4()
        )
        vertices: list[Any] = [shapes.verts.new(each) for each in points]
        for face in faces:
            shapes.faces.new([vertices[each] for each in face])
        for vertex, (x, y, z) in zip(vertices, points, strict=True):
            plump = (1 + taper * z) / max(1 - z * z, 1e-3) ** 0.2
            vertex.co = place @ Vector(
                (x * width * plump, y * depth * plump, z * ((tail - head).length / 2 + OVERLAP_M))
            )
            vertex[weights][at] = 1.0
    mesh = bpy.data.meshes.new("Body")
    shapes.to_mesh(mesh)
    shapes.free()
    mesh.shade_smooth()
    wood = bpy.data.materials.new("Wood")
    wood.diffuse_color = (0.78, 0.6, 0.4, 1)
    mesh.materials.append(wood)
    body = bpy.data.objects.new("Body", mesh)
    for name in bones.names:
        body.vertex_groups.new(name=name)
    modifier: Any = body.modifiers.new("Armature", "ARMATURE")
    modifier.object = body.parent = armature
    armature.users_collection[0].objects.link(body)
    return body
