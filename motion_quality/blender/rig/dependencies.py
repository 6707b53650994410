"""What may move what in a rig, by its parents, constraints and drivers. Only probing shows what does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import bpy

from ...core.data.clip import Pole
from ..animation import actions, sources
from .channels import WIDTHS

_ONLY_LIMIT = ("LIMIT_ROTATION", "LIMIT_LOCATION", "LIMIT_SCALE")
_SCALING = ("STRETCH_TO", "SPLINE_IK", "COPY_SCALE", "MAINTAIN_VOLUME")
_PLACING = ("COPY_TRANSFORMS", "COPY_LOCATION", "ARMATURE", "CHILD_OF", "TRANSFORM", "ACTION")


def ik_chains(rig: Any) -> Iterator[tuple[Any, list[bpy.types.PoseBone]]]:
    """Yields each enabled IK constraint with the bones that it turns, from the tip up."""
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            if constraint.type == "IK" and constraint.enabled:
                line = [bone, *bone.parent_recursive] if constraint.use_tail else bone.parent_recursive
                yield constraint, line[: constraint.chain_count or None]


def poles_of(rig: Any) -> tuple[Pole, ...]:
    """Returns the poles of the rig's IK constraints, also of those that a driver or a key has switched off."""
    found = []
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            if constraint.type != "IK" or not (pole := constraint.pole_target):
                continue
            line = [bone, *bone.parent_recursive] if constraint.use_tail else bone.parent_recursive
            is_bone = pole == rig and constraint.pole_subtarget in rig.pose.bones
            if line and (is_bone or not pole.pose):
                root = line[: constraint.chain_count or None][-1].name
                found.append(Pole(root, constraint.pole_subtarget if is_bone else pole.name, not is_bone))
    return tuple(dict.fromkeys(found))


class Dependencies:
    def __init__(self, rig: bpy.types.Object, tracks: Iterable[actions.Track]) -> None:
        assert rig.pose
        self._rig, self._bones = rig, rig.pose.bones
        self.sources: dict[str, set[str]] = {b.name: {b.parent.name} if b.parent else set() for b in self._bones}
        self.constrained: set[str] = set()
        self.outside: dict[str, str] = {}  # by bone, another object that it follows
        targets = (actions.bone_channel(curve) for track in tracks for curve in track.curves)
        self.keyed = {target for target in targets if target and target[1] in WIDTHS}
        self.keyed_bones = {name for name, _ in self.keyed}
        self.driven: set[tuple[str, str]] = set()
        for bone in self._bones:
            for constraint in bone.constraints:
                if constraint.enabled and constraint.type not in _ONLY_LIMIT:
                    self._add_constraint(bone, constraint)
        for curve in rig.animation_data.drivers if rig.animation_data else ():
            if not curve.mute and (target := actions.bone_channel(curve)) and target[0] in self.sources:
                self.driven |= {target} if target[1] in WIDTHS else set()
                self.sources[target[0]] |= self._bones_among(sources.inputs(curve))

    def _add_constraint(self, bone: bpy.types.PoseBone, constraint: Any) -> None:
        is_chain = constraint.type in ("IK", "SPLINE_IK")
        chain = [bone, *bone.parent_recursive][: (constraint.chain_count or None) if is_chain else 1]
        names = {link.name for link in chain}
        targets = [part for part in sources.targets(constraint) if isinstance(part.owner, bpy.types.Object)]
        self.constrained |= names
        for name in names:
            self.sources[name] |= names | self._bones_among(targets)
            self.outside.update((name, part.owner.name) for part in targets if part.owner != self._rig)

    def _bones_among(self, parts: Iterable[sources.Part]) -> set[str]:
        return {part.bone for part in parts if part.owner == self._rig and part.bone in self.sources}

    @property
    def is_plain(self) -> bool:
        return not self.constrained and not self.driven

    def upstream(self, names: Iterable[str]) -> set[str]:
        """The bones themselves, and all that may move them."""
        return set(sources.walk(names, self.sources.__getitem__))

    def downstream(self, names: Iterable[str]) -> set[str]:
        """The bones themselves, and all that they may move."""
        return set(sources.walk(names, lambda name: self._readers.get(name, ())))

    @cached_property
    def _readers(self) -> dict[str, list[str]]:
        readers: dict[str, list[str]] = {}
        for name, read in self.sources.items():
            for source in read:
                readers.setdefault(source, []).append(name)
        return readers

    def stretchy(self) -> set[str]:
        """The bones whose place or length a constraint or driver may change. Those of a plain IK chain only turn."""
        found, scaled = set[str](), set[str]()
        for bone in self._bones:
            kinds = {constraint.type for constraint in bone.constraints if constraint.enabled}
            is_elastic = bone.name in self.constrained and bone.ik_stretch > 0
            if is_elastic or kinds.intersection(_SCALING) or (bone.name, "scale") in self.driven:
                scaled.add(bone.name)
            elif kinds.intersection(_PLACING) or (bone.name, "location") in self.driven:
                found.add(bone.name)
        return found | {
            b.name for b in self._bones if any(ancestor.name in scaled for ancestor in (b, *b.parent_recursive))
        }

    def is_control(self, name: str) -> bool:
        """Whether an animator may key the bone: it has keys or a shape, or is a plain deforming bone."""
        bone = self._bones[name]
        if name in self.keyed_bones or bone.custom_shape:
            return True
        is_plain = self.constrained.isdisjoint(ancestor.name for ancestor in (bone, *bone.parent_recursive))
        return bool(
            is_plain and bone.bone.use_deform and (self.is_plain or not bone.parent or bone.parent.bone.use_deform)
        )

    def is_free(self, name: str) -> bool:
        """Whether it is a control that nothing else turns or shifts."""
        is_driven = any((name, channel) in self.driven for channel in WIDTHS if channel != "scale")
        return name not in self.constrained and not is_driven and self.is_control(name)
