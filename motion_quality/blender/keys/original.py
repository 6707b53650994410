"""An action's keys from before its first fix, which can be had back whatever was edited since."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...core.data.errors import InputError
from ..animation.actions import Track
from ..storage import stored
from . import bone_names
from . import keys as key_arrays
from .curves import Address
from .keys import ALIGNED, BEZIER, FREE, KEY, Keys

FORMAT = 1
WHOLE_KEYS = 500  # a longer curve is baked, and its automatic handles would take most of the room
_BAKED_FIELDS = ("co", "interpolation", "handle_left_type", "handle_right_type")


def _load(action: bpy.types.Action) -> list[dict[str, Any]]:
    return list(stored.parsed(stored.of(action).original, FORMAT, f"original keys of '{action.name}'").get("slots", ()))


def _put(track: Track, *records: dict[str, Any]) -> None:
    slots = [record for record in _load(track.action) if not track.is_slot(record["slot"])] + list(records)
    stored.of(track.action).original = stored.serialized({"slots": slots}, FORMAT) if slots else b""


def is_kept(track: Track) -> bool:
    return any(track.is_slot(record["slot"]) for record in _load(track.action))


def forget(track: Track) -> None:
    _put(track)


def keep(track: Track, rig: bpy.types.Object, replaced: Mapping[Address, Keys]) -> None:
    """Saves the track's keys. The `replaced` ones stand for the curves that fixes have changed."""
    arrays: dict[bytes, int] = {}  # most curves have the same frames and options, which are saved once
    curves: list[dict[str, Any]] = []
    present = {Address(track, curve.data_path, curve.array_index): curve for curve in track.curves}
    for address in present | {other: None for other in replaced if other.track == track}:
        fields = _fields(replaced[address] if address in replaced else present[address])
        if len(fields["co"]):
            columns = {name: np.reshape(values, (len(values), -1)).T for name, values in fields.items()}
            places = {
                name: [arrays.setdefault(column.tobytes(), len(arrays)) for column in field_columns]
                for name, field_columns in columns.items()
            }
            curves.append({"path": address.path, "index": address.index, "count": len(fields["co"]), "fields": places})
    action = track.action
    record = {"slot": track.slot_handle, "bones": bone_names.rests(rig, (curve["path"] for curve in curves))}
    record |= {"range": [action.frame_start, action.frame_end] if action.use_frame_range else None}
    _put(track, record | {"curves": curves, "arrays": [stored.packed(array) for array in arrays]})


def _fields(source: Keys | bpy.types.FCurve) -> dict[str, Any]:
    def read(name: str) -> Any:
        return source[name] if isinstance(source, np.ndarray) else key_arrays.field(source, name)

    fields = {name: read(name) for name in _BAKED_FIELDS}
    has_own_handles = np.isin([fields["handle_left_type"], fields["handle_right_type"]], (FREE, ALIGNED)).any(axis=0)
    is_shaped = (fields["interpolation"] > BEZIER).any() or (
        has_own_handles.any() and (fields["interpolation"] == BEZIER).any()
    )
    if is_shaped or len(fields["co"]) <= WHOLE_KEYS:
        fields |= {name: read(name) for name in KEY.names or () if name not in fields}
    return fields


def restore(track: Track, rig: bpy.types.Object) -> bpy.types.Action:
    """A new action with the track's saved keys. The track itself stays as it is."""
    try:
        record = next(saved for saved in _load(track.action) if track.is_slot(saved["slot"]))
        arrays, names = list(map(stored.unpacked, record["arrays"])), bone_names.renamed(rig, record["bones"])
        curves = {
            (bone_names.path_with(curve["path"], names), curve["index"]): _keys(curve, arrays)
            for curve in record["curves"]
        }
    except (LookupError, ValueError, TypeError, zlib.error) as error:
        raise InputError(f"The saved original keys of '{track.action.name}' are damaged") from error
    action = track.action.copy()
    action.name, action.use_fake_user = f"{track.action.name} Original", True
    stored.of(action).journal = stored.of(action).original = b""
    action.use_frame_range = bool(record["range"])
    if record["range"]:
        action.frame_start, action.frame_end = record["range"]
    copy = track.in_copy(action)
    for path, index in {
        (curve.data_path, curve.array_index) for curve in copy.curves if len(curve.keyframe_points)
    } - set(curves):
        Address(copy, path, index).write(key_arrays.NO_KEYS)
    for (path, index), (keys, is_whole) in curves.items():
        (address := Address(copy, path, index)).write(keys)
        if not is_whole:
            address.make().update()
    return action


def _keys(curve: dict[str, Any], arrays: list[bytes]) -> tuple[Keys, bool]:
    """The keys, and whether their handles were saved."""
    keys = np.zeros(curve["count"], KEY)
    for name, places in curve["fields"].items():
        columns = [np.frombuffer(arrays[at], KEY[name].base) for at in places]
        keys[name] = np.stack(columns, axis=1).reshape(keys[name].shape)
    if not (is_whole := "handle_left" in curve["fields"]):
        keys["handle_left"] = keys["handle_right"] = keys["co"]
    return keys, is_whole
