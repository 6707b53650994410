"""Adds a correction to one F-Curve. Existing keys keep their frames; new ones come only where they are needed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats, Mask
from . import keys as key_arrays
from .keys import ALIGNED, AUTO_CLAMPED, AUTOMATIC, BEZIER, CONSTANT, FREE, GENERATED, KEY, LINEAR, Keys, frames, places

DENSE_STEPS = 1.5  # a curve with no wider gap than this, in samples, is baked and gets no new key
HANDLE_SHARE = 1 / 3  # of the gap to the next key; this makes a segment a plain cubic
SHORTEST_HANDLE_SHARE = 0.05  # a shorter one cannot be picked
MOST_SPARED = 24  # new keys that are each tried for whether the curve can do without; more would take long
SLOPE_FRAMES = 0.02  # the step of a measured slope; Blender snaps to a key within half of this


def corrected(
    curve: bpy.types.FCurve, keys: Keys, times: Floats, change: Floats, tolerance: float, held: float
) -> Keys:
    """Adds the change at these rising frames, and returns the keys that the curve then holds.

    The curve holds `keys` now; if there are none, its value is `held`. Keys beyond the change stay bit for bit.
    With no tolerance, each frame gets a key.
    """
    step, moves = step_of(times), change_at(frames(keys), times, change)
    moved, is_moved = keys.copy(), moves != 0
    for name in key_arrays.POINTS:
        # Beyond the clip's ends there is no slope to follow.
        at = np.clip(keys[name][is_moved, 0].astype(float), times[0], times[-1]) if name != "co" else None
        moved[name][is_moved, 1] += moves[is_moved] if at is None else change_at(at, times, change)
    _realign(moved, is_moved)
    if is_dense(frames(keys), times):
        return key_arrays.settle(curve, moved, is_moved, keys)
    with muted(curve.modifiers):
        if not tolerance and not _cuts_a_bend(keys, times):
            return _baked(curve, moved, is_moved, times, change)
        return _Fit(curve, keys, times, step, change, held).refined(moved, is_moved, tolerance)


def _cuts_a_bend(keys: Keys, times: Floats) -> bool:
    """Whether the times start or end within a long, curved segment, whose rest a new key would reshape."""
    at = frames(keys)
    for key in np.searchsorted(at, times[[0, -1]][places(times[[0, -1]], at) < 0]) - 1:
        if 0 <= key < len(keys) - 1 and at[key + 1] - at[key] > DENSE_STEPS * step_of(times):
            heights = [keys["co"][key], keys["handle_right"][key], keys["handle_left"][key + 1], keys["co"][key + 1]]
            if keys["interpolation"][key] >= BEZIER and np.ptp(heights, axis=0)[1] > 0:
                return True
    return False


def _baked(curve: bpy.types.FCurve, moved: Keys, is_moved: Mask, times: Floats, change: Floats) -> Keys:
    """Adds a key on each frame that has none. A stepped curve gets one only where its value changes."""
    is_free = places(times, frames(moved)) < 0
    new = np.zeros(np.count_nonzero(is_free), KEY)
    values = change[is_free] + list(map(curve.evaluate, times[is_free].tolist()))
    new["co"] = new["handle_left"] = new["handle_right"] = np.stack([times[is_free], values], axis=1)
    new["handle_left_type"] = new["handle_right_type"] = AUTO_CLAMPED
    interpolation = moved["interpolation"][0] if len(moved) else LINEAR
    new["type"], new["interpolation"] = GENERATED, interpolation
    keys = key_arrays.in_order(moved, new)
    if interpolation == CONSTANT:
        keys = keys[(places(frames(keys), frames(new)) < 0) | (np.diff(keys["co"][:, 1], prepend=np.inf) != 0)]
    is_loose = places(frames(keys), frames(moved)[~is_moved]) < 0
    return key_arrays.settle(curve, keys, is_loose)


def step_of(times: Floats) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 1.0


def change_at(at: Floats, times: Floats, change: Floats) -> Floats:
    """Interpolates the change at other frames. It fades to zero within one step outside `times`."""
    step, nearest = step_of(times), places(at, times)
    between = np.interp(at, np.concatenate([[times[0] - step], times, [times[-1] + step]]), np.pad(change, 1))
    return np.where(nearest >= 0, change[nearest], between)


def is_dense(at: Floats, times: Floats) -> bool:
    """Whether keys at these frames cover `times` without a gap, as baked keys do."""
    step = step_of(times)
    first, last = np.searchsorted(at, [times[0] + step / 2, times[-1] - step / 2])
    return bool(first > 0 and last < len(at) and np.diff(at[first - 1 : last + 1]).max(initial=0) < DENSE_STEPS * step)


def _realign(keys: Keys, chosen: Mask) -> None:
    """Gives both aligned handles of the chosen keys the same slope again."""
    rows = chosen & (keys["handle_left_type"] == ALIGNED) & (keys["handle_right_type"] == ALIGNED)
    across = keys["handle_right"][rows] - keys["handle_left"][rows]
    slopes = across[:, 1] / np.maximum(across[:, 0], SAME_KEY_FRAMES)
    for name in key_arrays.POINTS[1:]:
        keys[name][rows, 1] = keys["co"][rows, 1] + slopes * (keys[name][rows, 0] - keys["co"][rows, 0])


@contextmanager
def muted(parts: Iterable[Any]) -> Iterator[None]:
    """Mutes these curves or modifiers for the length of the block."""
    playing = [part for part in parts if not part.mute]
    for part in playing:
        part.mute = True
    try:
        yield
    finally:
        for part in playing:
            part.mute = False


class _Fit:
    """The wanted curve on a grid that reaches to the nearest keys that stay."""

    def __init__(
        self, curve: bpy.types.FCurve, keys: Keys, times: Floats, step: float, change: Floats, held: float
    ) -> None:
        self._curve, self._keys, at = curve, keys, frames(keys)
        first = max(at[at <= times[0] + SAME_KEY_FRAMES], default=times[0])
        last = min(at[at >= times[-1] - SAME_KEY_FRAMES], default=times[-1])
        before = np.arange(times[0] - step, first + SAME_KEY_FRAMES, -step)[::-1]
        after = np.arange(times[-1] + step, last - SAME_KEY_FRAMES, step)
        self._grid = np.concatenate([before, times, after])
        self._change = np.pad(change, (len(before), len(after)))
        self._ends = len(before), len(before) + len(times) - 1

        self._wanted, self._slopes = self._change + held, np.zeros(len(self._grid))
        if len(keys):
            self._wanted = self._values(self._grid) + self._change
            ahead, behind = (self._values(self._grid + side * SLOPE_FRAMES) for side in (1, -1))
            self._slopes = (ahead - behind) / (2 * SLOPE_FRAMES)
        if len(self._grid) > 1:
            self._slopes += np.where(self._change != 0, np.gradient(self._change, self._grid), 0)

    def _values(self, at: Floats) -> Floats:
        return np.array(list(map(self._curve.evaluate, at.tolist())))

    def refined(self, moved: Keys, is_moved: Mask, tolerance: float) -> Keys:
        """Adds a key at each segment's worst sample until all are within the tolerance, then drops needless ones."""
        is_free = places(self._grid, frames(moved)) < 0
        # Without a key beyond, the curve would hold the change for ever.
        anchors = np.isin(np.arange(len(self._grid)), [at for at in self._ends if at in (0, len(self._grid) - 1)])
        added = anchors & is_free

        def tried(added: Mask) -> tuple[Keys, Floats]:
            keys = self._written(moved, is_moved, added)
            return keys, np.where(is_free & ~added, np.abs(self._values(self._grid) - self._wanted), 0)

        keys, errors = tried(added)
        if errors.max() <= tolerance:
            return keys
        moved = self._steered(moved, is_moved)
        added[list(self._ends)] = is_free[list(self._ends)]
        while (errors := (result := tried(added))[1]).max() > tolerance:
            segments = np.searchsorted(frames(result[0]), self._grid)
            for segment in np.unique(segments[errors > tolerance]):
                added[np.argmax(np.where(segments == segment, errors, 0))] = True
        for at in np.flatnonzero(added & ~anchors) if added.sum() <= MOST_SPARED else ():
            added[at] = False
            added[at] = tried(added)[1].max() > tolerance
        return tried(added)[0]

    def _steered(self, keys: Keys, is_moved: Mask) -> Keys:
        """Gives moved keys aligned handles with the wanted slope; automatic ones would turn to the new keys."""
        keys, at = keys.copy(), places(frames(keys), self._grid)
        is_steered = is_moved & (at >= 0) & key_arrays.is_any(keys["handle_left_type"], AUTOMATIC)
        is_steered &= key_arrays.is_any(keys["handle_right_type"], AUTOMATIC)
        for name in key_arrays.POINTS[1:]:
            reach = (keys[name][:, 0] - keys["co"][:, 0])[is_steered]
            keys[name][is_steered, 1] = keys["co"][is_steered, 1] + reach * self._slopes[at[is_steered]]
            keys[f"{name}_type"][is_steered] = ALIGNED
        return keys

    def _written(self, moved: Keys, is_moved: Mask, added: Mask) -> Keys:
        new = np.zeros(np.count_nonzero(added), KEY)
        new["co"] = np.stack([self._grid, self._wanted], axis=1)[added]
        new["handle_left_type"] = new["handle_right_type"] = ALIGNED
        new["type"], new["interpolation"] = GENERATED, self._interpolations(added)
        keys = key_arrays.in_order(moved, new)
        at = frames(keys)
        is_new = places(at, frames(moved)) < 0
        is_loose = is_new | (places(at, frames(moved)[is_moved]) >= 0)
        gaps = np.concatenate([[1], at[1:] - at[:-1], [1]])
        for name, other, side in (("handle_left", "handle_right", -1), ("handle_right", "handle_left", 1)):
            gap, neighbor = gaps[1:] if side > 0 else gaps[:-1], (np.arange(len(at)) + side) % len(at)
            # A neighbor that stays keeps its long handle, which a short one opposite makes up for.
            opposite = np.abs((keys[other][:, 0] - at)[neighbor]) / gap
            shares = np.where(is_loose[neighbor], HANDLE_SHARE, 2 * HANDLE_SHARE - opposite)
            reach = side * gap * np.clip(shares, SHORTEST_HANDLE_SHARE, HANDLE_SHARE)
            keys[name][is_new] = new["co"] + np.stack([np.ones(len(new)), self._slopes[added]], 1) * reach[is_new, None]
            split = is_loose & ~is_new & is_new[neighbor] & key_arrays.is_any(keys[f"{name}_type"], (FREE, ALIGNED))
            handle = keys[name][split] - keys["co"][split]
            shrink = np.minimum(np.abs(reach[split]) / np.maximum(np.abs(handle[:, 0]), SAME_KEY_FRAMES), 1)
            keys[name][split] = keys["co"][split] + handle * shrink[:, None]
        return key_arrays.settle(self._curve, keys, is_loose)

    def _interpolations(self, added: Mask) -> np.ndarray:
        """The interpolation of each new key: Bezier, but after the change that of a straight or stepped segment."""
        if not len(self._keys):
            return np.array(BEZIER)
        kinds = self._keys["interpolation"][np.maximum(np.searchsorted(frames(self._keys), self._grid[added]) - 1, 0)]
        is_after = np.flatnonzero(added) >= self._ends[1]
        return np.where(is_after & key_arrays.is_any(kinds, (CONSTANT, LINEAR)), kinds, BEZIER)
