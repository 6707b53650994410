"""Lists what Blender stores about some data-blocks, by asking each type for its properties.

A property counts unless it is known to change only the drawing, or to be overwritten whenever the frame changes.
So one that nobody here thought of, or that a later Blender adds, counts too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..animation import actions, sources

REST_DECIMALS = 5  # a rest pose is worked out anew by Edit Mode and when a file opens, and may differ beyond this
# Blender writes these as it evaluates.
_EVALUATED = re.compile(r"matrix(_basis|_local|_world)?|dimensions|is_valid|frame_(current.*|float|subframe)")
# The structs within others that have settings of their own.
_NESTED = frozenset({
    "pose", "ik_param", "bones", "constraints", "targets", "modifiers", "control_points", "vertex_groups",
    "animation_data", "strips", "fcurves", "driver", "variables",
    "splines", "points", "bezier_points", "key_blocks", "nodes", "inputs", "outputs", "links",
})  # fmt: skip
_NAMED = ("Bone", "ShapeKey", "Node", "NodeSocket")  # a pointer to one of these is listed by its name

_SCALARS = (int, float, str, bytes, type(None))


class _Fields(NamedTuple):
    """The names of a type's properties that count."""

    scalars: list[str]
    others: list[str]  # arrays, sets and pointers
    nested: list[str]


class StoredValues:
    def __init__(self, scene: bpy.types.Scene, owners: Sequence[Any]) -> None:
        self._scene = scene
        self._places = {owner: place for place, owner in enumerate(owners)}  # which renaming leaves alone
        self._animated: dict[int, dict[str, set[int]]] = {}  # the indices, by a struct's address and property
        for owner in (owner for owner in owners if getattr(owner, "animation_data", None)):
            curves = [curve for track in actions.playing_tracks(owner) for curve in track.curves]
            self._note_animated(owner, [*curves, *owner.animation_data.drivers])

    def _note_animated(self, owner: Any, curves: Iterable[Any]) -> None:
        indices: dict[str, set[int]] = {}
        for curve in curves:
            if not actions.is_muted(curve) and not curve.is_empty:
                indices.setdefault(curve.data_path, set()).add(curve.array_index)
        for path, animated in indices.items():
            if found := _resolved(owner, path):
                self._animated.setdefault(found[0].as_pointer(), {}).setdefault(found[1], set()).update(animated)

    def of(self, struct: Any) -> Iterator[object]:
        """Yields the values of a struct and of those within it. It leaves out an action's keys and a mesh's shape."""
        fields = _fields(struct.__class__)
        if isinstance(struct, bpy.types.NlaStrip):
            self._note_animated(struct, struct.fcurves)
            is_settable = {"influence": struct.use_animated_influence, "strip_time": struct.use_animated_time}
            fields = fields._replace(scalars=[name for name in fields.scalars if is_settable.get(name, True)])
        animated = self._animated.get(struct.as_pointer(), {})
        yield [getattr(struct, name) for name in fields.scalars if name not in animated]
        yield [self._plain(getattr(struct, name), animated.get(name)) for name in fields.others]
        for name, value in sources.custom_values(struct).items():
            if not isinstance(value, list) and not hasattr(value, "to_dict"):  # such groups are some add-on's own data
                yield name, self._plain(value, animated.get(name))
        for name in fields.nested:
            within = getattr(struct, name)
            for inner in [within] if isinstance(within, bpy.types.bpy_struct) else within or ():
                yield from self.of(inner)
        yield from self._special(struct)

    def _special(self, struct: Any) -> Iterator[object]:
        if isinstance(struct, bpy.types.Bone):
            rest = np.append(np.array(struct.matrix_local, float), struct.length)
            yield (np.round(rest, REST_DECIMALS) + 0.0).tobytes()  # adding zero turns -0.0 into 0.0
        elif isinstance(struct, bpy.types.AnimData):
            owner: Any = struct.id_data
            for nla_track in actions.playing_nla_tracks(owner):
                yield from self.of(nla_track)
            for curve in sources.drivers(owner):
                yield from self.of(curve)
        elif isinstance(struct, bpy.types.FCurve) and not isinstance(struct.id_data, bpy.types.Action):
            yield [actions.key_points(struct, name).tobytes() for name in ("co", "handle_left", "handle_right")]
            yield [actions.key_options(struct, name).tobytes() for name in ("interpolation", "easing")]
        elif isinstance(struct, bpy.types.DriverVariable) and struct.type in ("SINGLE_PROP", "CONTEXT_PROP"):
            target = struct.targets[0]
            yield self._value_at(target.id if struct.type == "SINGLE_PROP" else self._scene, target.data_path)

    def _value_at(self, owner: Any, path: str) -> object:
        """Returns what a driver reads, which may be any property of anything. None if it changes with the frame."""
        if not owner or not (found := _resolved(owner, path)):
            return None
        holder, name = found
        field = holder.bl_rna.properties.get(name)
        if field and (field.is_readonly or _EVALUATED.fullmatch(name)):
            return None
        value = getattr(holder, name) if field else sources.custom_values(holder).get(name)
        return self._plain(value, self._animated.get(holder.as_pointer(), {}).get(name))

    def _plain(self, value: Any, animated: set[int] | None = None) -> object:
        """Returns the value in a form with a steady `repr`, without the components that curves overwrite."""
        if isinstance(value, _SCALARS):
            return None if animated else value
        if isinstance(value, bpy.types.ID):
            return self._places.get(value)
        if isinstance(value, bpy.types.bpy_struct) or hasattr(value, "to_dict"):
            return getattr(value, "name", None)
        if isinstance(value, set):
            return sorted(value)
        parts = value[:]
        if animated:
            return [part for index, part in enumerate(parts) if index not in animated]
        return parts if not parts or isinstance(parts[0], _SCALARS) else [self._plain(row) for row in parts]


@cache
def _fields(kind: Any) -> _Fields:
    skipped = set(bpy.types.ID.bl_rna.properties.keys()) if issubclass(kind, bpy.types.ID) else set()
    if issubclass(kind, bpy.types.ShapeKey | bpy.types.Action):
        skipped |= {"points", "fcurves"}  # the caller reads these in bulk
    fields = _Fields([], [], [])
    for field in kind.bl_rna.properties:
        name = field.identifier
        if name in skipped or field.is_runtime or sources.DISPLAY.fullmatch(name) or _EVALUATED.fullmatch(name):
            continue
        if field.type in ("POINTER", "COLLECTION") and name in _NESTED:
            fields.nested.append(name)
        elif field.type == "POINTER" and (not field.is_readonly or field.fixed_type.identifier in _NAMED):
            fields.others.append(name)
        elif field.type != "COLLECTION" and not field.is_readonly:
            is_scalar = not (field.is_enum_flag or getattr(field, "is_array", False))
            (fields.scalars if is_scalar else fields.others).append(name)
    return fields


def _resolved(owner: Any, path: str) -> tuple[Any, str] | None:
    """Returns the struct that holds the property at a data path, and the property's name."""
    with suppress(ValueError):  # the path leads nowhere
        holder, name, _ = actions.property_at(owner, path)
        if isinstance(holder, bpy.types.bpy_struct):
            return holder, name
    return None
