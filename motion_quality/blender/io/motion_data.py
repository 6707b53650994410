"""Brings the formats that we read ourselves, BVH and research data, into a scene as armatures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.standing import standing_rest
from ...core.body.up_and_scale import REFERENCE_LEG_CM
from ...core.config.profiles import MOCAP
from ...core.config.settings import Settings
from ...core.data.clip import Clip
from ...core.math import kinematics, quaternion
from ...core.math.arrays import UP, Floats, length, unit
from ...core.retarget import figure, neutral
from ...core.subject import Subject
from ..animation import actions, playback
from ..keys import keys as key_arrays
from ..keys.curves import Address
from ..storage import stored
from . import importers

LEAF_SHARE = 0.4  # of its parent's length, for a last bone whose end the file does not give
SHORTEST_LEGS = 0.02  # of a bone; Blender deletes one that has no length
STILL_LEGS = 1e-5  # a joint that moves less on its parent gets no location keys


@dataclass(frozen=True, eq=False)
class _Placed:
    """A clip in meters with Z up."""

    heads: Floats  # (B, 3) at rest, standing on the origin
    tails: Floats
    positions: Floats  # (N, B, 3)
    turns: Floats  # (N, B, 4) in the world, from the rest pose
    leg: float


def add(context: bpy.types.Context, clip: Clip, settings: Settings, has_skin: bool = False) -> bpy.types.Object:
    """Adds the clip as an armature with an action, and makes it active.

    A scene without animation takes the clip's rate and length. In any other, the keys lie at their true times.
    With a skin, a person rests in a T, whatever the file's rest pose.
    """
    scene, layer = context.scene, context.view_layer
    assert scene and layer
    subject = Subject(clip, settings)
    placed = _placed(subject, has_skin)
    is_first = not any(target.animation_data for target in scene.objects)
    if context.object and context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.data.objects.new(clip.armature, bpy.data.armatures.new(clip.armature))
    (context.collection if context.collection and context.collection.is_editable else scene.collection).objects.link(
        rig
    )
    if not rig.visible_get():  # the active collection is hidden, and a hidden armature cannot be edited
        rig.users_collection[0].objects.unlink(rig)
        scene.collection.objects.link(rig)
    for target in layer.objects:
        if target:
            target.select_set(False)
    rig.select_set(True)
    layer.objects.active = rig
    names = _build(rig, clip, placed)
    if has_skin:
        _skin(rig, names, subject, placed)
    if is_first:
        importers.set_rate(scene, clip.fps)
        scene.frame_start, scene.frame_end = 1, len(clip.frames)
    _key(rig, names, clip, placed, 1.0 + (clip.frames - 1.0) * round(playback.scene_fps(scene) / clip.fps, 6))
    with stored.readable():
        saved = stored.of(rig)
        # In a scene, a short action would otherwise be taken for a game's.
        saved.profile = settings.profile or MOCAP.id
        saved.is_from_joints, saved.drifts = not clip.skeleton.shows_twist, clip.drifts
    return rig


def _placed(subject: Subject, is_neutral: bool) -> _Placed:
    clip, motion, body = subject.clip, subject.motion, subject.body
    meters = body.unit / body.scale
    heads, resting = neutral.pose(subject) if is_neutral else motion.from_clip_space(*standing_rest(subject))
    heads = heads - heads[body.tree.members[0]] * (1 - UP)
    if body.legs:  # the feet stand as high over the origin as they do over the floor
        feet = [bone for leg in body.legs for bone in leg.limb.chain]
        ground, down = subject.ground, subject.feet_down
        heights = np.stack([motion.positions[:, leg.limb.chain, 2].min(axis=1) for leg in body.legs], axis=1)
        over = (heights - ground.under - ground.drift[:, None])[down]
        heads -= UP * (heads[feet, 2].min() - ground.floor.thickness - (np.median(over) if down.any() else 0))
    tails = heads + _reaches(clip, body.spine, heads, quaternion.rotate(resting, motion.tips))
    turns = quaternion.multiply(motion.rotations, quaternion.inverse(resting))
    return _Placed(heads * meters, tails * meters, motion.positions * meters, turns, REFERENCE_LEG_CM * meters)


def _reaches(clip: Clip, spine: tuple[int, ...], heads: Floats, tips: Floats) -> Floats:
    """Returns (B, 3) vectors from head to tail. A bone points along the spine, at its children, or like its parent."""
    parents, reaches = clip.skeleton.parents, np.zeros_like(heads)
    for bone, children in enumerate(kinematics.children_of(parents)):
        onward = reaches[parents[bone]] if parents[bone] >= 0 else UP * REFERENCE_LEG_CM / 4
        children = [child for child in children if child in spine] or children
        reach = heads[children].mean(axis=0) - heads[bone] if children else tips[bone]
        shortest = SHORTEST_LEGS * REFERENCE_LEG_CM
        reaches[bone] = (
            reach if length(reach) > shortest else unit(onward) * np.maximum(LEAF_SHARE * length(onward), shortest)
        )
    return reaches


def _build(rig: bpy.types.Object, clip: Clip, placed: _Placed) -> list[str]:
    """Returns the bones' names, which Blender may have shortened."""
    armature: Any = rig.data
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [armature.edit_bones.new(name) for name in clip.skeleton.names]
    for bone, parent, head, tail in zip(bones, clip.skeleton.parents, placed.heads, placed.tails, strict=True):
        bone.head, bone.tail, bone.parent = head, tail, bones[parent] if parent >= 0 else None
    names = [bone.name for bone in bones]
    bpy.ops.object.mode_set(mode="OBJECT")
    return names


def _skin(rig: bpy.types.Object, names: list[str], subject: Subject, placed: _Placed) -> None:
    meters = placed.leg / REFERENCE_LEG_CM
    made = figure.around(subject, placed.heads / meters, placed.tails / meters)
    mesh = bpy.data.meshes.new(f"{rig.name} Figure")
    mesh.from_pydata((np.array(made.points) * meters).tolist(), [], made.faces)
    mesh.shade_smooth()
    skin = bpy.data.objects.new(mesh.name, mesh)
    rig.users_collection[0].objects.link(skin)
    for point, weights in enumerate(made.weights):
        for bone, weight in weights.items():
            group = skin.vertex_groups.get(names[bone]) or skin.vertex_groups.new(name=names[bone])
            group.add([point], weight, "ADD")
    modifier: Any = skin.modifiers.new("Armature", "ARMATURE")
    skin.parent = modifier.object = rig


def _key(rig: bpy.types.Object, names: list[str], clip: Clip, placed: _Placed, frames: Floats) -> None:
    assert rig.pose
    track = actions.new_track(clip.action, rig.name)
    actions.assign(rig, track)
    assert rig.animation_data
    rig.animation_data.use_nla = True
    bones = [rig.pose.bones[name] for name in names]
    axes = quaternion.from_matrix(np.array([bone.bone.matrix_local for bone in bones], float)[:, :3, :3])
    keys = np.zeros(len(frames), key_arrays.KEY)
    keys["interpolation"], keys["handle_left_type"], keys["handle_right_type"] = (
        key_arrays.LINEAR,
        *(key_arrays.AUTO_CLAMPED,) * 2,
    )
    for at, (bone, parent) in enumerate(zip(bones, clip.skeleton.parents, strict=True)):
        turn, place = placed.turns[:, at], placed.positions[:, at] - placed.heads[at]
        if parent >= 0:
            above = placed.turns[:, parent]
            place = quaternion.unrotate(above, placed.positions[:, at] - placed.positions[:, parent])
            place -= placed.heads[at] - placed.heads[parent]
            turn = quaternion.multiply(quaternion.inverse(above), turn)
        turn = quaternion.multiply(quaternion.inverse(axes[at]), quaternion.multiply(turn, axes[at]))
        channels = {"rotation_quaternion": quaternion.continuous(turn)}
        if parent < 0 or length(place).max() > STILL_LEGS * placed.leg:
            channels["location"] = quaternion.unrotate(axes[at], place)
        for channel, values in channels.items():
            for index, column in enumerate(values.T):
                for name, lead in zip(key_arrays.POINTS, (0, -1 / 3, 1 / 3), strict=True):
                    keys[name] = np.stack([frames + lead * np.ptp(frames[:2]), column], axis=1)
                Address(track, bone.path_from_id(channel), index).write(keys)
