"""The contacts that a reference has, and that a clip which was made from it should have too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Kind = Literal["planted", "hand", "held", "body"]
Rows = tuple[tuple[float, ...], ...]  # plain numbers, since they cross to another process as JSON


@dataclass(frozen=True, kw_only=True)
class Expected:
    """One contact or touch, in the clip's frames and bone names, and in the space of its `Motion`.

    `places` has a row for each frame. For "planted" it is the joint's place in the world, and for "hand" the way from
    the other palm to this one. For "held" it is the palm in the frame of what it holds, and for "body" the one
    number that the palm is off the skin.
    """

    kind: Kind
    bone: str
    other: str | None = None
    other_bone: str | None = None
    frames: tuple[float, ...]
    places: Rows
    rotations: Rows = ()  # of a planted limb's foot or hand
    is_level: bool = False  # whether the ground is one plane, on which heights can be compared
