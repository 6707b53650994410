"""Reads and sets which pose bones are selected. Blender 5 moved that from the bone to the pose bone."""

from __future__ import annotations

from typing import Any

import bpy


def _selectable(bone: bpy.types.PoseBone) -> Any:
    return bone if hasattr(bone, "select") else bone.bone


def selected(rig: bpy.types.Object) -> list[str]:
    return [bone.name for bone in rig.pose.bones if _selectable(bone).select] if rig.pose else []


def select_only(context: bpy.types.Context, rig: bpy.types.Object, name: str) -> None:
    """Enters Pose Mode where the rig allows it: a hidden or linked one does not."""
    assert rig.pose and context.view_layer and isinstance(rig.data, bpy.types.Armature)
    if name not in rig.pose.bones or not rig.visible_get():
        return
    active = context.view_layer.objects.active
    if active != rig and (active is None or active.mode == "OBJECT"):
        for other in context.view_layer.objects.selected:
            other.select_set(False)
        context.view_layer.objects.active = active = rig
    rig.select_set(True)
    if active == rig and rig.mode == "OBJECT" and not rig.library:
        bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        _selectable(bone).select = bone.name == name
    rig.data.bones.active = rig.data.bones[name]
