"""Corrects a hand-keyed curve as its animator would: with the keys that it has, as nearly as those allow."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.data.timing import SAME_KEY_FRAMES
from ...core.math.arrays import Floats, Mask, length
from ...core.posing.pose import OwnKeys
from . import breakdowns, key_writer
from . import keys as key_arrays
from .breakdowns import BLEND_WEIGHT
from .keys import ALIGNED, AUTO, AUTO_CLAMPED, BEZIER, CONSTANT, FREE, POINTS, VECTOR, Keys, frames

SLACK_TOLERANCES = 3.0  # a key is not worth moving by fewer tolerances than this, which is 3 mm
STILLED_SPEED_SHARE = 2 / 3  # of a planted limb's speed; a fix that leaves less means it to stand still
STILLED_SHARE = 0.35  # of the frames between two keys: if a fix stills as many, they are meant to be one pose
ANCHOR_SHARE = 0.35  # of a hold's drift: a key that near to the wanted level stays, and the others come to it
WORTH_SHARE = 0.5  # of the error; handles that leave more are not worth taking out of Blender's hands
MOST_SHAPED = 40  # keys whose handles are fitted at once; the work grows with the square


@dataclass(frozen=True, eq=False)
class Manner:
    """How a change is to be keyed."""

    fit: OwnKeys
    movable: Floats  # the frames of the action whose keys may move
    stilled: Floats  # the rising frames on which the change stops the channel; its curves must agree on that
    added: Floats  # the frames on which the channel gets a breakdown


def stilled_rows(values: Floats, change: Floats) -> Mask:
    """Returns an (n,) mask of the samples at which the change clearly slows a channel's (n, k) values."""
    old, new = (length(np.diff(channel, axis=0, prepend=channel[:1])) for channel in (values, values + change))
    return new < STILLED_SPEED_SHARE * old


def corrected(
    curve: bpy.types.FCurve, keys: Keys, times: Floats, change: Floats, tolerance: float, manner: Manner
) -> tuple[Keys, Floats]:
    """Returns the keys that the curve then holds, and (n, 2) frames with what was really added there.

    Where the change stills the drift between two keys, they become equal and flat. A part of a fix is that part of the
    way to the keys of the whole.
    """
    with key_writer.muted(curve.modifiers):
        if manner.fit.unsteps:
            return _unstepped(curve, keys, times, min(manner.added, default=times[0]))
        fit = _Fit(curve, keys, times, change / manner.fit.strength, tolerance, manner)
        result = fit.with_holds(fit.splined() if manner.fit.splines else fit.keys)
        result = fit.with_handles(result) if manner.fit.turns_handles else result
        return fit.written(key_arrays.mixed(fit.keys, result, manner.fit.strength))


def _unstepped(curve: bpy.types.FCurve, keys: Keys, times: Floats, start: float) -> tuple[Keys, Floats]:
    """Eases into each key that the curve jumps to within these times. A hold from before `start` ends there."""
    old, at = np.array(list(map(curve.evaluate, times.tolist()))), frames(keys)
    is_jump = (keys["interpolation"][:-1] == CONSTANT) & (np.diff(keys["co"][:, 1]) != 0)
    is_loose = np.zeros(len(keys), bool)
    for key in np.flatnonzero(is_jump & (at[1:] > times[0]) & (at[1:] <= times[-1]))[::-1]:
        if at[key] < start - key_writer.DENSE_STEPS * key_writer.step_of(times):
            keys, key = key_arrays.with_key(curve, keys, start), key + 1
            is_loose = np.insert(is_loose, key, True)
            is_loose[key + 1] = True  # its handle was made for the whole hold
        keys = keys.copy()
        keys["interpolation"][key] = BEZIER
    keys = key_arrays.settle(curve, keys, is_loose)
    return keys, np.stack([times, list(map(curve.evaluate, times.tolist())) - old], axis=1)


def _with_breakdowns(curve: bpy.types.FCurve, keys: Keys, times: Floats, change: Floats, added: Floats) -> Keys:
    """Writes and returns the keys with those of the added frames that lie in this stretch."""
    added = added[(added >= times[0]) & (added <= times[-1])]
    for frame in (*breakdowns.anchors(frames(keys), times, change), *added) if len(added) else ():
        key_arrays.write(curve, keys := key_arrays.with_key(curve, keys, frame))
    return keys


class _Fit:
    def __init__(
        self, curve: bpy.types.FCurve, keys: Keys, times: Floats, change: Floats, tolerance: float, manner: Manner
    ) -> None:
        self._curve, self._slack, self._splines = curve, SLACK_TOLERANCES * tolerance, manner.fit.splines
        self.keys = _with_breakdowns(curve, keys, times, change, manner.added)
        self._at = at = frames(self.keys)
        step = key_writer.step_of(times)
        is_new = key_arrays.places(at, frames(keys)) < 0
        is_movable = is_new | (np.abs(at[:, None] - manner.movable).min(axis=1, initial=np.inf) <= step / 2)
        self._moves = key_writer.change_at(at, times, change) * is_movable
        self._keeps_holds = not len(manner.movable) and not manner.fit.planted
        changing = times[change != 0] if change.any() else times
        first = max(int(np.searchsorted(at, changing[0] + SAME_KEY_FRAMES)) - 1, 0)
        last = min(int(np.searchsorted(at, changing[-1] - SAME_KEY_FRAMES)), len(at) - 1)
        self._open = range(first, last + 1)  # the keys within the change, and one on either side
        self._is_within = (at > changing[0] - SAME_KEY_FRAMES) & (at < changing[-1] + SAME_KEY_FRAMES)
        # Changing one of those reshapes the segment beyond it.
        start, end = min(at[max(first - 1, 0)], times[0]), max(at[min(last + 1, len(at) - 1)], times[-1])
        before = np.arange(times[0] - step, start - step + SAME_KEY_FRAMES, -step)[::-1]
        after = np.arange(times[-1] + step, end + step - SAME_KEY_FRAMES, step)
        self._grid, self._change = np.concatenate([before, times, after]), np.pad(change, (len(before), len(after)))
        self._old = self._values()
        self._wanted = self._old + self._change
        self._is_stilled = key_arrays.places(self._grid, manner.stilled) >= 0
        self._is_held = np.zeros(len(at), bool)
        self._is_split = np.convolve(is_new, np.ones(3))[1:-1] > 0  # a new key changes its neighbors' handles

    def _values(self) -> Floats:
        return np.array(list(map(self._curve.evaluate, self._grid.tolist())))

    def _settled(self, keys: Keys) -> Keys:
        is_changed = keys.view(f"V{keys.itemsize}") != self.keys.view(f"V{keys.itemsize}")
        return key_arrays.settle(self._curve, keys, is_changed | self._is_held | self._is_split)

    def written(self, keys: Keys) -> tuple[Keys, Floats]:
        keys = self._settled(keys)
        return keys, np.stack([self._grid, self._values() - self._old], axis=1)

    def splined(self) -> Keys:
        """Returns the keys with Bezier segments and automatic handles in place of straight and broken ones."""
        keys = self.keys.copy()
        for key in self._open[:-1]:
            if keys["interpolation"][key] != CONSTANT and keys["co"][key, 1] != keys["co"][key + 1, 1]:
                keys["interpolation"][key] = BEZIER
        kinds = ("handle_left_type", "handle_right_type")
        is_broken = self._is_within & np.isin([keys[name] for name in kinds], (FREE, VECTOR)).any(axis=0)
        for name in kinds:
            keys[name][is_broken] = AUTO_CLAMPED
        return keys

    def with_holds(self, keys: Keys) -> Keys:
        """Returns the keys with the movable ones moved, and with each hold level and flat."""
        old = keys["co"][:, 1].astype(float)
        values = old + np.where(np.abs(self._moves) > self._slack, self._moves, 0)
        holds = self._holds()
        for members, level in holds:
            present = old[members]
            nearest = present[np.argmin(np.abs(present - level))]
            values[members] = nearest if self._is_near(nearest, level, members) else level
            self._is_held[members] = True
        keys = keys.copy()
        for name in POINTS[1:]:
            keys[name][:, 1] += values - old
        keys["co"][:, 1] = values
        for members, _ in holds:
            _flatten(keys, members)
        return keys

    def _holds(self) -> list[tuple[slice, float]]:
        """The runs of keys that are to be equal, each with its level."""
        holds: list[tuple[slice, list[float]]] = []
        for key in self._open[:-1]:
            if (level := self._level(key)) is None:
                continue
            if not holds or holds[-1][0].stop != key + 1:
                holds.append((slice(key, key + 2), [level]))
            elif self._is_near(level, holds[-1][1][-1], slice(holds[-1][0].start, key + 2)):
                holds[-1] = slice(holds[-1][0].start, key + 2), [*holds[-1][1], level]
        return [(members, float(np.median(levels))) for members, levels in holds]

    def _is_near(self, level: float, other: float, members: slice) -> bool:
        return bool(abs(level - other) <= max(ANCHOR_SHARE * np.ptp(self.keys["co"][members, 1]), self._slack))

    def _level(self, key: int) -> float | None:
        """Returns the value that the segment after this key should hold, or None if it should move."""
        rows = (self._grid > self._at[key] - SAME_KEY_FRAMES) & (self._grid < self._at[key + 1] + SAME_KEY_FRAMES)
        if rows.sum() < 2 or self.keys["interpolation"][key] == CONSTANT:
            return None
        old, wanted = self._old[rows], self._wanted[rows]
        if self._keeps_holds:
            return float(old[0]) if np.ptp(old) <= self._slack else None
        if np.ptp(old) <= self._slack:  # a hold stays one, if most of it is moved alike
            level = float(np.median(wanted))
            return level if np.median(np.abs(wanted - level)) <= self._slack else None
        is_stilled = self._is_stilled[rows]
        return float(np.median(wanted[is_stilled])) if is_stilled.mean() > STILLED_SHARE else None

    def _ends_hold(self, key: int) -> bool:
        """Returns whether a hold outside the change begins or ends on this key. A turned handle would make it drift."""
        beyond = {self._open[0]: key - 1, self._open[-1]: key + 1}.get(key, -1)
        if not 0 <= beyond < len(self._at):
            return False
        first, last = np.sort(self._at[[key, beyond]])
        held = self._old[(self._grid > first - SAME_KEY_FRAMES) & (self._grid < last + SAME_KEY_FRAMES)]
        return len(held) > 2 and bool(np.ptp(held) <= self._slack)

    def with_handles(self, keys: Keys) -> Keys:
        """Fits values and slopes by least squares. With its handles' frames fixed, a curve is linear in both."""
        free = [key for key in self._open if not self._is_held[key]]
        if not free or len(free) > MOST_SHAPED:
            return keys
        start = self._settled(keys)
        now, is_bezier = self._values(), start["interpolation"] == BEZIER
        unknowns = [(key, False) for key in free if self._moves[key]]
        unknowns += [
            (key, True) for key in free if is_bezier[max(key - 1, 0) : key + 1].any() and not self._ends_hold(key)
        ]
        weights = BLEND_WEIGHT + np.abs(self._change) / max(float(np.abs(self._change).max()), self._slack)
        errors, effects = (self._wanted - now) * weights, []
        if not unknowns or np.abs(errors).max() <= self._slack:
            return keys
        for unknown in unknowns:
            key_arrays.write(self._curve, _nudged(start, *unknown, 1.0))
            effects.append((self._values() - now) * weights)
        matrix = np.stack(effects, axis=1)
        amounts = np.linalg.lstsq(matrix, errors, rcond=BLEND_WEIGHT**2)[0]
        amounts[np.abs(matrix / weights[:, None] * amounts).max(axis=0) <= self._slack] = 0
        if np.linalg.norm(errors - matrix @ amounts) > WORTH_SHARE * np.linalg.norm(errors) and not self._splines:
            return keys
        for (key, is_slope), amount in zip(unknowns, amounts, strict=True):
            if amount:
                start = _nudged(start, key, is_slope, amount)
                key_arrays.take_over(start, key)
        return start


def _flatten(keys: Keys, members: slice) -> None:
    """Levels the handles within a run of equal keys. An aligned or automatic handle takes its opposite along."""
    for key in range(members.start, members.stop):
        for name, is_inner in (("handle_left", key > members.start), ("handle_right", key < members.stop - 1)):
            kind = keys[f"{name}_type"][key]
            if is_inner or kind in (ALIGNED, AUTO):
                keys[name][key, 1] = keys["co"][key, 1]
                keys[f"{name}_type"][key] = AUTO_CLAMPED if kind == AUTO else kind


def _nudged(keys: Keys, key: int, is_slope: bool, amount: float) -> Keys:
    """The keys with one of them raised, or with its handles turned by this much a frame."""
    keys = keys.copy()
    for name in POINTS:
        keys[name][key, 1] += amount * (keys[name][key, 0] - keys["co"][key, 0] if is_slope else 1)
    return keys
