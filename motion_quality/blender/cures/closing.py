"""Closes a loop as its animator would: the last key of each channel takes the first value."""

from __future__ import annotations

import math
from collections.abc import Sequence

import bpy
import numpy as np

from ...core.math.arrays import Floats
from ..rig.channels import Channel, location_of, rotation_of
from ..rig.snapshot import Snapshot

TOLERANCE_CM = 0.001  # the two keys are meant to be equal, and not only near


def changes(rig: bpy.types.Object, names: Sequence[str], played: Snapshot, strength: float) -> dict[Channel, Floats]:
    """Returns (N, width) changes of the channels that end elsewhere than they start. Only the last row is set."""
    assert rig.pose
    found = {}
    for index, name in enumerate(names):
        for channel in (channel_of(index, rig.pose.bones[name]) for channel_of in (location_of, rotation_of)):
            first, last = (values := played.values(channel))[[0, -1]]
            if channel.order:  # a wheel keeps its whole turns
                first = first + math.tau * np.round((last - first) / math.tau)
            elif channel.property == "rotation_quaternion" and first @ last < 0:
                first = -first
            if (first != last).any():
                found[channel] = np.zeros(values.shape)
                found[channel][-1] = strength * (first - last)
    return found
