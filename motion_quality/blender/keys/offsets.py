"""Gives a rig whole channels through its fix layer."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.math.arrays import TINY, Floats, dot
from ..animation.layers import Layer
from ..rig.channels import WIDTHS
from . import baking, stack_writer
from .baking import Channels
from .curves import Edit

ROUNDING = 1e-5  # of a channel's value; the NLA normalizes the quaternions that it combines


def write(
    edit: Edit,
    scene: bpy.types.Scene,
    rig: bpy.types.Object,
    layer: Layer,
    ends: Floats,
    frames: Floats,
    wanted: Channels,
    strength: float,
) -> None:
    """Keys the layer on every frame, so that the transforms play these values. `ends` are as in `write_offsets`."""
    for path, values in baking.played(scene, rig, wanted, frames).items():
        name, goal = path.rpartition(".")[2], wanted[path]
        if name not in WIDTHS:
            continue
        if name == "rotation_quaternion":  # only its direction counts
            sizes = np.sqrt(dot(values, values) / np.maximum(dot(goal, goal), TINY))
            goal = goal * np.copysign(sizes, dot(goal, values))[:, None]
        change = (goal - values) * strength
        if name == "scale":  # a layer multiplies it
            change /= np.where(np.abs(values) > TINY, values, 1)
        if np.abs(change).max() > ROUNDING:
            correction = stack_writer.Correction(path, path, slice(0, len(frames)), values, change, ROUNDING)
            stack_writer.write_offsets(edit, rig, layer, correction, ends, "baked")
