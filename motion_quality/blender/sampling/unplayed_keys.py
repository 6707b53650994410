"""Finds rotation keys of a mode that their bone is not in."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from typing import Any

import bpy
import numpy as np

from ...core.data.curves.model import Fault, rotations_of
from ...core.math import quaternion
from ..animation import actions
from ..rig.channels import WIDTHS, rotation_of
from ..rig.dependencies import Dependencies

KEYS_READ = 24  # spread over a curve, to tell how far it turns its bone


def order_of(channel: str) -> tuple[int, ...]:
    """Returns the order in which unplayed keys are read. Blender saves none with them, so it is the default."""
    return (0, 1, 2) if channel == "rotation_euler" else ()


def faults(
    rig: Any, curves: list[bpy.types.FCurve], played: tuple[float, float], bones: Container[str | None] | None
) -> Iterator[Fault]:
    """Yields a fault over the `played` frames for each bone that these curves turn only in another mode."""
    keyed: dict[str | None, dict[str, list[bpy.types.FCurve]]] = {}
    for curve in curves:
        bone, name = actions.bone_of_path(path := curve.data_path) or (None, path)
        if name.startswith("rotation_"):
            keyed.setdefault(bone, {}).setdefault(name, []).append(curve)
    dependencies = None
    for bone, modes in keyed.items():
        owner = rig if bone is None else rig.pose.bones.get(bone)
        if not owner or "rotation_mode" in modes or (bones is not None and bone not in bones):
            continue
        if (used := rotation_of(0, owner)).property in modes:
            continue
        dependencies = dependencies or Dependencies(rig, ())
        if (bone, used.property) in dependencies.driven:
            continue
        shown = used.rotations(np.array([getattr(owner, used.property)], float))
        sizes = {name: _largest_turn(owner, name, parts, shown) for name, parts in modes.items() if name in WIDTHS}
        if sizes and sizes[name := max(sizes, key=sizes.__getitem__)] > 0:
            moves = frozenset(dependencies.downstream([bone] if bone else []))
            yield Fault("other_mode", bone, name, *played, sizes[name], moves=moves)


def _largest_turn(owner: Any, name: str, parts: list[bpy.types.FCurve], shown: np.ndarray) -> float:
    """Returns in degrees how far the keys would turn the bone from the (1, 4) rotation that it shows."""
    frames = np.unique(np.concatenate([actions.key_points(curve)[:, 0] for curve in parts]))
    frames = frames[:: len(frames) // KEYS_READ + 1].tolist()
    values = np.tile(np.array(getattr(owner, name), float), (len(frames), 1))
    for curve in (curve for curve in parts if curve.array_index < WIDTHS[name]):
        values[:, curve.array_index] = list(map(curve.evaluate, frames))
    if not np.isfinite(values).all() or not np.isfinite(shown).all():
        return 0.0
    return math.degrees(quaternion.angle_between(shown, rotations_of(name, order_of(name), values)).max())
