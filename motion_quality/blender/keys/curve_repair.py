"""Rewrites the keys behind a fault of the stored curves."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.data.curves import flips, invalid, rescaling
from ...core.data.curves.model import FLIPS, INVALID, Fault
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats
from ..animation.layers import Layer
from ..sampling import curve_reading
from ..sampling.curve_reading import Channel
from . import keys as key_arrays
from .curves import Address, Edit
from .keys import AUTOMATIC, BEZIER, LINEAR, POINTS
from .stack_writer import insist_on_editable


def mend(edit: Edit, rig: bpy.types.Object, stack: list[Layer], frames: Floats, fps: float, fault: Fault) -> None:
    """`frames` are those of the stack's samples."""
    rows = (frames > fault.frame_start - SAME_KEY_FRAMES) & (frames < fault.frame_end + SAME_KEY_FRAMES)
    for layer in (layer for layer in stack if layer.plays_keys[rows].any()):
        for channel in list(curve_reading.channels(rig, layer.track, fps)):
            if fault.kind == "straight":
                _round_off(edit, layer, channel)
            elif (channel.bone, channel.curves.channel) == (fault.bone, fault.channel):
                _rewrite(edit, layer, channel, *_mended(channel, fault, layer.times[rows]))


def _mended(channel: Channel, fault: Fault, times: Floats) -> tuple[Floats, Floats]:
    """The new values, and the sign that each key's slope takes."""
    curves = channel.curves
    if fault.kind in FLIPS:
        signs, offsets = flips.unrolled(curves)
        return signs * curves.values + offsets, signs
    if fault.kind in INVALID:
        values = invalid.bridged(curves, channel.resting)
    else:
        values = rescaling.restored(curves, (times.min(), times.max()))
    return values, (values == curves.values).astype(float)


def _rewrite(edit: Edit, layer: Layer, channel: Channel, values: Floats, signs: Floats) -> None:
    for index, curve in channel.parts.items():
        address = Address(layer.track, curve.data_path, index)
        old = address.read()
        at = key_arrays.places(key_arrays.frames(old), channel.curves.frames)
        new, wanted, sign = old.copy(), values[at, index].astype(np.float32), signs[at, index]
        is_moved = ((wanted != old["co"][:, 1]) | (sign != 1)) & (at >= 0)
        is_moved |= ~np.isfinite([old[name] for name in POINTS]).all(axis=(0, 2))
        if not is_moved.any():
            continue
        insist_on_editable(address, curve, _label(channel))
        for name in POINTS:
            with np.errstate(invalid="ignore", over="ignore"):
                offsets = np.nan_to_num(old[name] - old["co"], posinf=0, neginf=0)
            new[name][is_moved, 0] = (old["co"][:, 0] + offsets[:, 0])[is_moved]
            new[name][is_moved, 1] = (wanted + sign * offsets[:, 1])[is_moved]
        # The automatic handles beside a flip were aimed across it.
        edit.put(address, new, is_moved | np.roll(is_moved, 1) | np.roll(is_moved, -1), float(channel.resting[index]))


def _round_off(edit: Edit, layer: Layer, channel: Channel) -> None:
    for index, curve in channel.parts.items():
        address = Address(layer.track, curve.data_path, index)
        keys = address.read()
        if (is_straight := keys["interpolation"] == LINEAR).sum() > 2 and np.ptp(keys["co"][:, 1]):
            insist_on_editable(address, curve, _label(channel))
            keys["interpolation"][is_straight] = BEZIER
            keys["handle_left_type"][is_straight] = keys["handle_right_type"][is_straight] = AUTOMATIC[0]
            edit.put(address, keys, is_straight, float(channel.resting[index]))


def _label(channel: Channel) -> str:
    return f"{channel.curves.channel.partition('_')[0]} of " + (f"'{channel.bone}'" if channel.bone else "the object")
