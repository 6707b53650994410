"""Gives a rig a root bone. No rest pose changes, so neither does the skin in any action."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.cycles.root_motion import root_name
from ...core.data.errors import InputError
from ...core.math.arrays import length
from ..sampling import character, stage

LENGTH_SHARE = 0.2  # of the rig's size; only for the eye
_PARENTING = ("CHILD_OF", "ARMATURE")  # a bone that follows another by these would get the root's motion twice


def can_add(rig: bpy.types.Object) -> bool:
    return bool(rig.data and not rig.data.library and not rig.data.override_library)


@contextmanager
def added(scene: bpy.types.Scene, rig: Any) -> Iterator[str]:
    """Yields the new bone's name, and removes it again unless the block succeeds."""
    if rig.data.is_editmode:
        raise InputError("Leave Edit Mode first")
    groups = (group.name for obj in bpy.data.objects if rig.data == _deformer(obj) for group in obj.vertex_groups)
    # An engine finds it by name, among bones and objects alike.
    name = root_name({*rig.data.bones.keys(), *groups, rig.name, *(child.name for child in rig.children_recursive)})
    tops = [
        bone.name
        for bone in rig.pose.bones
        if not bone.parent and not any(constraint.type in _PARENTING for constraint in bone.constraints)
    ]
    size = float(length(np.ptp([bone.head_local[:] for bone in rig.data.bones], axis=0)))
    with _edit_bones(scene, rig) as bones:
        root = bones.new(name)
        root.tail = 0, LENGTH_SHARE * size, 0  # so it has the armature's own axes, as engines expect
        # It counts as deforming, or exports of the deforming bones would drop it. It has no group and no envelope.
        root.envelope_weight = 0
        for top in tops:
            bones[top].parent = root
    try:
        yield name
    except BaseException:
        with _edit_bones(scene, rig) as bones:
            bones.remove(bones[name])
        raise


def _deformer(obj: Any) -> Any:
    return rig.data if obj.type == "MESH" and (rig := obj.find_armature()) else None


@contextmanager
def _edit_bones(scene: bpy.types.Scene, rig: bpy.types.Object) -> Iterator[Any]:
    """Edits through an object of our own, so that the user's mode, selection and hidden objects stay."""
    editor: Any = bpy.data.objects.new(stage.NAME, rig.data)
    try:
        with stage.staged_alone(scene, editor) as staged:
            staged.evaluated(0)
            layer = staged.scene.view_layers[0]
            layer.objects.active = editor
            with bpy.context.temp_override(scene=staged.scene, view_layer=layer, active_object=editor, object=editor):
                bpy.ops.object.mode_set(mode="EDIT")
                try:
                    yield editor.data.edit_bones
                finally:
                    bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.objects.remove(editor)
        character.forget()
