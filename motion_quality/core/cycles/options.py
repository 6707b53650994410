"""A call for Make Loop or for Root Motion. It crosses to another process as JSON."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..data.errors import InputError

SHORTEST_S = 0.25  # the stride of a cartoon's run
LONGEST_S = 4.0  # three strides of a walk, or a breath of an idle
MOST_S = 60.0  # the search takes time in proportion to the longest loop
DESTINATIONS = ("in_place", "root", "object")


@dataclass(frozen=True, kw_only=True)
class LoopOptions:
    rank: int = 1  # of the range to take, counted from the best
    frames: Sequence[float] | None = None  # a range to take instead; the last frame is the one that is like the first
    shortest: float = SHORTEST_S
    longest: float = LONGEST_S

    def __post_init__(self) -> None:
        if self.rank < 1:
            raise InputError(f"The rank is counted from 1, so it cannot be {self.rank}")
        if not 0 < self.shortest <= self.longest <= MOST_S:
            raise InputError(
                f"A loop's shortest and longest length must lie between 0 and {MOST_S:g} s, in that order, "
                f"not {self.shortest:g} and {self.longest:g}"
            )
        if self.frames is not None and not (len(self.frames) == 2 and -math.inf < self.frames[0] < self.frames[1]):
            raise InputError(f"The frames must be a first and a later one, not {tuple(self.frames)}")


@dataclass(frozen=True, kw_only=True)
class RootOptions:
    to: str  # one of DESTINATIONS
    bone: str | None = None  # the root bone; None finds it

    def __post_init__(self) -> None:
        if self.to not in DESTINATIONS:
            raise InputError(f"The travel can go to {', '.join(DESTINATIONS)}, not to '{self.to}'")
