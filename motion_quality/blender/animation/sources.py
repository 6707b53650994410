"""What moves what in a scene: parents, constraints, drivers, modifiers and object data."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar

import bpy

from . import actions

Node = TypeVar("Node", bound=Hashable)

# The properties that change only how something is drawn or edited.
DISPLAY = re.compile(
    r"(select|hide|active|color|custom_shape|visible|open_|texspace|empty_).*|.*(display|use_m\w*irror).*"
    r"|show_(?!viewport|only_shape_key).*|lock(_location|_rotation.*|_scale)?"
    r"|is_(active|visible|expanded|override_data)|use_(auto_ik|pin|paint_.*)|(axes|relation_line|pose)_position"
)
_DATA = ("data", "instance_collection", "shape_keys", "bevel_object", "taper_object")


class Part(NamedTuple):
    """A data-block, or one bone of an armature object."""

    owner: Any
    bone: str = ""


def walk(starts: Iterable[Node], sources_of: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Returns the starts and all that they depend on, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for source in sources_of(node):
            if source not in seen:
                seen.add(source)
                found.append(source)
    return found


def upstream(*owners: Any) -> list[Any]:
    """Returns these data-blocks and all that may affect them, also through what is switched off at present."""
    return walk(owners, read_by)


def read_by(owner: Any) -> Iterator[Any]:
    """Yields the data-blocks that this one, or any of its bones, reads directly."""
    constraints = [constraint for holder in constraint_holders(owner) for constraint in holder.constraints]
    parts = [*_parent(owner), *_data(owner)]
    parts += [part for constraint in constraints for part in targets(constraint)]
    parts += [part for curve in drivers(owner) for part in inputs(curve)]
    return (part.owner for part in parts)


def constraint_holders(owner: Any) -> list[Any]:
    if not isinstance(owner, bpy.types.Object):
        return []
    return [owner, *(owner.pose.bones if owner.pose else ())]


def placing(part: Part) -> Iterator[Part]:
    """Yields what an object or a bone follows directly: its parent, and the targets of its enabled constraints."""
    holder = part.owner.pose.bones.get(part.bone) if part.bone and part.owner.pose else None
    if holder:
        yield Part(part.owner, holder.parent.name if holder.parent else "")
    elif part.bone:
        yield Part(part.owner)
    else:
        holder = part.owner
        yield from _parent(holder)
    for constraint in holder.constraints if holder else ():
        if constraint.enabled:
            yield from (target for target in targets(constraint) if isinstance(target.owner, bpy.types.Object))


def targets(user: Any) -> Iterator[Part]:
    """Yields what a constraint, a modifier, a node or a node's socket points at."""
    for name in _pointers(user.__class__):
        if isinstance(target := getattr(user, name), bpy.types.ID):
            bone_field = "space_subtarget" if name == "space_object" else name.replace("target", "subtarget")
            yield Part(target, getattr(user, bone_field, "") if bone_field != name else "")
    for entry in getattr(user, "targets", ()):
        yield from targets(entry)


@cache
def _pointers(kind: Any) -> list[str]:
    return [field.identifier for field in kind.bl_rna.properties if field.type == "POINTER" and not field.is_readonly]


def drivers(owner: Any) -> list[Any]:
    """Returns the F-Curves of the data-block's drivers, except those that only change how it is drawn."""
    data = getattr(owner, "animation_data", None)
    return [
        curve for curve in (data.drivers if data else ()) if not DISPLAY.fullmatch(curve.data_path.rpartition(".")[2])
    ]


def inputs(curve: Any) -> Iterator[Part]:
    """Yields what the variables of a driver read."""
    for variable in curve.driver.variables:
        for target in variable.targets:
            if target.id:
                in_path = actions.bone_of_path(target.data_path) if variable.type == "SINGLE_PROP" else None
                yield Part(target.id, in_path[0] if in_path else target.bone_target)


def runs_python(curve: Any) -> bool:
    """Whether a driver may read more than its variables."""
    return bool(curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression)


def custom_values(struct: Any) -> dict[str, Any]:
    """Returns the custom properties, which also hold the inputs of a Geometry Nodes modifier."""
    try:
        return dict(struct.items())
    except TypeError:  # this type has none
        return {}


def _parent(owner: Any) -> Iterator[Part]:
    if isinstance(owner, bpy.types.Object) and owner.parent:
        yield Part(owner.parent, owner.parent_bone if owner.parent_type == "BONE" else "")


def _data(owner: Any) -> Iterator[Part]:
    """Yields what gives the data-block its shape."""
    blocks = [getattr(owner, name, None) for name in _DATA] + list(getattr(owner, "all_objects", ()))
    users = list(getattr(owner, "modifiers", ()))
    blocks += [value for modifier in users for value in custom_values(modifier).values()]
    for node in getattr(owner, "nodes", ()):
        users += [node, *node.inputs]
    yield from (Part(block) for block in blocks if isinstance(block, bpy.types.ID))
    yield from (part for user in users for part in targets(user))
