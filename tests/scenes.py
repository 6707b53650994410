"""Builds rigs from world-space motion, and things to stand on."""

from dataclasses import dataclass, field, replace

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from blank import empty_scene
from example import gait
from keyed import heads
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.core.math import quaternion
from motion_quality.core.math.arrays import length, unit
from walks import kinds


@dataclass(frozen=True)
class Bone:
    parent: str | None
    head: np.ndarray
    tail: np.ndarray
    positions: np.ndarray | None = None  # (N, 3) in the world; None leaves it unkeyed
    turns: np.ndarray | None = None  # (N, 4) from its rest pose
    options: dict = field(default_factory=dict)


def bones_of(walk):
    positions, turns = walk.world()
    parents = [gait.NAMES[parent] if parent >= 0 else None for parent in gait.PARENTS]
    every = zip(
        gait.NAMES, parents, gait.HEADS, gait.TAILS, positions.swapaxes(0, 1), turns.swapaxes(0, 1), strict=True
    )
    return {name: Bone(*rest) for name, *rest in every}


def build(bones, name="Rig", space=None):
    """`space` is the object's matrix; the motion stays where it is in the world."""
    scene, to_rig = bpy.context.scene, np.linalg.inv(np.eye(4) if space is None else space)
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for own, bone in bones.items():
        made = rig.data.edit_bones.new(own)
        made.head, made.tail = (to_rig[:3] @ [*each, 1] for each in (bone.head, bone.tail))
        for option, value in bone.options.items():
            setattr(made, option, value)
    for own, bone in bones.items():
        rig.data.edit_bones[own].parent = rig.data.edit_bones.get(bone.parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.matrix_world, scene.render.fps = Matrix(np.linalg.inv(to_rig)), 30
    moves = {own: move_of(bone) for own, bone in bones.items() if bone.positions is not None}
    for own, move in moves.items():
        above = moves.get(bones[own].parent, np.eye(4))
        key_move(rig, own, to_rig @ np.linalg.inv(above) @ move @ np.linalg.inv(to_rig))
    return rig


def move_of(bone):
    """(N, 4, 4) that take the bone from rest to where it is."""
    moves = np.tile(np.eye(4), (len(bone.turns), 1, 1))
    moves[:, :3, :3] = quaternion.to_matrix(bone.turns)
    moves[:, :3, 3] = bone.positions - quaternion.rotate(bone.turns, np.array(bone.head, float))
    return moves


def key_move(rig, name, moves):
    bone = rig.pose.bones[name]
    rest = np.array(bone.bone.matrix_local, float)
    key_basis(rig, name, np.linalg.inv(rest) @ moves @ rest)


def key_basis(rig, name, basis):
    bone = rig.pose.bones[name]
    bone.rotation_mode = "QUATERNION"
    key(rig, bone.path_from_id("location"), basis[:, :3, 3])
    key(rig, bone.path_from_id("rotation_quaternion"), quaternion.continuous(quaternion.from_matrix(basis[:, :3, :3])))


def key(target, path, values, interpolation=1):
    """From frame 1 on. One column for each index."""
    values = np.reshape(values, (len(values), -1))
    target.keyframe_insert(path, frame=1)
    for index, column in enumerate(values.T):
        keys = actions.active_track(target).curve_collection.find(path, index=index).keyframe_points
        keys.add(len(column) - len(keys))
        keys.foreach_set("co", np.stack([np.arange(len(column)) + 1, column], axis=1).astype(np.float32).ravel())
        keys.foreach_set("interpolation", [interpolation] * len(column))
        keys.handles_recalc()


def box(name, low, high):
    shape = bmesh.new()
    bmesh.ops.create_cube(shape, size=1)
    for vertex in shape.verts:
        vertex.co = np.where(np.array(vertex.co) < 0, low, high)
    made = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    shape.to_mesh(made.data)
    bpy.context.scene.collection.objects.link(made)
    return made


def floor(height=0.0, name="Floor"):
    return box(name, (-4, -12, height - 0.5), (4, 3, height))


def worn(rig, bone, low, high):
    """A box that is weighted to one bone."""
    made = box(f"On {bone}", low, high)
    made.vertex_groups.new(name=bone).add(range(8), 1, "REPLACE")
    made.modifiers.new("Armature", "ARMATURE").object = rig
    return made


def limb(names, parent, rest, root, end, pole):
    """Two bones between a root and an end that move, with their joint towards the pole. `rest` has three points."""
    upper, lower = length(np.diff(rest, axis=0))
    line, reach = unit(end - root), np.minimum(length(end - root), upper + lower - 1e-5)[:, None]
    along = (upper**2 - lower**2 + reach**2) / (2 * reach)
    side = unit(pole - (line * pole).sum(axis=1, keepdims=True) * line)
    joints = root, root + along * line + np.sqrt(upper**2 - along**2) * side, end
    return {
        name: Bone(
            above,
            rest[at],
            rest[at + 1],
            joints[at],
            quaternion.between(rest[at + 1] - rest[at], joints[at + 1] - joints[at]),
        )
        for at, (name, above) in enumerate(zip(names, (parent, names[0]), strict=True))
    }


def moved(bone, positions):
    return replace(bone, positions=positions, turns=np.tile(quaternion.IDENTITY, (len(positions), 1)))


def warnings_of(rig, **settings):
    return warnings_in(api.check_armature(rig, settings=api.Settings(**settings)))


def warnings_in(report):
    assert "crashed" not in [each.status for each in report.checks.values()], report.checks
    return [(each.check, each.bone) for each in report.findings if each.severity != "info"]


def assert_found_and_fixed(make, expected, bones, within_cm=1.0, frames=None):
    """`make(damaged)` builds a scene. After the fix, Blender must pose these bones as in the sound one."""
    poses = []
    for damaged in (False, True):
        empty_scene()
        rig = make(damaged)
        before = api.check_armature(rig)
        assert warnings_in(before) == expected * damaged, before.findings
        frames = np.arange(before.frame_start, before.frame_end + 1) if frames is None else frames
        poses.append(heads(rig, frames, bones))
    report = api.fix_armature(rig)
    assert (kinds(report), warnings_of(rig)) == ([], []), report.repairs
    errors = [100 * length(pose - poses[0]).max() for pose in (poses[1], heads(rig, frames, bones))]
    assert errors[1] < within_cm < errors[0] / 2, errors
    return rig, before


def textured_box(texture):
    """A prop whose material names the image by a relative path."""
    texture.parent.mkdir(parents=True, exist_ok=True)
    image = bpy.data.images.new("wood", 2, 2)
    image.filepath_raw = str(texture)
    image.save()
    material = bpy.data.materials.new("Wood")
    if not material.node_tree:
        material.use_nodes = True
    node = material.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(texture))
    material.node_tree.links.new(node.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    floor().data.materials.append(material)
    return node.image
