"""Where a path shakes: quick motion that keeps reversing and lasts."""

from __future__ import annotations

import math

import numpy as np

from ..math import signals
from ..math.arrays import TINY, Floats, Mask, dot, length

ORDER = 4  # of the difference; it all but cancels the smooth motion of a body
NOISE_GAIN = math.sqrt(70)  # what that difference makes of white noise of size 1
SLOWEST_RATE_HZ = 24.0  # faster clips are also read at rates down to this, so a 10 Hz shake counts at any rate
RATE_STEP = 1.5  # between those rates; each sees shaking from a third to a half of itself
WINDOW_S = 0.3  # an impact dies away sooner
MIN_WINDOW_SAMPLES = 11  # over twice the 5 that one spike disturbs
SUSTAINED_SHARE = 0.7  # of a window's samples that must be over the limit
REVERSAL_COSINE = -0.5  # shaking turns back at each sample: noise gives -0.8, performed motion more than this
PERFORMED_SMOOTHING = 1.0  # Gaussian sigma in samples; leaves the performance and little of the noise
LEAK_SHARE = 0.4  # brisk motion leaks up to this share of its acceleration into the difference


def shakes(path: Floats, limit: float, rate: float) -> Mask:
    """(N,) where a path in cm shakes by more than the limit."""
    return np.any([shaking_sizes(path, stride, limit, rate) > 0 for stride in strides_for(rate)], axis=0)


def strides_for(rate: float) -> list[int]:
    strides = [1]
    while (following := max(int(strides[-1] * RATE_STEP), strides[-1] + 1)) <= rate / SLOWEST_RATE_HZ:
        strides.append(following)
    return strides


def shaking_sizes(path: Floats, stride: int, limit: float, rate: float) -> Floats:
    """(N,) the size of the shaking where it is sustained, else zero."""
    reach = max(round(WINDOW_S * rate / 2), stride * (MIN_WINDOW_SAMPLES // 2))
    wobble = signals.difference(path, ORDER, stride) / NOISE_GAIN
    sizes = length(wobble)
    if not _is_sustained(sizes > limit, reach).any():
        return np.zeros(len(path))
    performed = length(signals.difference(signals.smooth(path, PERFORMED_SMOOTHING * stride), 2, stride))
    sustained = _is_sustained(sizes > limit + LEAK_SHARE * signals.moving_mean(performed, reach), reach)
    following = np.roll(wobble, -stride, axis=0)
    cosines = dot(wobble, following) / np.maximum(sizes * length(following), TINY)
    sustained &= signals.moving_mean(cosines, reach) < REVERSAL_COSINE
    return sizes * (signals.moving_mean(sustained, reach) > 0)


def _is_sustained(is_over: Mask, reach: int) -> Mask:
    # The padding keeps a window that is cut short by the clip's end from filling more easily.
    padding = np.zeros(reach, bool)
    return signals.moving_mean(np.concatenate([padding, is_over, padding]), reach)[reach:-reach] >= SUSTAINED_SHARE
