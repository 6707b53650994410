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
KEYFRAME, BREAKDOWN, GENERATED = 0, 2, 5  # types of keys: a pose, one between two poses, and one that a tool set
SPLIT_STEPS = 2000  # along a segment, to find where it passes a frame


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
        if present is None or keys[name].tobytes() != present[name].tobytes():  # a zero has a sign
            points.foreach_set(name, np.ascontiguousarray(keys[name]).reshape(-1))


def settle(curve: bpy.types.FCurve, keys: Keys, is_loose: Mask, present: Keys | None = None) -> Keys:
    """Writes the keys, with Blender's own automatic handles for the loose ones. Returns what the curve holds."""
    write(curve, keys, present)
    curve.update()
    settled = keys.copy()
    for name in POINTS[1:]:
        is_automatic = is_loose & ~is_any(keys[f"{name}_type"], (FREE, ALIGNED))
        settled[name][is_automatic] = field(curve, name)[is_automatic]
        curve.keyframe_points.foreach_set(name, np.ascontiguousarray(settled[name]).reshape(-1))
    return settled


def is_any(options: Ints, wanted: tuple[int, int]) -> Mask:
    """`np.isin` for two values of an enum, many times as fast on the few keys of a hand-keyed curve."""
    return (options == wanted[0]) | (options == wanted[1])


def frames(keys: Keys) -> Floats:
    return keys["co"][:, 0].astype(float)


def mixed(start: Keys, end: Keys, share: float) -> Keys:
    """The keys at this share of the way between two versions of them."""
    keys = end.copy()
    for name in POINTS if share != 1 else ():
        keys[name] = start[name] + share * (end[name].astype(float) - start[name])
    return keys


def single(frame: float, value: float) -> Keys:
    """Returns one key, as Blender would insert it."""
    keys = np.zeros(1, KEY)
    for name, side in zip(POINTS, (0, -1, 1), strict=True):
        keys[name] = frame + side, value
    keys["interpolation"] = BEZIER
    keys["handle_left_type"] = keys["handle_right_type"] = AUTO_CLAMPED
    return keys


def with_key(curve: bpy.types.FCurve, keys: Keys, frame: float) -> Keys:
    """Returns the keys, which the curve holds now, with a breakdown on this frame that leaves its shape as it is."""
    if places(np.array([frame]), frames(keys))[0] >= 0:
        return keys
    keys, after = keys.copy(), int(np.searchsorted(frames(keys), frame))
    new, neighbor = single(frame, curve.evaluate(frame)), keys[max(after - 1, 0)]
    new["type"], new["interpolation"] = BREAKDOWN, neighbor["interpolation"]
    if not 0 < after < len(keys):
        if neighbor["handle_right" if after else "handle_left"][1] != neighbor["co"][1]:  # it would bulge the hold
            (neighbor if after else new)["interpolation"] = LINEAR
    elif neighbor["interpolation"] == BEZIER:
        points = np.array([neighbor["co"], neighbor["handle_right"], keys["handle_left"][after], keys["co"][after]])
        along = np.linspace(0, 1, SPLIT_STEPS)
        share = np.interp(frame, np.maximum.accumulate(_subdivided(points[:, :1], along)[-1][0]), along)
        outer, inner, _ = _subdivided(points.astype(float), share)
        keys["handle_right"][after - 1], keys["handle_left"][after] = outer[0], outer[-1]
        new["handle_left"], new["handle_right"] = inner
    return in_order(keys, new)


def _subdivided(points: Floats, share: Floats | float) -> list[Floats]:
    """Returns De Casteljau's three rows of points for a cubic; the last is the point at this share of it."""
    rows = [points]
    for _ in range(3):
        rows.append(rows[-1][:-1] + share * np.diff(rows[-1], axis=0))
    return rows[1:]


def take_over(keys: Keys, key: int) -> None:
    """Makes a key's automatic handles manual, so that they keep their slope."""
    for name in ("handle_left_type", "handle_right_type"):
        keys[name][key] = FREE if keys[name][key] in (FREE, VECTOR) else ALIGNED


def in_order(*parts: Keys) -> Keys:
    keys = np.concatenate(parts, dtype=KEY)
    return keys[np.argsort(frames(keys), kind="stable")]


def places(wanted: Floats, among: Floats) -> Ints:
    """For each wanted frame, its index among sorted frames; -1 if it is not there."""
    if not len(among):
        return np.full(len(wanted), -1)
    at = np.minimum(np.searchsorted(among, wanted - SAME_KEY_FRAMES), len(among) - 1)
    return np.where(np.abs(among[at] - wanted) <= SAME_KEY_FRAMES, at, -1)
