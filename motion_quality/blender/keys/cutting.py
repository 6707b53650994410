"""Cuts a curve's keys at any frame and moves them, and keeps the shape of what is left."""

from __future__ import annotations

import math

import bpy
import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats
from . import keys as key_arrays
from .keys import ALIGNED, AUTOMATIC, BEZIER, FREE, LINEAR, POINTS, VECTOR, Keys, frames

HANDLE_TYPES = ("handle_left_type", "handle_right_type")


def part(curve: bpy.types.FCurve, start: float, end: float) -> Keys:
    """Returns the keys from one frame to another, with a key on both. Modifiers must be muted or absent."""
    keys = _split(curve, _split(curve, key_arrays.read(curve), start), end)
    keys = keys[(frames(keys) > start - SAME_KEY_FRAMES) & (frames(keys) < end + SAME_KEY_FRAMES)]
    _freeze(keys, [0, -1])
    return keys


def moved(keys: Keys, later: float, higher: float = 0.0, sign: float = 1.0) -> Keys:
    keys = keys.copy()
    for name in POINTS:
        keys[name] = keys[name].astype(float) * [1, sign] + [later, higher]
    return keys


def joined(first: Keys, second: Keys) -> Keys:
    """Joins two parts, of which the second starts on the last key of the first."""
    second = second.copy()
    second["handle_left"][0] = second["co"][0] + first["handle_left"][-1] - first["co"][-1]
    (run, rise), (next_run, next_rise) = np.diff([second[name][0] for name in ("handle_left", *POINTS[::2])], axis=0)
    if not math.isclose(rise * next_run, next_rise * run, rel_tol=1e-3, abs_tol=1e-6):
        second["handle_left_type"][0] = second["handle_right_type"][0] = FREE
    return np.concatenate([first[:-1], second])


def _freeze(keys: Keys, rows: list[int]) -> None:
    """Keeps Blender from aiming these keys' handles at their new neighbors."""
    for name in HANDLE_TYPES:
        kinds = keys[name][rows]
        keys[name][rows] = np.where(np.isin(kinds, AUTOMATIC), ALIGNED, np.where(kinds == VECTOR, FREE, kinds))


def _split(curve: bpy.types.FCurve, keys: Keys, frame: float) -> Keys:
    """Returns the keys with one on this frame."""
    if key_arrays.places(np.array([frame]), frames(keys))[0] >= 0:
        return keys
    keys, after = keys.copy(), int(np.searchsorted(frames(keys), frame))
    if 0 < after < len(keys) and keys["interpolation"][after - 1] > BEZIER:  # a bounce or an ease has no halves
        between = np.union1d([frame], np.arange(math.floor(frames(keys)[after - 1]) + 1, frames(keys)[after]))
        keys["interpolation"][after - 1] = LINEAR
        return key_arrays.in_order(keys, baked(curve, between))
    keys = key_arrays.with_key(curve, keys, frame)
    _freeze(keys, np.clip([after - 1, after, after + 1], 0, len(keys) - 1).tolist())
    return keys


def baked(curve: bpy.types.FCurve, times: Floats) -> Keys:
    """Returns linear keys with the values that the curve plays on these frames."""
    keys = np.concatenate([key_arrays.single(time, curve.evaluate(time)) for time in times])
    keys["interpolation"] = LINEAR
    return keys
