"""A bone's location and rotation in the terms that its curves use."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.data.curves.model import rotations_of
from ...core.math import euler, quaternion
from ...core.math.arrays import TINY, Floats, dot, length, unit

WIDTHS = {"location": 3, "rotation_quaternion": 4, "rotation_euler": 3, "rotation_axis_angle": 4, "scale": 3}
RESTING = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


@dataclass(frozen=True)
class Channel:
    bone: int  # in the clip's skeleton
    name: str  # of the bone
    property: str
    order: tuple[int, ...] = ()  # of an Euler rotation's axes
    locks: tuple[bool, ...] = (False, False, False)  # of X, Y and Z

    def path(self) -> str:
        return f'pose.bones["{bpy.utils.escape_identifier(self.name)}"].{self.property}'

    def label(self) -> str:
        return f"{self.property.partition('_')[0]} of '{self.name}'"

    def rotations(self, values: Floats) -> Floats:
        return rotations_of(self.property, self.order, values)

    def turned(self, values: Floats, turns: Floats) -> Floats:
        """The values after these (n, 4) turns in the parent's frame, without a flip."""
        if self.property == "rotation_quaternion":
            return quaternion.multiply(turns, values)
        rotations = quaternion.multiply(turns, self.rotations(values))
        result = euler.following(rotations, self.order, values) if self.order else _axis_angles(rotations, values)
        return np.where(length(turns[:, 1:])[:, None] > TINY, result, values)

    def nudged(self, values: Floats, amounts: Floats) -> Floats:
        """The values moved by (n, 3) lengths or radians along the channel's own, lockable axes."""
        if self.property == "location" or (self.order and any(self.locks)):
            return values + amounts
        return self.turned(values, quaternion.from_rotation_vector(amounts))


def location_of(index: int, bone: bpy.types.PoseBone) -> Channel:
    locks = tuple(bool(lock or bone.bone.use_connect) for lock in bone.lock_location)
    return Channel(index, bone.name, "location", locks=locks)


def rotation_of(index: int, bone: bpy.types.PoseBone) -> Channel:
    mode = bone.rotation_mode
    order = () if mode in _ROTATIONS else tuple(map("XYZ".index, mode))
    return Channel(index, bone.name, _ROTATIONS.get(mode, "rotation_euler"), order, tuple(bone.lock_rotation))


def _axis_angles(rotations: Floats, old: Floats) -> Floats:
    vectors, result = quaternion.to_rotation_vector(rotations), old.copy()
    previous = unit(old[0, 1:])
    for row, vector in enumerate(vectors):
        angle, old_axis = float(length(vector)), old[row, 1:]
        axis = vector / angle if angle > TINY else unit(old_axis)
        # The old axis may stand square to the new one; the previous sample then settles the sign.
        sign = -1 if dot(axis, unit(old_axis) + previous / 2) < 0 else 1
        previous = sign * axis
        result[row, 0] = old[row, 0] + (sign * angle - old[row, 0] + np.pi) % (2 * np.pi) - np.pi
        result[row, 1:] = previous * (length(old_axis) or 1)
    return result
