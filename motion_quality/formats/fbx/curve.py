"""One FBX animation curve: stepped, linear and cubic keys, with their tangents and extrapolation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.math.arrays import TINY, Floats, Ints, Mask
from ..animated import SAME_TIME_S, SLOPE_S, Move
from ..playing import Interpolation
from .records import Record

# A key's flags describe the segment that follows it.
_CONSTANT, _CUBIC = 0x2, 0x8
_HOLDS_NEXT = 0x100  # of a constant key
_TCB, _USER, _BROKEN = 0x200, 0x400, 0x800  # of a cubic key; with neither of the first two, its tangent is automatic
_CLAMPED, _TIME_INDEPENDENT, _NO_OVERSHOOT = 0x1000, 0x2000, 0x4000
_WEIGHTED = (0x1000000, 0x2000000)  # at the segment's start and end
LINEAR_KEY = 0x104
_OWN_TANGENTS_KEY = _CUBIC | _USER | _BROKEN

PLAIN_WEIGHT = 1 / 3  # of the segment; handles of this length make a plain cubic
WEIGHT_UNIT = 1e-4  # weights are stored as two 16-bit multiples of this
HALVINGS = 24  # in the search along a weighted segment, which gives float32's precision
LOPSIDED_BIAS = 5.0  # an automatic tangent with more bias than this gains a slope of its own
LOPSIDED_SLOPE = 40.0  # per squared excess of bias


@dataclass(frozen=True)
class Timing:
    ticks: int  # in a second
    has_float_attributes: bool  # False for ASCII from 7.2 on, which writes their bits as whole numbers


@dataclass(frozen=True, eq=False)
class Curve:
    times: Floats  # (N,) seconds
    values: Floats
    flags: Ints
    attributes: np.ndarray  # (N, 4) float32: the slopes at the segment's two ends, its weights, its velocities
    before: tuple[str, int] = ("C", -1)  # the extrapolation's letter, and its repeats; negative for no end
    after: tuple[str, int] = ("C", -1)

    @classmethod
    def linear(cls, times: Floats, values: Floats) -> Curve:
        return cls(times, values, np.full(len(times), LINEAR_KEY), np.zeros((len(times), 4), "<f4"))

    @classmethod
    def read(cls, record: Record, timing: Timing) -> Curve:
        times, values = record.first("KeyTime").array() / timing.ticks, record.first("KeyValueFloat").array()
        curve, counts = cls.linear(times, values.astype(float)), record.first("KeyAttrRefCount").array().astype(int)
        if len(times) != len(values):
            raise ValueError("a curve has not as many values as times")
        if len(times) and counts.sum() == len(times):
            stored = record.first("KeyAttrDataFloat").array()
            stored = (
                stored.astype("<f4") if timing.has_float_attributes else stored.astype("<i8").astype("<u4").view("<f4")
            )
            flags = np.repeat(record.first("KeyAttrFlags").array().astype(int), counts)
            curve = replace(curve, flags=flags, attributes=np.repeat(stored.reshape(-1, 4), counts, axis=0))
        before, after = (_extrapolation(record.first(f"{side}-Extrapolation")) for side in ("Pre", "Post"))
        return replace(curve, before=before, after=after)

    def write(self, record: Record, timing: Timing) -> None:
        old = record.first("KeyTime").array().astype("<i8")
        ticks = np.round(self.times * timing.ticks).astype("<i8")
        if len(old):
            _, kept, source = np.intersect1d(self.times, old / timing.ticks, return_indices=True)
            ticks[kept] = old[source]
        bits = np.ascontiguousarray(self.attributes).view("<i4")
        is_new_kind = (self.flags[1:] != self.flags[:-1]) | (bits[1:] != bits[:-1]).any(axis=1)
        bounds = np.array([0, *(is_new_kind.nonzero()[0] + 1), len(self.times)])
        starts = bounds[:-1]
        record.put("KeyTime", ticks)
        record.put("KeyValueFloat", self.values.astype("<f4"))
        record.put("KeyAttrFlags", self.flags[starts].astype("<i4"))
        record.put("KeyAttrDataFloat", (self.attributes if timing.has_float_attributes else bits)[starts].ravel())
        record.put("KeyAttrRefCount", (bounds[1:] - starts).astype("<i4"))

    @property
    def is_stepped(self) -> Mask:
        return self.flags & _CONSTANT != 0

    @property
    def is_cubic(self) -> Mask:
        return (self.flags & _CUBIC != 0) & ~self.is_stepped

    @property
    def interpolation(self) -> Interpolation:
        """That of most of its segments."""
        segments = slice(max(len(self.times) - 1, 1))
        if self.is_stepped[segments].mean() > 0.5:
            return "STEP"
        return "CUBICSPLINE" if self.is_cubic[segments].mean() > 0.5 else "LINEAR"

    @property
    def is_moving(self) -> bool:
        return bool((self.values != self.values[0]).any())

    @property
    def extrapolates(self) -> bool:
        return self.is_moving and (self.before[0], self.after[0]) != ("C", "C")

    @property
    def chords(self) -> Floats:
        """(N - 1,) the slope of the straight line across each segment."""
        with np.errstate(invalid="ignore"):
            return np.diff(self.values) / np.maximum(np.diff(self.times), TINY)

    @cached_property
    def _weights(self) -> Floats:
        """(N - 1, 2) the lengths of each segment's two handles, as shares of it."""
        stored = np.ascontiguousarray(self.attributes[:-1, 2]).view("<u2").reshape(-1, 2) * WEIGHT_UNIT
        is_weighted = (self.flags[:-1, None] & _WEIGHTED != 0) & self.is_cubic[:-1, None]
        return np.where(is_weighted, stored, PLAIN_WEIGHT)

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats]:
        """(N - 1,) twice: the slope at the start and at the end of each segment."""
        is_tcb = self.is_cubic & (self.flags & _TCB != 0)
        is_automatic = self.is_cubic & ~is_tcb & (self.flags & _USER == 0)
        with np.errstate(invalid="ignore", over="ignore"):
            stored = self.attributes.astype(float)
            right, left = stored[:, 0], np.append(0, np.where(self.is_cubic & ~is_tcb, stored[:, 1], 0)[:-1])
            straight = np.where(self.is_stepped[:-1], 0, self.chords)
            left[1:] = np.where(self.is_cubic[:-1], left[1:], straight)
            # An automatic key stores its bias where a key with its own tangents has their slopes.
            automatic = self._automatic(-left / 100), self._automatic(right / 100)
            automatic[1][-1] = automatic[0][-1]
            left, right = np.where(is_tcb, self._tcb(stored), np.where(is_automatic, automatic, (left, right)))
        return np.where(self.is_cubic[:-1], right[:-1], straight), np.where(self.is_cubic[:-1], left[1:], straight)

    def _tcb(self, stored: Floats) -> tuple[Floats, Floats]:
        """The slopes into and out of each key by its tension, continuity and bias."""
        tension, continuity, bias = stored.T[:3]
        shares = np.pad(np.full(len(self.times) - 2, 0.5), 1, constant_values=1) * (1 - tension)
        earlier = np.append(0, self.chords) * (1 + bias) * shares
        later = np.append(self.chords, 0) * (1 - bias) * shares
        corner = continuity * (later - earlier)
        return earlier + later + corner, earlier + later - corner

    def _automatic(self, bias: Floats) -> Floats:
        """Each key's slope as it follows from its neighbors. The first and last key have only one."""
        gaps, chords = np.maximum(np.diff(self.times), TINY), self.chords
        earlier, later = np.append(chords[0], chords), np.append(chords, chords[-1])
        share = np.append(0, gaps) / (np.append(0, gaps) + np.append(gaps, 0))
        across, mean = share * earlier + (1 - share) * later, (earlier + later) / 2
        pull = np.where(bias > 0, later, earlier) - mean
        excess = np.maximum(np.abs(bias) - LOPSIDED_BIAS, 0) ** 2 * LOPSIDED_SLOPE
        biased = mean + np.abs(bias) * pull + excess * np.sign(np.where(np.abs(pull) > 1e-5, pull, bias))
        slopes = np.where(self.flags & _TIME_INDEPENDENT, across, biased)
        # Without overshoot, neither handle passes the value of the key that it points to.
        weights, sign = np.maximum(self._weights, TINY), np.where(slopes < 0, -1, 1)
        room = np.minimum(sign * np.append(0, chords / weights[:, 1]), sign * np.append(chords / weights[:, 0], 0))
        slopes = np.where(self.flags & _NO_OVERSHOOT, sign * np.minimum(sign * slopes, np.maximum(room, 0)), slopes)
        return np.where((self.flags & _CLAMPED != 0) & ((earlier == 0) | (later == 0)), 0, slopes)

    def at(self, times: Floats) -> Floats:
        if len(self.times) == 1:
            return np.full(len(times), self.values[0])
        inside, offsets = np.clip(times, self.times[0], self.times[-1]), np.zeros(len(times))
        for side, (kind, repeats) in ((-1, self.before), (1, self.after)):
            beyond = side * (times - inside)
            if (
                kind != "C"
                and (rows := (beyond > SAME_TIME_S) & (side * (times - self.times[-1 if side > 0 else 0]) > 0)).any()
            ):
                inside[rows], offsets[rows] = self._extrapolated(beyond[rows], side, kind, repeats)
        with np.errstate(invalid="ignore", over="ignore"):
            return self._interpolated(inside) + offsets

    def _extrapolated(self, beyond: Floats, side: int, kind: str, repeats: int) -> tuple[Floats, Floats]:
        """Maps seconds beyond one end of the curve to a time within its keys, and an offset to add to that value."""
        near, far = self.times[[-1, 0]] if side > 0 else self.times[[0, -1]]
        if kind == "K":
            slope = self._slopes[1][-1] if side > 0 else self._slopes[0][0]
            return np.full(len(beyond), near), side * beyond * slope
        period = max(abs(near - far), TINY)
        laps = np.floor((beyond + SAME_TIME_S) / period)
        if repeats >= 0:
            laps = np.minimum(laps, repeats - 1)
        along = np.clip(beyond - laps * period, 0, period)
        is_mirrored = (kind == "M") & (laps % 2 == 0)
        rise = side * (self.values[-1] - self.values[0]) if kind == "A" else 0
        return np.where(is_mirrored, near - side * along, far + side * along), rise * (laps + 1)

    def _interpolated(self, times: Floats) -> Floats:
        key = np.maximum(np.searchsorted(self.times, times + SAME_TIME_S, "right") - 1, 0)
        result, rows = self.values[key], np.flatnonzero(times - self.times[key] > SAME_TIME_S)
        if not len(rows):
            return result
        key = key[rows]
        gap, start, end = self.times[key + 1] - self.times[key], self.values[key], self.values[key + 1]
        along, (first, second) = (times[rows] - self.times[key]) / gap, self._weights[key].T
        if (is_weighted := (first != PLAIN_WEIGHT) | (second != PLAIN_WEIGHT)).any():
            along[is_weighted] = _parameter(first[is_weighted], 1 - second[is_weighted], along[is_weighted])
        leaving, arriving = (slopes[key] * gap for slopes in self._slopes)
        curved = _bezier(start, start + first * leaving, end - second * arriving, end, along)
        result[rows] = np.where(self.is_stepped[key], np.where(self.flags[key] & _HOLDS_NEXT, end, start), curved)
        return result

    def moved(self, move: Move, change: Floats, tolerance: float) -> Curve:
        """The curve with a change added at the move's samples. Cubic segments stay cubic, and get few new keys."""
        wanted = self.at(move.times) + change
        needed = move.is_near & ~self._is_cubic_at(move.times)

        def misfit(times: Floats) -> Floats:
            return np.abs(self._keyed(times, move, change).at(move.times) - wanted) / tolerance

        return self._keyed(move.few_key_times(self.times, needed, misfit), move, change)

    def _is_cubic_at(self, times: Floats) -> Mask:
        key = np.searchsorted(self.times, times + SAME_TIME_S, "right") - 1
        return self.is_cubic[key] & (key >= 0) & (key < len(self.times) - 1)

    def _keyed(self, times: Floats, move: Move, change: Floats) -> Curve:
        """Returns the curve with the change added and a key at each of `times`, which include its existing keys."""
        source = np.maximum(np.searchsorted(self.times, times, "right") - 1, 0)
        is_own, is_moved = self.times[source] == times, move.covers(times)
        values = np.where(is_own, self.values[source], self.at(times))
        values[is_moved] += move.read(change[:, None], times)[is_moved, 0]
        flags, attributes, is_cubic = self.flags[source], self.attributes[source], self._is_cubic_at(times)
        is_outside = (times < self.times[0]) | ((times >= self.times[-1]) & (times < times[-1]))
        is_straight = is_outside | (~self.is_cubic[source] & (is_moved | np.append(is_moved[1:], False)))
        flags[is_straight], attributes[is_straight] = LINEAR_KEY, 0
        if not is_cubic.any():
            return replace(self, times=times, values=values, flags=flags, attributes=attributes)
        # Automatic tangents would turn towards the changed keys, so those beside them are given as they are now.
        is_changed = is_moved | ~is_own
        is_fixed = is_changed | np.append(is_changed[1:], False) | np.append(False, is_changed[:-1])
        if (self.is_cubic & (self.flags & _TCB != 0)).any():  # such a key has no room for its neighbor's slope
            is_fixed[:] = True
        slopes = (self.at(times + SLOPE_S) - self.at(times - SLOPE_S)) / (2 * SLOPE_S)
        leaving = np.where(is_own, np.append(self._slopes[0], 0)[source], slopes)
        arriving = np.where(is_own, np.append(0, self._slopes[1])[source], slopes)
        added = move.slopes(change[:, None], times)[:, 0]
        is_whole = is_own & np.append(is_own[1:], True)
        rows = is_fixed & self.is_cubic[source] & ~is_straight
        flags[rows] = _OWN_TANGENTS_KEY | np.where(is_whole, flags & sum(_WEIGHTED), 0)[rows]
        attributes[rows, 0] = (leaving + added)[rows]
        rows = is_cubic & np.append(is_fixed[1:], False)
        attributes[rows, 1] = np.roll(arriving + added, -1)[rows]
        return replace(self, times=times, values=values, flags=flags, attributes=attributes)

    def straightened(self, times: Floats, values: Floats, is_changed: Mask) -> Curve:
        """Returns the curve with these keys, which include its existing ones. Changed keys get linear segments."""
        source = np.maximum(np.searchsorted(self.times, times, "right") - 1, 0)
        flags, attributes = self.flags[source], self.attributes[source]
        is_straight = is_changed | np.append(is_changed[1:], False)
        flags[is_straight], attributes[is_straight] = LINEAR_KEY, 0
        return replace(self, times=times, values=values, flags=flags, attributes=attributes)


def _extrapolation(record: Record) -> tuple[str, int]:
    kind = (record.first("Type").values or ["C"])[0]
    letter = kind if isinstance(kind, str) else chr(kind)
    return letter if letter in ("K", "R", "M", "A") else "C", (record.first("Repetition").values or [-1])[0]


def _bezier(start: Floats | float, first: Floats, second: Floats, end: Floats | float, along: Floats) -> Floats:
    left = 1 - along
    return left**3 * start + 3 * left * along * (left * first + along * second) + along**3 * end


def _parameter(first: Floats, second: Floats, wanted: Floats) -> Floats:
    """Returns the parameters at which a Bezier from 0 to 1 with these handles has the wanted values."""
    along = np.full(len(wanted), 0.5)
    for halving in range(2, HALVINGS + 2):
        along += np.where(_bezier(0, first, second, 1, along) < wanted, 1, -1) * 0.5**halving
    return along
