"""What a fix did to one curve, in a form that can be taken back after other edits."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.math.arrays import Floats, Mask
from .keys import ALIGNED, FREE, OPTIONS, POINTS, SHAPES, Keys, frames, in_order, places

RECOGNIZED_SHARE = 0.5  # of a patch's keys; with fewer in their place, they are looked for at other frames


@dataclass(frozen=True, eq=False)
class Patch:
    before: Keys  # only those that differ
    after: Keys
    change: Floats  # (points, 2) frames and what was added there, for keys that were set or moved since

    @classmethod
    def between(cls, before: Keys, after: Keys, change: Floats) -> Patch:
        if len(before) == len(after):  # as in a baked curve, most of whose keys need no closer look
            differs = before.view(f"V{before.itemsize}") != after.view(f"V{after.itemsize}")
            before, after = before[differs], after[differs]
        return cls(before[~_is_among(before, after)], after[~_is_among(after, before)], change)

    def reversed(self) -> Patch:
        return Patch(self.after, self.before, self.change * [1, -1])

    def recognized(self, keys: Keys) -> float:
        """The share of the keys that it starts from which these still have, at any frame."""
        return float(np.isin(self.before["co"][:, 1], keys["co"][:, 1]).mean()) if len(self.before) else 0.0

    def following(self, keys: Keys) -> Patch:
        """Moved along with its keys, if they were shifted or scaled in time."""
        own, at = self.before["co"], places(frames(self.before), frames(keys))
        if not len(own) or not len(keys):
            return self
        if np.mean((at >= 0) & (keys["co"][at, 1] == own[:, 1])) >= RECOGNIZED_SHARE:
            return self
        values, first, counts = np.unique(keys["co"][:, 1], return_index=True, return_counts=True)
        found = np.minimum(np.searchsorted(values, own[:, 1]), len(values) - 1)
        is_found = (values[found] == own[:, 1]) & (counts[found] == 1)
        if is_found.mean() < RECOGNIZED_SHARE:
            return self
        was, now = own[is_found, 0].astype(float), frames(keys)[first[found[is_found]]]
        scale = float(np.median(np.diff(now) / np.diff(was))) if len(was) > 1 else 1.0
        if scale <= 0:
            return self
        return self._retimed(scale, float(np.median(now - scale * was)))

    def _retimed(self, scale: float, shift: float) -> Patch:
        before, after = self.before.copy(), self.after.copy()
        for keys in (before, after):
            for name in POINTS:
                keys[name][:, 0] = keys[name][:, 0] * scale + shift
        return replace(self, before=before, after=after, change=self.change * [scale, 1] + [shift, 0])

    def applied(self, keys: Keys) -> tuple[Keys, Mask]:
        """The keys with this patch, and which of them had been edited since. Those keep their edit, as an offset."""
        is_own = _is_among(keys, self.before, is_lenient=True)
        others = keys[~is_own]
        offsets = np.interp(frames(others), self.change[:, 0], self.change[:, 1], left=0, right=0)
        for name in POINTS:
            others[name][offsets != 0, 1] += offsets[offsets != 0]
        # A key that was deleted since stays deleted.
        at = frames(self.after)
        is_wanted = np.where(
            places(at, frames(self.before)) >= 0, places(at, frames(keys[is_own])) >= 0, places(at, frames(keys)) < 0
        )
        result = in_order(others, self.after[is_wanted])
        return result, places(frames(result), frames(others)[offsets != 0]) >= 0


def _is_among(keys: Keys, others: Keys, is_lenient: bool = False) -> Mask:
    """Selection is no edit. If lenient, neither is what Blender does to automatic handles."""
    at = places(frames(keys), frames(others))
    if not len(others):
        return at >= 0
    twins = others[at]
    is_same = (at >= 0) & _is_equal(keys["co"][:, 1], twins["co"][:, 1])
    for name in (*OPTIONS, *SHAPES):
        is_same &= keys[name] == twins[name]
    for name in POINTS[1:]:
        if is_lenient:
            is_automatic = ~np.isin(keys[f"{name}_type"], (FREE, ALIGNED))
            is_same &= is_automatic | np.isclose(keys[name], twins[name], atol=1e-5, equal_nan=True).all(axis=1)
        else:
            is_same &= _is_equal(keys[name], twins[name]).all(axis=1)
    return is_same


def _is_equal(first: Floats, second: Floats) -> Mask:
    return np.isclose(first, second, rtol=0, atol=0, equal_nan=True)
