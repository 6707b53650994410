"""Follows a bone through a change of its name, by where it lies in the rest pose."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import bpy
import numpy as np

from ..animation import actions

Rests = Mapping[str, list[float]]  # by name, a bone's head and tail in the armature

SAME_PLACE = 1e-4  # of the bone's length; Edit Mode rounds places by less


def rests(rig: bpy.types.Object, paths: Iterable[str]) -> dict[str, list[float]]:
    """The rest of each bone that these data paths name."""
    named = {target[0] for path in paths if (target := actions.bone_of_path(path))}
    return {name: rest for name, rest in _every(rig).items() if name in named}


def renamed(rig: bpy.types.Object, known: Rests) -> dict[str, str]:
    """The present name of each known bone that has another, where just one bone can be it."""
    present, result = _every(rig), {}
    names, places = list(present), np.reshape(list(present.values()), (-1, 6))
    for name, rest in known.items():
        size = np.linalg.norm(np.subtract(rest[:3], rest[3:]))
        alike = [names[at] for at in np.flatnonzero(np.abs(places - rest).max(axis=1) <= SAME_PLACE * size)]
        if name not in alike and len(alike) == 1:
            result[name] = alike[0]
    return result


def path_with(path: str, names: Mapping[str, str]) -> str:
    """The data path with its bone under the new name, if it has one."""
    if not (target := actions.bone_of_path(path)) or target[0] not in names:
        return path
    old, new = (f'pose.bones["{bpy.utils.escape_identifier(name)}"]' for name in (target[0], names[target[0]]))
    return new + path.removeprefix(old)


def _every(rig: bpy.types.Object) -> dict[str, list[float]]:
    assert isinstance(rig.data, bpy.types.Armature)
    return {bone.name: [*bone.head_local[:], *bone.tail_local[:]] for bone in rig.data.bones}
