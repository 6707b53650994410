"""A call for Make Loop, Root Motion, Reduce Keys or Export Clips. It crosses to another process as JSON."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..data.errors import InputError

SHORTEST_S = 0.25  # the stride of a cartoon's run
LONGEST_S = 4.0  # three strides of a walk, or a breath of an idle
MOST_S = 60.0  # the search takes time in proportion to the longest loop
DESTINATIONS = ("in_place", "root", "object")
ERROR_CM = 0.5  # a pixel or two of a figure that fills the screen
LEAST_ERROR_CM = 0.01  # Blender's single precision is not much finer
MOST_ERROR_CM = 20.0  # beyond this, it is another pose
EXPORT_SUFFIXES = (".glb", ".fbx")


@dataclass(frozen=True, kw_only=True)
class LoopOptions:
    rank: int = 1  # of the range to take, counted from the best
    frames: Sequence[float] | None = None  # a range to take instead; the last frame is the one that is like the first
    shortest: float = SHORTEST_S
    longest: float = LONGEST_S
    keep_heading: bool = False  # the loop goes where its range does, and not along the character's forward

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
    bone: str | None = None  # the root bone; None finds it, or adds one
    turn: bool = False  # the body's turn goes with its travel

    def __post_init__(self) -> None:
        if self.to not in DESTINATIONS:
            raise InputError(f"The travel can go to {', '.join(DESTINATIONS)}, not to '{self.to}'")
        if self.turn and self.to == "object":
            raise InputError("The turn can go to the root bone or be taken out, but the object cannot take it")


@dataclass(frozen=True, kw_only=True)
class ReduceOptions:
    error: float = ERROR_CM  # body-scaled, by which any bone or its skin may move

    def __post_init__(self) -> None:
        if not LEAST_ERROR_CM <= self.error <= MOST_ERROR_CM:
            raise InputError(
                f"The error must lie between {LEAST_ERROR_CM} and {MOST_ERROR_CM:g} cm, not {self.error:g}"
            )


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    clips: Sequence[str] | None = None  # the names of actions; None takes all that fit
    options: dict[str, Any] | None = None  # arguments of Blender's exporter

    def __post_init__(self) -> None:
        if self.clips is not None and (isinstance(self.clips, str) or not self.clips):
            raise InputError("Choose the clips to export, as a list of names")


Converting = LoopOptions | RootOptions | ReduceOptions  # each makes a new action
