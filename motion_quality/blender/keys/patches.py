"""What a fix did to one curve, in a form that can be taken back after other edits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.math.arrays import Floats, Mask
from .keys import NO_KEYS, OPTIONS, POINTS, SHAPES, Keys, frames, in_order, places

NEIGHBORS = 3  # unchanged keys that are kept on each side of the changed ones
MOST_NEIGHBORS = 36  # a fix that changes more stretches than this needs no more evidence of where they are
SPREAD_LANDMARKS = 6  # over the whole curve, with its first and last key
ROUNDING = 1e-6  # of a value's size; adding one amount to float32 keys changes their differences by less


class Retiming(NamedTuple):
    """How keys were moved in time together. A negative scale reverses them."""

    scale: float = 1.0
    shift: float = 0.0

    def of(self, keys: Keys) -> Keys:
        if self == UNMOVED:
            return keys
        keys = keys.copy()
        for name in POINTS:
            keys[name][:, 0] = keys[name][:, 0].astype(float) * self.scale + self.shift
        if self.scale < 0:
            keys = keys[::-1].copy()
            keys["handle_left"], keys["handle_right"] = keys["handle_right"].copy(), keys["handle_left"].copy()
        return keys


UNMOVED = Retiming()


@dataclass(frozen=True, eq=False)
class Patch:
    before: Keys  # only those that differ
    after: Keys
    change: Floats  # (points, 2) frames and what was added there, for keys that were set since
    landmarks: Keys  # some of the keys that did not change, by which the place is found again

    @classmethod
    def between(cls, before: Keys, after: Keys, change: Floats) -> Patch:
        if len(before) == len(after):  # as in a baked curve, most of whose keys need no closer look
            is_old = before.view(f"V{before.itemsize}") != after.view(f"V{after.itemsize}")
            is_new = is_old.copy()
        else:
            is_old, is_new = np.ones(len(before), bool), np.ones(len(after), bool)
        old, new = before[is_old], after[is_new]
        is_old[is_old], is_new[is_new] = ~is_among(old, new), ~is_among(new, old)
        touched = np.concatenate([frames(before[is_old]), frames(after[is_new])])
        return cls(
            before[is_old], after[is_new], change, _landmarks(after[~is_new], touched if len(touched) else change[:, 0])
        )

    @property
    def is_empty(self) -> bool:
        return not (len(self.before) or len(self.after))

    def reversed(self) -> Patch:
        return Patch(self.after, self.before, self.change * [1, -1], self.landmarks)

    def retimed(self, retiming: Retiming) -> Patch:
        change = self.change * [retiming.scale, 1] + [retiming.shift, 0]
        before, after, landmarks = map(retiming.of, (self.before, self.after, self.landmarks))
        return Patch(before, after, change[:: -1 if retiming.scale < 0 else 1], landmarks)

    def applied(self, keys: Keys, offset: float = 0.0) -> Keys:
        """The keys with this patch. What was edited since stays, as an offset; `offset` is that of most keys.

        A key that was deleted stays deleted. Automatic handles are not worked out anew.
        """
        result, at = keys.copy(), places(frames(self.before), frames(keys))
        twins = places(frames(self.before), frames(self.after))
        is_kept = (at >= 0) & (twins >= 0)
        result[at[is_kept]] = _merged(keys[at[is_kept]], self.before[is_kept], self.after[twins[is_kept]], offset)
        is_other = places(frames(keys), frames(in_order(self.before, self.landmarks))) < 0
        nearest = places(frames(keys), self.change[:, 0])
        between = np.interp(frames(keys), self.change[:, 0], self.change[:, 1], left=0, right=0)
        added = np.where(nearest >= 0, self.change[nearest, 1], between)
        rows = is_other & (added != 0)
        result[rows] = _raised(result[rows], added[rows])
        new = self.after[places(frames(self.after), frames(in_order(self.before, keys))) < 0]
        return in_order(np.delete(result, at[(at >= 0) & (twins < 0)]), _raised(new, offset) if offset else new)


def _landmarks(kept: Keys, touched: Floats) -> Keys:
    if not len(kept):
        return NO_KEYS
    near = np.unique(np.unique(np.searchsorted(frames(kept), touched))[:, None] + np.arange(-NEIGHBORS, NEIGHBORS))
    near = near[(near >= 0) & (near < len(kept))]
    spread = np.linspace(0, len(kept) - 1, SPREAD_LANDMARKS).astype(int)
    return kept[np.union1d(near[:: len(near) // MOST_NEIGHBORS + 1], spread)]


def _raised(keys: Keys, amounts: Floats | float) -> Keys:
    keys = keys.copy()
    for name in POINTS:
        keys[name][:, 1] += amounts
    return keys


def _merged(now: Keys, start: Keys, end: Keys, offset: float) -> Keys:
    """A three-way merge: applies the change from `start` to `end` to the keys as they are `now`."""
    result = now.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        edits = now["co"][:, 1].astype(float) - start["co"][:, 1]
        edited = np.where(np.isfinite(edits), end["co"][:, 1] + edits, now["co"][:, 1])
        result["co"][:, 1] = np.where(is_raised_by(now, start, offset), end["co"][:, 1] + offset, edited)
        for name in POINTS[1:]:
            handle, was, wanted = (
                np.nan_to_num(keys[name] - keys["co"], posinf=0, neginf=0) for keys in (now, start, end)
            )
            result[name] = result["co"] + wanted + (handle - was)
    for name in (*OPTIONS, *SHAPES):
        result[name] = np.where(now[name] == start[name], end[name], now[name])
    is_same = _is_same(now, start)
    result[is_same] = end[is_same]
    return result


def is_raised_by(keys: Keys, earlier: Keys, offset: float) -> Mask:
    """Returns which keys equal the earlier ones plus the offset. NaN equals NaN."""
    values, wanted = keys["co"][:, 1].astype(float), earlier["co"][:, 1].astype(float) + offset
    return np.isclose(values, wanted, rtol=ROUNDING, atol=ROUNDING * max(abs(offset), 1), equal_nan=True)


def is_among(keys: Keys, others: Keys) -> Mask:
    """Returns which keys also occur among the others, selection aside."""
    at = places(frames(keys), frames(others))
    return (at >= 0) & _is_same(keys, others[at]) if len(others) else at >= 0


def _is_same(keys: Keys, twins: Keys) -> Mask:
    is_same = np.ones(len(keys), bool)
    for name in (*OPTIONS, *SHAPES):
        is_same &= keys[name] == twins[name]
    for name in POINTS:
        is_same &= ((keys[name] == twins[name]) | (np.isnan(keys[name]) & np.isnan(twins[name]))).all(axis=1)
    return is_same
