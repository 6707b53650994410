"""What FBX and glTF have in common: nodes with curves, which Blender imports and a fix edits in place."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..core.data.errors import InputError
from ..core.math import quaternion, signals
from ..core.math.arrays import Floats, Mask, unit
from .companions import Destination
from .playing import Reading

SAME_KEY_STEPS = 0.1  # of a sample's interval; float32 times stray by less
SAME_TIME_S = 1e-5  # a tenth of a sample at 10 kHz; frame rates are rounded, which shifts a time by less
SLOPE_S = 1e-4  # the step over which a slope is measured
WIDE_STEPS = 1.5  # keys further apart than this many samples have a sample between them


class CurveName(NamedTuple):
    animation: int
    node: int  # -1 for a curve of something else, such as a material
    label: str

    def __str__(self) -> str:
        return self.label


@dataclass(frozen=True, eq=False)
class Move:
    """The correction of one node, in its parent's frame, at the clip's samples."""

    times: Floats  # (N,) seconds
    shifts: Floats | None  # (N, 3) of its origin
    turns: Floats | None  # (N, 4)
    is_moved: Mask
    leg_length: float  # in the unit of the shifts

    def _lacking(self, keys: Floats, chosen: Mask) -> Mask:
        """Returns an (N,) mask of the chosen samples on which none of the `keys` lies."""
        if not len(keys) or len(self.times) < 2:
            return chosen & (len(keys) == 0)
        nearest = np.interp(self.times, keys, np.arange(len(keys))).round().astype(int)
        return chosen & (np.abs(keys[nearest] - self.times) > SAME_KEY_STEPS * (self.times[1] - self.times[0]))

    @property
    def is_near(self) -> Mask:
        """The samples that move, and one on each side of them."""
        return signals.moving_max(self.is_moved.astype(float), 1) > 0

    def key_times(self, keys: Floats, chosen: Mask | None = None) -> Floats:
        """Returns the `keys` plus the chosen samples; by default those that move and their neighbors."""
        return np.union1d(keys, self.times[self._lacking(keys, self.is_near if chosen is None else chosen)])

    def few_key_times(self, keys: Floats, needed: Mask, misfit: Callable[[Floats], Floats]) -> Floats:
        """Returns the `keys` plus the needed samples, and as few others as a spline needs to follow the move.

        `misfit` takes key times, and gives each sample's error as a share of the tolerance.
        """
        chosen = needed | (self.is_near & ~self.is_moved)
        while True:
            times = self.key_times(keys, chosen)
            errors = np.where(self._lacking(times, ~chosen), np.nan_to_num(misfit(times)), 0)
            if errors.max() <= 1:
                return times
            segments = np.searchsorted(times, self.times)
            for segment in np.unique(segments[errors > 1]):
                chosen[np.argmax(np.where(segments == segment, errors, 0))] = True

    def read(self, values: Floats, times: Floats) -> Floats:
        """Interpolates (N, K) values of the samples at any times. A time that is nearly a sample's is that sample's."""
        places = np.interp(times, self.times, np.arange(len(self.times)))
        places = np.where(np.abs(places - places.round()) < SAME_KEY_STEPS, places.round(), places)
        return signals.interpolated(places, np.arange(len(values)), values)

    def covers(self, times: Floats) -> Mask:
        """Which times the move changes. Keys further than a sample outside the clip do not play, and so stay."""
        step = np.ptp(self.times[:2]) * (1 - SAME_KEY_STEPS) if len(self.times) > 1 else np.inf
        is_played = (times > self.times[0] - step) & (times < self.times[-1] + step)
        return is_played & (self.read(self.is_moved[:, None].astype(float), times)[:, 0] > 0)

    def at(self, times: Floats) -> tuple[Floats, Floats, Mask]:
        """Returns the shifts and turns at any times, and a mask of the times that move."""
        shifts = np.zeros((len(times), 3)) if self.shifts is None else self.read(self.shifts, times)
        turns = np.tile(quaternion.IDENTITY, (len(times), 1)) if self.turns is None else self.read(self.turns, times)
        return shifts, unit(turns), self.covers(times)

    def slopes(self, change: Floats, times: Floats) -> Floats:
        """The rate of an (N, K) change of the samples at any times; zero where nothing moves."""
        if len(self.times) < 2:
            return np.zeros((len(times), change.shape[1]))
        return self.read(np.where(self.is_moved[:, None], np.gradient(change, self.times, axis=0), 0), times)


class Animation(Protocol):
    """One of a file's clips."""

    def transforms(self, nodes: Sequence[int], times: Floats) -> Floats:
        """(nodes, N, 4, 4) each node's transform in the frame of its parent."""

    def move(self, node: int, move: Move) -> None: ...

    def bridge_invalid(self, node: int) -> None:
        """Interpolates across the node's keys that give no pose."""

    def round_off(self, node: int, step: float, fps: float) -> None:
        """Turns the straight lines between the node's keys into a spline, where they lie `step` seconds apart."""


class File(Protocol):
    parents: list[int]  # of each node; -1 for none

    def animations(self) -> Sequence[Animation]: ...

    def cut(self, animation: int, old: Floats, new: Floats) -> None:
        """Replaces an animation's keys with linear ones at the `new` times, holding its values at the `old` times."""

    def names(self) -> list[str]:
        """The name of each node."""

    def add_root(self, nodes: Sequence[int], name: str) -> None:
        """Puts a new joint between these siblings and their parent, at its origin. Other nodes keep their index."""

    def digests(self) -> dict[CurveName, bytes]:
        """A digest of every curve in the file."""

    def companions(self) -> list[Path]:
        """The other files that it names by a relative path."""

    def carry_companions(self, destination: Destination) -> bool:
        """Copies them to where the file is written. Returns whether that changed a name within the file."""

    def write(self, path: Path) -> None: ...

    def write_for_import(self, path: Path, only: Collection[int] | None = None) -> list[Reading]:
        """Writes the copy that `playing` describes. This spoils the object.

        Each animation is named by its `playing.tag`, and each node has its `playing.NODE_PROPERTY`.
        The copy holds `only` these animations, if any are given, but all have their reading.
        """


def rounded_slopes(times: Floats, leaving: Floats, arriving: Floats, step: float) -> tuple[Floats, Floats, Mask]:
    """Rounds the corners of a curve whose straight segments have these (N - 1, K) slopes at their two ends.

    Returns the new slopes, and which segments bend. One that is longer than a step is meant to be straight, as a
    hold is. It stays so, and its neighbors join it smoothly.
    """
    is_short = np.diff(times) < WIDE_STEPS * step
    before, after = is_short[:-1, None], is_short[1:, None]
    joins = np.where(before & after, (arriving[:-1] + leaving[1:]) / 2, np.where(before, leaving[1:], arriving[:-1]))
    leaving, arriving = leaving.copy(), arriving.copy()
    leaving[1:], arriving[:-1] = np.where(after, joins, leaving[1:]), np.where(before, joins, arriving[:-1])
    return leaving, arriving, is_short


def require_tree(parents: Sequence[int]) -> None:
    """Raises InputError if a node is its own ancestor, since every walk up from it would go on for ever."""
    above = np.append(np.array(parents, int), -1)
    for _ in range(len(above).bit_length()):
        above = above[above]
    if (above >= 0).any():
        raise InputError("A node of the file is its own ancestor")
