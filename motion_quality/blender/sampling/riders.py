"""The bones of a control rig that only ride on another, as an unkeyed face does on the head.

Blender need not evaluate those. A bone rides if nothing animates it, and all that poses it rides on one carrier and
works alike wherever that carrier is. That holds only while the carrier keeps its size, which is checked on every frame.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import bpy
import numpy as np

from ...core.math.arrays import Floats, Mask
from ..animation import actions
from ..animation.actions import Track
from .stage import drivers_of

OBJECT = ""  # stands for the rig's object, which carries the bones that never move in its space
SAME_SHAPE = 4e-6  # of the products of a carrier's axes; this moves a bone 2 m from it by 0.004 mm
_COPYING = ("COPY_TRANSFORMS", "COPY_LOCATION", "COPY_ROTATION", "COPY_SCALE")
_AIMING = ("STRETCH_TO", "DAMPED_TRACK", "LOCKED_TRACK")
_LIMITING = ("LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE")


def carriers(rig: Any, tracks: Iterable[Track], unsteady: Collection[str]) -> dict[str, str]:
    """Each riding bone's carrier, by name. The `unsteady` ones were seen to change their size, and carry nothing."""
    data = rig.data.animation_data
    if OBJECT in unsteady or (data and (data.action or len(data.nla_tracks) or len(data.drivers))):
        return {}
    curves = (*drivers_of(rig), *(curve for track in tracks for curve in track.curves))
    # A custom property moves a bone only through a driver.
    moving = {each[0] for curve in curves if (each := actions.bone_channel(curve)) and not each[1].startswith("[")}
    for bone in rig.pose.bones:
        for each in (each for each in bone.constraints if each.type in ("IK", "SPLINE_IK")):
            count = each.chain_count and each.chain_count + (not getattr(each, "use_tail", True))
            moving.update(link.name for link in [bone, *bone.parent_recursive][: count or None])
    search = _Search(rig, moving, unsteady)
    return {bone.name: own for bone in rig.pose.bones if (own := search.carrier(bone)) not in (None, bone.name)}


class _Search:
    def __init__(self, rig: Any, moving: set[str], unsteady: Collection[str]) -> None:
        self._rig, self._moving, self._unsteady = rig, moving, unsteady
        self._known: dict[str, str | None] = {}

    def carrier(self, bone: Any) -> Any:
        """What a child of this bone would ride on: its carrier, the bone itself if it moves, or None."""
        if bone is None:
            return OBJECT
        if bone.name not in self._known:
            self._known[bone.name] = None  # until it is known, so that a cycle of constraints moves
            found = None if bone.name in self._moving else self._ridden(bone)
            self._known[bone.name] = bone.name if found is None and bone.name not in self._unsteady else found
        return self._known[bone.name]

    def _inherited(self, bone: Any) -> str | None:
        above = self.carrier(bone.parent)
        return above if bone.bone.use_inherit_rotation or above == OBJECT else None

    def _ridden(self, bone: Any) -> str | None:
        found = inherited = self._inherited(bone)
        for each in (each for each in bone.constraints if not each.mute and each.influence > 0):
            spaces, target = {each.owner_space, each.target_space}, self._target(each)
            if each.type == "ARMATURE":
                found = self._deforming(each) if found == OBJECT and each.influence == 1 else None
            elif each.type in _LIMITING and each.owner_space == "LOCAL":
                found = found if found == inherited else None
            elif target and spaces == {"LOCAL"} and each.type in (*_COPYING, "TRANSFORM"):
                is_fixed = self.carrier(target) == self._inherited(target) is not None
                found = found if is_fixed and found == inherited else None
            elif target and spaces in ({"WORLD"}, {"POSE"}) and _works_anywhere(each):
                is_replaced = each.type == "COPY_TRANSFORMS" and each.influence == 1
                found = self.carrier(target) if is_replaced or self.carrier(target) == found else None
            else:
                found = None
        # No constraint takes a connected bone off its parent's tail.
        return None if bone.bone.use_connect and found != self.carrier(bone.parent) else found

    def _target(self, constraint: Any) -> Any:
        """The rig's own bone that the constraint follows, unless it follows that bone's bend."""
        if getattr(constraint, "target", None) != self._rig or not getattr(constraint, "is_valid", True):
            return None
        bone = self._rig.pose.bones.get(getattr(constraint, "subtarget", ""))
        return None if bone and bone.bone.bbone_segments > 1 and getattr(constraint, "use_bbone_shape", True) else bone

    def _deforming(self, constraint: Any) -> str | None:
        targets = [self._target(each) for each in constraint.targets if each.weight > 0]
        if constraint.use_bone_envelopes or not constraint.is_valid or None in targets:
            return None
        found = {self.carrier(each) for each in targets} or {OBJECT}
        return found.pop() if len(found) == 1 else None


def _works_anywhere(constraint: Any) -> bool:
    """Whether it gives the same pose when its bone and its target are moved together. One of single axes does not."""
    is_whole = all(
        getattr(constraint, f"use_{a}", True) and not getattr(constraint, f"invert_{a}", False) for a in "xyz"
    )
    is_plain = getattr(constraint, "mix_mode", "REPLACE") == "REPLACE" and not getattr(constraint, "use_offset", False)
    return constraint.type in _AIMING or (constraint.type in _COPYING and is_whole and is_plain)


def keep_shape(axes: Floats, reference: Floats) -> Mask:
    """(K,) whether each of (n, K, 3, 3) axes, given as rows, is its (K, 3, 3) reference turned, on every frame."""
    with np.errstate(invalid="ignore"):
        products, wanted = (each @ np.swapaxes(each, -1, -2) for each in (axes, reference))
        sizes = np.sqrt(np.diagonal(wanted, axis1=-2, axis2=-1))
        is_same = np.abs(products - wanted) < SAME_SHAPE * sizes[..., None] * sizes[..., None, :]
        return is_same.all(axis=(0, 2, 3)) & (np.linalg.det(axes) * np.linalg.det(reference) > 0).all(axis=0)


def leave_out(scene: bpy.types.Scene, rig: bpy.types.Object, needed: Iterable[str], watcher: Any) -> None:
    """Has the stage evaluate only these bones and what they follow.

    The rig leaves the scene, and the empty `watcher` takes its place, with a constraint that depends on those bones.
    Blender passes over the parts of an unseen object on which nothing seen depends.
    """
    constraint = watcher.constraints.new("ARMATURE")
    constraint.influence = 0
    for name in needed:
        target = constraint.targets.new()
        target.target, target.subtarget = rig, name
    scene.collection.objects.link(watcher)
    scene.collection.objects.unlink(rig)
