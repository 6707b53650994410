"""The contacts of a clip, which are all that checks and fixes know about what touches what."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..math.arrays import Floats, Mask

Part = Literal["foot", "hand", "knee", "seat", "back"]


@dataclass(frozen=True, eq=False)
class Contact:
    """One part's stay on the ground, or on something else that bears it."""

    part: Part
    limb: int  # index into the body's legs or arms; zero for the seat and the back
    bone: int
    span: slice  # from the first touch to the lift-off
    bearing: Mask  # for each sample of the span: whether the part bears weight, and so has to hold still
    slip: Floats  # (samples, 3) its velocity along what it touches, in cm/s
    confidence: float  # from 0 to 1
    heel: tuple[slice, ...] = ()  # when a foot's heel is down
    toe: tuple[slice, ...] = ()  # and when its ball or toe is
    is_on_ground: bool = True  # False for a bar, a ledge or a seat that is not in the file

    @property
    def loaded_slip(self) -> Floats:
        """The slip, with zero where the part bears no weight."""
        return np.where(self.bearing[:, None], self.slip, 0)
