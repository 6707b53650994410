"""A copy of a control rig without what cannot change its poses: widgets, bendy segments and drivers that hold still."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import bpy

from ..animation import actions, sources
from ..animation.actions import Track
from . import stage
from .stage import Stage, drivers_of, targets_of

# What a driver may read and still hold: a custom property or a channel, of the rig or of one of its bones.
_SETTING = re.compile(
    r'(?P<bone>pose\.bones\["(?:[^"\\]|\\.)*"\])?'
    r'(?:(?P<custom>\["(?:[^"\\]|\\.)*"\])|(?P<channel>\.(?:location|rotation_euler|rotation_quaternion|scale)))'
    r"(?:\[\d+\]|\.[wxyz])?"
)
_ONLY_SHOWN = re.compile(r"\.(bbone_\w+|hide|hide_select|is_visible|custom_shape_\w+)$")
_PROPERTY = re.compile(r"(.*)\.(\w+)")


def is_possible(rig: bpy.types.Object) -> bool:
    """Whether the rig is a control rig that can be sampled through a copy. Frame handlers would not affect a copy."""
    assert rig.pose
    handlers = bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post
    is_control_rig = any(bone.custom_shape or len(bone.constraints) for bone in rig.pose.bones)
    return is_control_rig and not any(handlers) and not _is_followed(rig)


@contextmanager
def staged(scene: bpy.types.Scene, rig: bpy.types.Object, track: Track | None = None) -> Iterator[Stage]:
    """As `stage.staged`, with a copy that has no widgets and no bendy segments. It must be possible."""
    with ExitStack() as cleanup:
        copy = stage.stand_in(rig, track, cleanup, has_own_data=True)
        _straighten(copy)
        yield cleanup.enter_context(stage.staged_alone(scene, copy))


def _is_followed(rig: bpy.types.Object) -> bool:
    """Whether anything that the rig follows depends on it, or a script drives it."""
    itself = {rig, rig.data}
    return any(
        any(map(sources.runs_python, sources.drivers(owner)))
        or (owner not in itself and not itself.isdisjoint(sources.read_by(owner)))
        for owner in sources.upstream(rig)
    )


def _straighten(rig: Any) -> None:
    """Takes off the widgets, and the bendy segments unless a constraint follows those of some bone."""
    constraints = [constraint for holder in sources.constraint_holders(rig) for constraint in holder.constraints]
    followed = {constraint.subtarget for constraint in constraints if getattr(constraint, "use_bbone_shape", False)}
    followed |= {target.subtarget for constraint in constraints for target in getattr(constraint, "targets", ())}
    bendy = set(_with_neighbors(bone for bone in rig.data.bones if bone.bbone_segments > 1 and bone.name in followed))
    for bone in rig.pose.bones:
        if bone.custom_shape:
            bone.custom_shape = None
    for bone in rig.data.bones:
        if bone.bbone_segments > 1 and bone.name not in bendy:
            bone.bbone_segments = 1
    read = [
        target.data_path for owner in (rig, rig.data) for curve in drivers_of(owner) for target in targets_of(curve)
    ]
    if any(map(_ONLY_SHOWN.search, read)):
        return
    kept = tuple(f'["{bpy.utils.escape_identifier(name)}"]' for name in bendy)
    for owner in (rig, rig.data):
        for curve in drivers_of(owner):
            if _ONLY_SHOWN.search(curve.data_path) and not any(name in curve.data_path for name in kept):
                owner.animation_data.drivers.remove(curve)


def _with_neighbors(bones: Iterable[Any]) -> Iterator[str]:
    """The names of these bendy bones, and of those that shape their bend."""
    for bone in bones:
        near = bone, bone.parent, bone.bbone_custom_handle_start, bone.bbone_custom_handle_end, *bone.children
        yield from (neighbor.name for neighbor in near if neighbor)


def hold_drivers(trimmed: Stage, tracks: list[Track], frame: float) -> None:
    """Replaces each driver of a trimmed rig whose inputs nothing animates by its value."""
    rig: Any = trimmed.rig
    keyed = {curve.data_path for track in tracks for curve in track.curves}
    moving = keyed | {curve.data_path for curve in drivers_of(rig)}
    played, values = trimmed.evaluated(frame), {}
    for curve in (
        driver for driver in drivers_of(rig) if driver.data_path not in keyed and _holds(rig, driver, moving)
    ):
        with suppress(ValueError):  # a driver of something that is gone
            value = played.path_resolve(curve.data_path)
            values[curve] = value if isinstance(value, int | float | str) else value[curve.array_index]
    for curve, value in values.items():
        actions.set_value(rig, curve.data_path, value, curve.array_index)
        rig.animation_data.drivers.remove(curve)


def _holds(rig: bpy.types.Object, curve: Any, moving: set[str]) -> bool:
    if not _PROPERTY.fullmatch(curve.data_path) or "frame" in curve.driver.expression:
        return False
    if any(variable.type != "SINGLE_PROP" for variable in curve.driver.variables):
        return False
    read = (target.id == rig and _SETTING.fullmatch(target.data_path) for target in targets_of(curve))
    return all(match and "".join(filter(None, match.groups())) not in moving for match in read)
