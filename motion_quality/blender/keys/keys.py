"""A curve's keys as one array, which can be put back bit for bit."""

from __future__ import annotations

from typing import Any, TypeAlias

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats, Ints, Mask
from ..sampling import key_memory

Keys: TypeAlias = NDArray[Any]  # of KEY

POINTS = ("co", "handle_left", "handle_right")
OPTIONS = ("interpolation", "easing", "handle_left_type", "handle_right_type", "type")
SHAPES = ("back", "amplitude", "period")
SELECTIONS = ("select_control_point", "select_left_handle", "select_right_handle")
# This layout is stored in the journal of fixes.
KEY = np.dtype(
    [(name, "<f4", 2) for name in POINTS]
    + [(name, "<i4") for name in OPTIONS]
    + [(name, "<f4") for name in SHAPES]
    + [(name, "?") for name in SELECTIONS]
)
NO_KEYS: Keys = np.zeros(0, KEY)

# Blender's numbers, which its files store too.
CONSTANT, LINEAR, BEZIER = 0, 1, 2
FREE, AUTO, VECTOR, ALIGNED, AUTO_CLAMPED = range(5)
AUTOMATIC = (AUTO, AUTO_CLAMPED)
GENERATED = 5  # the type of a key that a tool set


def read(curve: bpy.types.FCurve) -> Keys:
    keys = np.zeros(len(curve.keyframe_points), KEY)
    for name in KEY.names or ():
        keys[name] = field(curve, name)
    return keys


def field(curve: bpy.types.FCurve, name: str) -> Any:
    if name in key_memory.ATTRIBUTES and (keys := key_memory.view(curve)) is not None:
        return keys[name].astype(KEY[name].base)
    values = np.empty((len(curve.keyframe_points), *KEY[name].shape), KEY[name].base)
    curve.keyframe_points.foreach_get(name, values.reshape(-1))
    return values


def write(curve: bpy.types.FCurve, keys: Keys, present: Keys | None = None) -> None:
    """Gives the curve exactly these keys and handles. With the `present` keys, only what differs is written."""
    points = curve.keyframe_points
    if len(keys) != len(points):
        present = None
        if len(keys) < len(points):
            points.clear()
        points.add(len(keys) - len(points))
    for name in KEY.names or ():
        if present is None or not np.array_equal(keys[name], present[name]):
            points.foreach_set(name, np.ascontiguousarray(keys[name]).reshape(-1))


def settle(curve: bpy.types.FCurve, keys: Keys, is_loose: Mask, present: Keys | None = None) -> Keys:
    """Writes the keys, with Blender's own automatic handles for the loose ones. Returns what the curve holds."""
    write(curve, keys, present)
    curve.update()
    settled = keys.copy()
    for name in POINTS[1:]:
        is_automatic = is_loose & ~np.isin(keys[f"{name}_type"], (FREE, ALIGNED))
        settled[name][is_automatic] = field(curve, name)[is_automatic]
        curve.keyframe_points.foreach_set(name, np.ascontiguousarray(settled[name]).reshape(-1))
    return settled


def frames(keys: Keys) -> Floats:
    return keys["co"][:, 0].astype(float)


def mixed(start: Keys, end: Keys, share: float) -> Keys:
    """The keys at this share of the way between two versions of them."""
    keys = end.copy()
    for name in POINTS if share != 1 else ():
        keys[name] = start[name] + share * (end[name].astype(float) - start[name])
    return keys


def in_order(*parts: Keys) -> Keys:
    keys = np.concatenate(parts)
    return keys[np.argsort(frames(keys), kind="stable")]


def places(wanted: Floats, among: Floats) -> Ints:
    """For each wanted frame, its index among sorted frames; -1 if it is not there."""
    if not len(among):
        return np.full(len(wanted), -1)
    at = np.minimum(np.searchsorted(among, wanted - SAME_KEY_FRAMES), len(among) - 1)
    return np.where(np.abs(among[at] - wanted) <= SAME_KEY_FRAMES, at, -1)
