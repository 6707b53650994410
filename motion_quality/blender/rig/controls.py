"""Which bone an animator keys to move another, judged from keys and constraints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy


def control_names(rig: bpy.types.Object, keyed: set[str]) -> dict[str, str]:
    """A control for every bone; a bone that nothing keyed leads to is its own."""
    assert rig.pose
    effective_parents = _leaders(rig)

    def control(bone: bpy.types.PoseBone) -> str:
        current: bpy.types.PoseBone | None = bone
        seen: set[str] = set()
        while current and current.name not in seen:
            seen.add(current.name)
            if current.name in effective_parents:
                current = rig.pose.bones[effective_parents[current.name]] if rig.pose else None
            elif current.name in keyed or (current.custom_shape and current != bone):
                return current.name
            elif len(seen) == 1 and not (current.parent and not current.parent.bone.use_deform):
                break
            else:
                current = current.parent
        return bone.name

    return {bone.name: control(bone) for bone in rig.pose.bones}


def _leaders(rig: bpy.types.Object) -> dict[str, str]:
    """The bone that each constrained bone follows. Later constraints win, as in Blender."""
    assert rig.pose
    effective_parents = {}
    for bone in rig.pose.bones:
        for constraint, target in _bone_targets(rig, bone):
            chain = [bone]
            if constraint.type == "IK":
                chain = [bone, *bone.parent_recursive][: constraint.chain_count or None]
            elif constraint.type not in ("COPY_TRANSFORMS", "COPY_ROTATION") and bone.name in effective_parents:
                continue
            effective_parents.update({link.name: target for link in chain})
    return effective_parents


def _bone_targets(rig: bpy.types.Object, bone: bpy.types.PoseBone) -> Iterator[tuple[Any, str]]:
    assert rig.pose
    for constraint in bone.constraints:
        target = getattr(constraint, "subtarget", "")
        is_on = constraint.enabled and constraint.influence > 0.5
        if is_on and getattr(constraint, "target", None) == rig and target in rig.pose.bones:
            yield constraint, target
