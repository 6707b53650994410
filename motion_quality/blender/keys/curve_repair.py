"""Rewrites the keys behind a fault of the stored curves."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.data.curves import flips, invalid, rescaling, turns
from ...core.data.curves.model import FLIPS, INVALID, SUSPECTS, Fault
from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats
from ...formats.animated import WIDE_STEPS
from ..animation import layers
from ..animation.layers import Layer
from ..sampling import curve_reading
from ..sampling.curve_reading import Channel
from . import converting
from . import keys as key_arrays
from .curves import Address, Edit
from .keys import ALIGNED, AUTOMATIC, BEZIER, LINEAR, POINTS
from .stack_writer import insist_on_editable


def mend(edit: Edit, rig: bpy.types.Object, stack: list[Layer], frames: Floats, fps: float, fault: Fault) -> None:
    """Rewrites the keys behind a fault in each layer that plays it. `frames` are the stack's samples."""
    rows = (frames > fault.frame_start - SAME_KEY_FRAMES) & (frames < fault.frame_end + SAME_KEY_FRAMES)
    for layer in (layer for layer in stack if layer.plays_keys[rows].any() and not layer.track.is_fix_layer):
        if fault.kind == "other_mode":
            converting.convert(edit, rig, layer.track, fault)
            continue
        for channel in list(
            curve_reading.channels(rig, layer.track, fps, None if fault.kind == "straight" else {fault.bone})
        ):
            if fault.kind == "straight":
                _round_off(edit, layer, channel)
            elif (channel.bone, channel.curves.channel) == (fault.bone, fault.channel):
                times = (
                    layers.own_times(next(iter(channel.parts.values())), layer)[0]
                    if fault.kind in SUSPECTS
                    else layer.times
                )
                _rewrite(edit, layer, channel, *_mended(channel, fault, times[rows]))


def _mended(channel: Channel, fault: Fault, times: Floats) -> tuple[Floats, Floats]:
    """The new values, and the sign that each key's slope takes."""
    curves = channel.curves
    if fault.kind in FLIPS:
        signs, offsets = flips.unrolled(curves)
        return signs * curves.values + offsets, signs
    if fault.kind in SUSPECTS:
        key = int(np.searchsorted(curves.frames, np.median(times))) - 1
        if not 0 <= key < len(curves.frames) - 1:
            return curves.values, np.ones(curves.values.shape)
        signs, offsets = turns.rerouted(curves, key, is_other_way=fault.kind == "far_turn")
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
    """Makes short linear segments Bezier. Long ones stay straight, and their neighbors join them smoothly."""
    step = float(np.median(np.abs(np.diff(layer.times[layer.plays_keys])))) if layer.plays_keys.sum() > 1 else 0.0
    for index, curve in channel.parts.items():
        address = Address(layer.track, curve.data_path, index)
        if len(keys := address.read()) < 3 or not np.ptp(keys["co"][:, 1]):
            continue
        gaps, rises = np.diff(keys["co"].astype(float), axis=0).T
        is_linear = keys["interpolation"][:-1] == LINEAR
        if not (bends := is_linear & (gaps < WIDE_STEPS * step)).any():
            continue
        insist_on_editable(address, curve, _label(channel))
        is_loose = np.append(bends, False) | np.append(False, bends)
        keys["interpolation"][:-1][bends] = BEZIER
        keys["handle_left_type"][is_loose] = keys["handle_right_type"][is_loose] = AUTOMATIC[0]
        for segment in np.flatnonzero(is_linear & ~bends):
            for key in (end for end in (segment, segment + 1) if is_loose[end]):
                reach = np.array([1, rises[segment] / gaps[segment]]) * step / 3
                keys["handle_left"][key], keys["handle_right"][key] = keys["co"][key] - reach, keys["co"][key] + reach
                keys["handle_left_type"][key] = keys["handle_right_type"][key] = ALIGNED
        edit.put(address, keys, is_loose, float(channel.resting[index]))


def _label(channel: Channel) -> str:
    return f"{channel.curves.channel.partition('_')[0]} of " + (f"'{channel.bone}'" if channel.bone else "the object")
