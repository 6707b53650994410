"""One channel's keys from any source, and what can be wrong with them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...math import euler, quaternion
from ...math.arrays import TINY, Floats, Mask, length, unit

Kind = (
    Literal["not_finite", "zero_scale", "zero_quaternion", "orphan", "sign_flip", "wrap", "gimbal", "other_mode"]
    | Literal["rescaled", "straight", "far_turn", "bow", "switch", "handover"]  # these may be harmless
    | Literal["phase", "unkeyed"]  # these only name a mend, and no clip lists them
)
INVALID: tuple[Kind, ...] = ("not_finite", "zero_scale", "zero_quaternion")
FLIPS: tuple[Kind, ...] = ("sign_flip", "wrap", "gimbal")
SUSPECTS: tuple[Kind, ...] = ("far_turn", "bow", "switch", "handover")  # a sound clip has them too


@dataclass(frozen=True, eq=False)
class Curves:
    channel: str  # Blender's name of the property, such as "rotation_euler"
    frames: Floats  # (K,)
    values: Floats  # (K, width) wxyz, radians about X, Y and Z, or an angle and its axis
    fps: float
    order: tuple[int, ...] = ()  # of an Euler rotation's axes
    is_held: Mask | None = None  # (K,) keys from which the curve jumps to the next

    def rotations(self, values: Floats) -> Floats:
        return rotations_of(self.channel, self.order, values)

    def fault(self, kind: Kind, bone: str | None, keys: slice, size: float) -> Fault:
        return Fault(kind, bone, self.channel, float(self.frames[keys][0]), float(self.frames[keys][-1]), float(size))


def rotations_of(channel: str, order: tuple[int, ...], values: Floats) -> Floats:
    if order:
        return euler.to_quaternion(values, order)
    if channel == "rotation_axis_angle":
        return quaternion.from_rotation_vector(unit(values[:, 1:]) * values[:, :1])
    return np.where(length(values)[:, None] > TINY, unit(values), quaternion.IDENTITY)


@dataclass(frozen=True)
class Fault:
    """Something found in a stored curve. Where it may be harmless, a check decides that."""

    kind: Kind
    bone: str | None  # None for the object itself, or for all bones
    channel: str
    frame_start: float
    frame_end: float
    size: float  # keys that are invalid, curves that are orphaned, or degrees of a twitch
    is_customary: bool = False  # the format's own way of writing it, which its readers undo
    other: str | None = None  # the object that is handed over, or the words for a switch
    moves: frozenset[str] = frozenset()  # the bones that a switch or an unplayed key may move

    def goes_with(self, mended: Fault) -> bool:
        """Whether repairing the given fault also repairs this one."""
        family = next((each for each in (INVALID, FLIPS) if self.kind in each), ())
        return self == mended or ((self.bone, self.channel) == (mended.bone, mended.channel) and mended.kind in family)
