"""The contacts of a clip, which are all that checks and fixes know about what touches what."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np

from ..math.arrays import Floats, Ints, Mask

Part = Literal["foot", "hand", "knee", "seat", "back"]


class State(IntEnum):
    """What a part does at one sample. The decoder decides this once, and checks and fixes take its word."""

    SWING = 0  # in the air, or landing, lifting off or brushing the ground without weight
    SCOOT = 1  # shifted along the ground on purpose, between two plants
    PLANTED = 2  # bears weight, so all of it that touches has to hold still
    PIVOT = 3  # bears weight and turns, so one point has to hold still


@dataclass(frozen=True, eq=False)
class Contact:
    """One part's stay on the ground, or on something else that bears it."""

    part: Part
    limb: int  # index into the body's legs or arms; zero for the seat and the back
    bone: int
    span: slice  # from the first touch to the lift-off
    states: Ints  # the State of each sample of the span
    slip: Floats  # (samples, 3) its velocity along what it touches, in cm/s
    confidence: float  # from 0 to 1
    heel: tuple[slice, ...] = ()  # when a foot's heel is down
    toe: tuple[slice, ...] = ()  # and when its ball or toe is
    skids: tuple[slice, ...] = ()  # when a planted foot turns about no point of its sole
    is_on_ground: bool = True  # False for a bar, a ledge or a seat that is not in the file

    @cached_property
    def bearing(self) -> Mask:
        """For each sample of the span, whether the part bears weight."""
        return self.states >= State.PLANTED

    @property
    def loaded_slip(self) -> Floats:
        """The slip, with zero where the part bears no weight."""
        return np.where(self.bearing[:, None], self.slip, 0)
