"""A long clip after some local edits, which shares all other poses with the clip from before them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints
from .clip import Clip


@dataclass(frozen=True, eq=False)
class Patch:
    rows: Ints  # (n,) samples
    bones: list[int]
    positions: Floats  # (n, bones, 3)
    rotations: Floats  # (n, bones, 4)


@dataclass(frozen=True, eq=False)
class PatchedClip:
    base: Clip  # all but its poses are as they are now
    patches: tuple[Patch, ...] = ()  # in the order in which they were made

    def part(self, rows: slice) -> Clip:
        return self._patched(self.base.part(rows), rows.start)

    def whole(self) -> Clip:
        return self._patched(self.base, 0)

    def _patched(self, old: Clip, start: int) -> Clip:
        clip = old.copy()
        for patch in self.patches:
            own = np.flatnonzero((patch.rows >= start) & (patch.rows < start + len(clip.frames)))
            cells = patch.rows[own, None] - start, patch.bones
            clip.positions[cells], clip.rotations[cells] = patch.positions[own], patch.rotations[own]
        return clip
