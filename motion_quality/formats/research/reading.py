"""What the readers of all layouts share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.config import size_limits
from ...core.config.settings import RATES_HZ, Settings
from ...core.data.clip import Clip
from ...core.data.errors import InputError
from ...core.data.timing import replaced_rate
from ...core.math.arrays import Floats
from ..bvh.reader import LARGEST, whole_if_near
from .pickles import resolved
from .stored import Array

RATE_KEYS = ("mocap_framerate", "mocap_frame_rate", "frameRate", "fps", "frame_rate", "framerate", "rate")
VIDEO_HZ = 30.0  # the guess for a layout that has no rate of its own
MOST_CLIPS = 20_000  # in one file; all of AMASS has fewer
MOST_WORDS = 200  # characters of a file's own text in a note


@dataclass(frozen=True, eq=False)
class Take:
    clip: Clip
    store: Callable[[Clip], None]  # puts a fixed clip's poses into the file's arrays; raises LayoutError


@dataclass(eq=False)
class Reading:
    """The reading of one file."""

    path: Path
    settings: Settings
    # By a take's name, what was worked out from its motion. A fixed file is read back with the same.
    known: dict[str, Any] = field(default_factory=dict)
    needs: set[Path] = field(default_factory=set)  # the other files that were read
    has_single_pose: bool = False
    doubts: list[str] = field(default_factory=list)  # why what looked like motion could not be read
    is_network: bool = False  # whether it holds a network's weights, which can have the shape of a motion
    _poses: int = 0
    _clips: int = 0

    def reserve(self, parents: Sequence[int], samples: int) -> None:
        """Raises InputError before a clip is unpacked that is too large, alone or with the file's others."""
        size_limits.refuse_beyond(parents, samples)
        self._poses, self._clips = self._poses + len(parents) * samples, self._clips + 1
        if self._poses > size_limits.MOST_POSES or self._clips > MOST_CLIPS:
            raise InputError(
                f"The file holds more than {MOST_CLIPS:,} clips or {size_limits.MOST_POSES:,} poses of bones, "
                "the most that is analyzed; split it"
            )


@dataclass(frozen=True, eq=False)
class Entry:
    """A dictionary within a file."""

    name: str  # the keys that lead to it; "" for the file's own
    content: Mapping[Any, Any]
    above: Entry | None = None

    def key(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self.content), None)

    def get(self, *keys: str) -> Any:
        """The value of the first of these keys that it has."""
        return resolved(self.content[key]) if (key := self.key(*keys)) else None

    def inherited(self, *keys: str) -> Any:
        value = self.get(*keys)
        return self.above.inherited(*keys) if value is None and self.above else value

    def array(self, *keys: str) -> Array | None:
        return as_array(self.get(*keys))


def as_array(value: Any) -> Array | None:
    """The value if it is an array of numbers, or lists of them."""
    value = Array.of_lists(value) if isinstance(value, list) else value
    return value if isinstance(value, Array) and value.is_numeric else None


def single(value: Any) -> str | float | None:
    """A number or a text, however it was wrapped. None for anything else."""
    if isinstance(value, list) and len(value) == 1:
        value = resolved(value[0])
    if isinstance(value, Array) and value.size == 1:
        value = value.read().item()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str | int | float) else None


def numbers(array: Array) -> Floats:
    with np.errstate(invalid="ignore"):
        values = array.read()
    values[np.isinf(values)] = np.nan
    if (np.abs(values) > LARGEST).any():
        raise InputError(f"The motion holds {np.nanmax(np.abs(values)):g}, which is no place or angle")
    return values


def rate_of(reading: Reading, entry: Entry, usual: float, whose: str) -> tuple[float, tuple[str, ...]]:
    """The rate, and a note if it is a guess or not the file's own. `whose` ends the phrase "as is usual for"."""
    stated, given = single(entry.inherited(*RATE_KEYS)), reading.settings.rate
    try:
        rate = None if stated is None else float(stated)
    except (ValueError, OverflowError):
        rate = math.nan
    if rate is not None and RATES_HZ[0] <= rate <= RATES_HZ[1]:
        rate = whole_if_near(rate)
        return given or rate, replaced_rate(rate, given)
    if given:
        return given, ()
    if rate is not None:
        raise InputError(f"The file gives its rate as '{str(stated)[:30]}'; --rate gives the true one")
    return usual, (f"The file states no rate, so {usual:g} Hz is guessed, as is usual for {whose}; --rate sets it",)


def named(clip: Clip, name: str, notes: Sequence[str]) -> Clip:
    return replace(clip, action=name, notes=(*notes, *clip.notes))
