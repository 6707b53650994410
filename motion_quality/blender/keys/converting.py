"""Keys a rotation again in the mode that its bone is in."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.data.curves.model import Fault, rotations_of
from ...core.math import euler, quaternion, signals
from ...core.math.arrays import Floats
from ..animation.actions import Track
from ..rig.channels import WIDTHS, Channel, rotation_of
from ..sampling.unplayed_keys import order_of
from . import keys as key_arrays
from .curves import Address, Edit
from .keys import POINTS, frames, places
from .stack_writer import insist_on_editable

SLOPE_FRAMES = 0.05  # the step of a measured slope
UNTURNED = 1e-4  # the sine of half an angle whose axis is rounding


def convert(edit: Edit, rig: Any, track: Track, fault: Fault) -> None:
    """Gives the bone's own mode a key on each frame on which the fault's channel has one."""
    owner = rig.pose.bones[fault.bone] if fault.bone else rig
    channel, source = rotation_of(0, owner), owner.path_from_id(fault.channel)
    curves = [Address(track, source, index).find() for index in range(WIDTHS[fault.channel])]
    addresses = [Address(track, owner.path_from_id(channel.property), at) for at in range(WIDTHS[channel.property])]
    if not any(curves) or any(len(address.read()) for address in addresses):
        return
    every = np.concatenate([key_arrays.read(curve) for curve in curves if curve])
    keys = every[np.unique(frames(every), return_index=True)[1]]
    at, held = frames(keys), np.array(getattr(owner, channel.property), float)

    def rotations(times: Floats) -> Floats:
        columns = zip(curves, getattr(owner, fault.channel), strict=True)
        values = np.array([[curve.evaluate(time) if curve else value for time in times] for curve, value in columns])
        return rotations_of(fault.channel, order_of(fault.channel), values.T)

    # The frames between the keys show which way each turn goes.
    grid = np.union1d(at, np.arange(np.ceil(at[0]), at[-1]))
    values = _followed(channel, quaternion.continuous(rotations(grid)))[places(at, grid)]
    slopes = {}
    for name, step in (("handle_left", -SLOPE_FRAMES), ("handle_right", SLOPE_FRAMES)):
        turns = quaternion.multiply(rotations(at + step), quaternion.inverse(rotations(at)))
        slopes[name] = (channel.turned(values, turns * np.where(turns[:, :1] < 0, -1, 1)) - values) / step
    for index, address in enumerate(addresses):
        insist_on_editable(address, address.find(), channel.label())
        new = keys.copy()
        new["co"][:, 1] = values[:, index]
        for name in POINTS[1:]:
            new[name][:, 1] = values[:, index] + slopes[name][:, index] * (keys[name][:, 0] - at)
        edit.put(address, new, np.ones(len(new), bool), float(held[index]))


def _followed(channel: Channel, rotations: Floats) -> Floats:
    """Returns the channel's values for (n, 4) rotations that follow each other, without a flip."""
    if channel.order:
        return euler.unrolled(
            euler.from_quaternion(rotations, channel.order, np.zeros((len(rotations), 3))), channel.order
        )
    if channel.property == "rotation_quaternion":
        return rotations * (-1 if rotations[0, 0] < 0 else 1)
    values = channel.turned(np.tile([0.0, 0.0, 1.0, 0.0], (len(rotations), 1)), rotations)
    values[:, 0] = np.unwrap(values[:, 0])
    # No turn has any axis, so it takes that of the turn beside it.
    if (is_turned := np.abs(np.sin(values[:, 0] / 2)) > UNTURNED).any():
        values[:, 1:] = signals.interpolated(np.arange(len(values)), np.flatnonzero(is_turned), values[is_turned, 1:])
    return values
