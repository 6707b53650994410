"""Smoothing whose strength is estimated from the noise in the data.

The motion is modeled as having a random third derivative, and the noise as white. The likeliest ratio of
the two gives the strength, for each principal axis and each stretch of the data on its own.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from . import signals
from .arrays import TINY, Floats, length

ORDER = 3  # least jerk is how bodies move
BLOCK_SAMPLES = 192  # each gets its own strength; a larger one costs its cube
CUTOFFS = np.geomspace(0.004, 0.5, 40)  # tried, in cycles a sample
IMPACT_CUTOFFS = 2.2  # an impact shows in a reading with this many times the cutoff
IMPACT_SIGMAS = (3.0, 5.0)  # where that reading departs by more than noise explains, it takes over


def stiffness(cutoff: Floats | float) -> Floats:
    """Returns the smoothing weight that halves a wave of this many cycles a sample."""
    return (2 * np.sin(math.pi * np.minimum(cutoff, 0.5))) ** (-2.0 * ORDER)


def denoised(values: Floats, trust: Floats, highest_cutoff: float = 0.5, firmer: float = 1.0) -> Floats:
    """Smooths (N, K) values. `trust` (N,) is how many times less noisy each sample is than the noisiest.

    The cutoff found is held under `highest_cutoff`, then divided by `firmer`.
    """
    count = len(values)
    if count <= ORDER + 1:
        return values
    size = min(count, BLOCK_SAMPLES)
    taper = np.sin(math.pi * (np.arange(size) + 0.5) / size)[:, None] ** 4
    total, weights = np.zeros(values.shape), np.zeros((count, 1))
    for start in np.linspace(0, count - size, math.ceil(2 * (count - size) / size) + 1).round().astype(int):
        block = slice(start, start + size)
        total[block] += taper * _block(values[block], trust[block], highest_cutoff, firmer)
        weights[block] += taper
    return total / weights


def low_passed(values: Floats, cutoff: float) -> Floats:
    """(N, K) values through the same filter at a given cutoff, in cycles a sample, with no regard for impacts."""
    ends = np.linspace(values[0], values[-1], len(values))
    # Mirrored through both ends, the curve repeats without a break in its value or its speed.
    inner = values - ends
    spectrum = np.fft.rfft(np.concatenate([inner, -inner[-2:0:-1]]), axis=0)
    roughness = (2 * np.sin(np.linspace(0, math.pi / 2, len(spectrum)))) ** (2 * ORDER)
    return ends + np.fft.irfft(spectrum / (1 + stiffness(cutoff) * roughness)[:, None], axis=0)[: len(values)]


@lru_cache(maxsize=64)
def _modes(trust: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Returns the orthonormal modes of the weighted samples, without parabolas, and the roughness of each."""
    _, roughness, shapes = np.linalg.svd(np.diff(np.eye(len(trust)), ORDER, axis=0) / trust, full_matrices=False)
    return shapes, roughness**2


def _block(values: Floats, trust: Floats, highest_cutoff: float, firmer: float) -> Floats:
    shapes, roughness = _modes(tuple(trust))
    centered = values - values.mean(axis=0)
    steps = np.diff(signals.smooth(centered, len(values) / 30), axis=0)
    axes = np.linalg.eigh((steps - steps.mean(axis=0)).T @ steps)[1]
    amounts = shapes @ (trust[:, None] * (centered @ axes))

    spreads = 1 + 1 / (stiffness(CUTOFFS)[:, None] * roughness)
    noises = np.maximum((1 / spreads) @ amounts**2 / len(roughness), TINY**2)
    likeliest = np.argmin(len(roughness) * np.log(noises) + np.log(spreads).sum(axis=1)[:, None], axis=0)
    cutoffs = np.minimum(CUTOFFS[likeliest], highest_cutoff) / firmer

    def removed_share(cutoff: Floats) -> Floats:
        penalty = roughness[:, None] * stiffness(cutoff)
        return np.divide(penalty, 1 + penalty)

    firm, light = removed_share(cutoffs), removed_share(np.maximum(IMPACT_CUTOFFS * cutoffs, cutoffs.max()))
    noise, detail = (shapes.T @ (share * amounts) for share in (firm, firm - light))
    usual = max(float(np.median(length(detail))), TINY) / signals.MEDIAN_SIGMAS
    impact = signals.ease(length(detail) / usual, *IMPACT_SIGMAS)
    reach = 0.25 / float(cutoffs.max())
    kept = signals.smooth(signals.moving_max(impact, round(reach)), reach / 2)
    return values - ((noise - kept[:, None] * detail) / trust[:, None]) @ axes.T
