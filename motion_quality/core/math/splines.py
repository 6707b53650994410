"""Fits smooth cubic splines with few keys to sampled curves, all curves at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints, Mask, length

PINNED = 1e6  # the weight of what must hold, against a sample's
SLOPE_WEIGHT = 1e-3  # of a sample's; it settles a slope that no sample between two keys does
GROUP_KEYS = 4  # one of so many keys is tried at a time; a key's effect has died away two keys on
SHIFTS = (0.25, -0.25, 0.1, -0.1)  # of the way to the next key or back to the last, by which keys are tried elsewhere
MISFIT_POWER = 6  # high enough for the worst sample to count most, low enough for the others to show a way


@dataclass(frozen=True, eq=False)
class Fit:
    """Hermite splines through the keys of C curves, each of N samples with K components."""

    is_key: Mask  # (C, N)
    keys: Floats  # (keys, 2, K) the value and the slope per sample, curve after curve
    errors: Floats  # (C, N) the distance from each sample

    def of_curve(self, curve: int) -> tuple[Ints, Floats]:
        """Returns the samples that have a key, and those keys."""
        first, rows = np.count_nonzero(self.is_key[:curve]), np.flatnonzero(self.is_key[curve])
        return rows, self.keys[first : first + len(rows)]


@dataclass(frozen=True, eq=False)
class Curves:
    values: Floats  # (C, N, K); the first and the last are met exactly
    tolerances: Floats  # (C, N)
    is_loop: bool  # both ends get the same slope

    def fit(self, is_key: Mask) -> Fit:
        """Returns the least-squares fit with these keys, which include both ends of each curve."""
        count, width = self.values.shape[1:]
        values, at = self.values.reshape(-1, width), np.flatnonzero(is_key)
        segments = np.cumsum(is_key) - 1
        gaps = np.diff(at, append=at[-1] + 1)[segments]
        along = (np.arange(len(values)) - at[segments]) / gaps
        eased, back = along**2 * (3 - 2 * along), 1 - along
        basis = np.stack([1 - eased, gaps * along * back**2, eased, -gaps * along**2 * back], axis=1)

        weights = (self.tolerances.min(axis=1, keepdims=True) / self.tolerances) ** 2
        slope_weights, slopes = SLOPE_WEIGHT * weights, np.gradient(self.values, axis=1)
        weights[:, [0, -1]] = PINNED
        if self.is_loop:
            slope_weights[:, [0, -1]], slopes[:, [0, -1]] = PINNED, slopes[:, [0, -1]].mean(axis=1, keepdims=True)
        weighted = (basis * weights.reshape(-1, 1))[:, :, None]
        sums = np.add.reduceat(weighted * np.hstack([basis, values])[:, None], at)
        diagonal, right = sums[:, :2, :2].copy(), sums[:, :2, 4:].copy()
        diagonal[1:] += sums[:-1, 2:, 2:4]
        right[1:] += sums[:-1, 2:, 4:]
        diagonal[:, 1, 1] += slope_weights[is_key]
        right[:, 1] += slope_weights[is_key][:, None] * slopes[is_key]
        keys = _solved(diagonal, sums[:, :2, 2:4], right)
        pairs = np.concatenate([keys, np.roll(keys, -1, axis=0)], axis=1)
        shown = np.einsum("mb,mbk->mk", basis, pairs[segments])
        return Fit(is_key, keys, length(shown - values).reshape(-1, count))

    def refined(self, is_key: Mask) -> Fit:
        """Adds keys until every sample is within its tolerance."""
        while True:
            fit, at = self.fit(is_key), np.flatnonzero(is_key)
            misfits, ends = (fit.errors / self.tolerances).ravel(), np.append(at[1:], at[-1])
            is_split = (np.maximum(np.maximum.reduceat(misfits, at), misfits[ends]) > 1) & (ends - at > 1)
            if not is_split.any():
                return fit
            weights = misfits**2 + 1e-9
            middles = np.add.reduceat(weights * np.arange(len(weights)), at) / np.add.reduceat(weights, at)
            is_key = is_key.copy()
            is_key.flat[np.clip(middles.round().astype(int), at + 1, ends - 1)[is_split]] = True

    def thinning(self, fit: Fit) -> Iterator[Fit]:
        """Moves each key to where it fits best and drops those that are then spare. Yields the fit as it gets better.

        A neighbor's change may leave a sample slightly outside its tolerance, which `refined` mends.
        """
        for shift in SHIFTS:
            for phase in range(GROUP_KEYS):
                fit = self._tried(fit, phase, shift)
            for phase in range(GROUP_KEYS) if shift < 0 else ():
                fit = self._tried(fit, phase, None)
            yield fit

    def _tried(self, fit: Fit, phase: int, shift: float | None) -> Fit:
        """Shifts one key of each group, or without a shift drops it, and keeps the changes that pay."""
        at, count = np.flatnonzero(fit.is_key), fit.is_key.shape[1]
        chosen = np.arange(phase, len(at), GROUP_KEYS)
        chosen = chosen[(at[chosen] % count > 0) & (at[chosen] % count < count - 1)]
        if not len(chosen):
            return fit
        old, before, after = at[chosen], at[chosen - 1], at[chosen + 1]
        new = before
        if shift:
            step = np.ceil(abs(shift) * (after - old if shift > 0 else old - before)).astype(int)
            new = np.clip(old + step * int(np.sign(shift)), before + 1, after - 1)

        def changed(is_changed: Mask | slice) -> Fit:
            is_key = fit.is_key.copy()
            is_key.flat[old[is_changed]] = False
            is_key.flat[new[is_changed]] = True
            return self.fit(is_key)

        starts = np.maximum(at[np.maximum(chosen - GROUP_KEYS // 2, 0)], old - old % count)
        was, now = ((result.errors / self.tolerances).ravel() for result in (fit, changed(slice(None))))
        if shift:
            return changed(np.add.reduceat(now**MISFIT_POWER - was**MISFIT_POWER, starts) < 0)
        return changed(np.maximum.reduceat(now, starts) <= 1)


def _solved(diagonal: Floats, upper: Floats, right: Floats) -> Floats:
    """Solves a symmetric system of (n, 2, 2) blocks by cyclic reduction. `upper` ties each row to the next."""
    count = len(diagonal)
    if count == 1:
        return np.linalg.solve(diagonal, right)
    odd, even = count // 2, count - count // 2
    to_odd, to_even = upper[: 2 * odd : 2], upper[1::2]
    parts = np.linalg.solve(diagonal[1::2], np.concatenate([to_odd.swapaxes(1, 2), to_even, right[1::2]], axis=2))
    from_next, from_last = to_odd @ parts, (to_even.swapaxes(1, 2) @ parts)[: even - 1]
    diagonal, upper, right = diagonal[::2].copy(), np.zeros((even, 2, 2)), right[::2].copy()
    diagonal[:odd] -= from_next[..., :2]
    diagonal[1:] -= from_last[..., 2:4]
    upper[:odd] = -from_next[..., 2:4]
    right[:odd] -= from_next[..., 4:]
    right[1:] -= from_last[..., 4:]
    result = np.zeros((count + 1, *right.shape[1:]))
    result[:count:2] = _solved(diagonal, upper, right)
    result[1:count:2] = parts[..., 4:] - parts[..., :2] @ result[: 2 * odd : 2] - parts[..., 2:4] @ result[2::2]
    return result[:count]
