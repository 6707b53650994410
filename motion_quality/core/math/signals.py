"""Filters along the first axis. Widths are in samples."""

from __future__ import annotations

import numpy as np

from .arrays import TINY, Floats, Ints, Mask, length

MEDIAN_SIGMAS = 1.2  # the median length of Gaussian noise on two or three axes, in its sigmas
SPLINE_ROUNDS = 16  # each halves the error of a spline's slopes
GAUSSIAN_REACH_SIGMAS = 3  # the tails beyond hold 0.3 % of the weight


def smooth(values: Floats, sigma: float) -> Floats:
    """Gaussian blur. The ends keep their value and slope, so steady motion stays steady."""
    reach = min(int(GAUSSIAN_REACH_SIGMAS * sigma + 0.5), len(values) - 1)
    if reach < 1:
        return values
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    weights /= weights.sum()
    padded = np.empty((len(values) + 2 * reach, *values.shape[1:]), order="F")
    padded[:reach], padded[-reach:] = 2 * values[0] - values[reach:0:-1], 2 * values[-1] - values[-2 : -reach - 2 : -1]
    padded[reach:-reach] = values
    if not padded.size:
        return np.zeros(values.shape)
    # All columns in one run. Their padding keeps them apart.
    blurred = np.correlate(padded.ravel("F"), weights, "same").reshape(padded.shape, order="F")
    return blurred[reach:-reach]


def derivative(values: Floats, rate: float) -> Floats:
    """Change per second."""
    slopes = np.zeros(values.shape, np.result_type(values, np.float32), order="F")
    if len(values) > 1:  # as `np.gradient`, which is slow on a short clip
        slopes[1:-1] = (values[2:] - values[:-2]) * (rate / 2)
        slopes[0], slopes[-1] = (values[1] - values[0]) * rate, (values[-1] - values[-2]) * rate
    return slopes


def moving_mean(values: Floats | Mask, reach: int) -> Floats:
    """Mean over `reach` samples on each side; the window shrinks at the ends."""
    count, reach = len(values), min(reach, len(values))
    sums = np.empty((count + 2 * reach + 1, *values.shape[1:]), order="F")
    sums[: reach + 1] = 0
    np.cumsum(values, axis=0, dtype=float, out=sums[reach + 1 : count + reach + 1])
    sums[count + reach + 1 :] = sums[count + reach]
    at = np.arange(count)
    widths = np.minimum(at + reach + 1, count) - np.maximum(at - reach, 0)
    return (sums[2 * reach + 1 :] - sums[:count]) / widths.reshape(-1, *[1] * (values.ndim - 1))


def difference(values: Floats, order: int, stride: int = 1) -> Floats:
    """Central difference of even `order` over samples `stride` apart; zero where it would pass an end."""
    if len(values) <= order * stride:
        return np.zeros(values.shape)
    result = values
    for _ in range(order):
        result = result[stride:] - result[:-stride]
    padded, reach = np.zeros(values.shape, order="F"), order * stride // 2
    padded[reach : len(values) - reach] = result
    return padded


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(total, total[-1] / 2)]])


def ease(values: Floats | Ints, start: float, end: float, is_gentle: bool = False) -> Floats:
    """Rises from 0 at the start to 1 at the end. Its slope is continuous, and unless gentle so is its curvature."""
    along = np.clip((values - start) / max(end - start, TINY), 0, 1)
    return along**2 * (3 - 2 * along) if is_gentle else along**3 * (10 + along * (6 * along - 15))


def moving_max(values: Floats, reach: int) -> Floats:
    """The maximum over `reach` samples on each side."""
    result, covered = np.concatenate([values[:1].repeat(reach, axis=0), values, values[-1:].repeat(reach, axis=0)]), 1
    while step := min(covered, 2 * reach + 1 - covered):  # each round doubles the window
        result, covered = np.maximum(result[:-step], result[step:]), covered + step
    return result


def moving_range(values: Floats, reach: int) -> Floats:
    """(N,) the diagonal of the box that (N, K) points fill over `reach` samples on each side."""
    return length(moving_max(values, reach) + moving_max(-values, reach))


def interpolated(at: Floats | Ints, known: Floats | Ints, values: Floats) -> Floats:
    """`np.interp` for each column of (N, K) values."""
    return np.stack([np.interp(at, known, column) for column in values.T], axis=1)


def resampled(values: Floats, at: Floats) -> Floats:
    """(N, K) values at fractional samples, along the Catmull-Rom spline through them."""
    at = np.clip(at, 0, len(values) - 1)
    low = np.minimum(at.astype(int), len(values) - 2)
    slopes = np.gradient(values, axis=0)
    return hermite(values[low], values[low + 1], slopes[low], slopes[low + 1], (at - low)[:, None])


def hermite(start: Floats, end: Floats, leaving: Floats, arriving: Floats, along: Floats) -> Floats:
    """The cubic with these slopes at its ends, from 0 to 1 along it."""
    rise = end - start
    bulge = (1 - along) * (leaving - rise) - along * (arriving - rise)
    return start + along * (rise + (1 - along) * bulge)


def splined(values: Floats, at: Floats) -> Floats:
    """(N, K) values at fractional samples, along the cubic spline whose acceleration never breaks."""
    slopes, wanted = np.gradient(values, axis=0, edge_order=2 if len(values) > 2 else 1), 3 * (values[2:] - values[:-2])
    for _ in range(SPLINE_ROUNDS):
        slopes[1:-1] = (wanted - slopes[:-2] - slopes[2:]) / 4
    low = np.clip(at.astype(int), 0, len(values) - 2)
    return hermite(values[low], values[low + 1], slopes[low], slopes[low + 1], (at - low)[:, None])


def peaks(places: Floats, values: Floats, most: int) -> tuple[Floats, Floats]:
    """Thins a plot to about `most` points, keeping the largest value of each stretch."""
    starts = np.arange(0, len(values), len(values) // most + 1)
    return places[starts], np.maximum.reduceat(values, starts)


def faded(mask: Mask, reach: int) -> Floats:
    """Returns an (N,) weight that is 1 on the mask, and eases to 0 over `reach` samples beside it."""
    half = (reach + 1) // 2
    return ease(moving_mean(moving_max(mask.astype(float), half), half), 0, 1, is_gentle=True)
