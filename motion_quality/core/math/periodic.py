"""Makes sampled values repeat. A lap's last sample is the next lap's first."""

from __future__ import annotations

import numpy as np

from . import signals
from .arrays import Floats


def bridged(values: Floats, goal: Floats, slope: Floats, count: int) -> Floats:
    """(N, K) values with `count` more samples, which lead smoothly to the goal and arrive at this slope."""
    along = np.arange(1, count + 1)[:, None] / max(count, 1)
    return np.concatenate(
        [values, signals.hermite(values[-1], goal, (values[-1] - values[-2]) * count, slope * count, along)]
    )


def travel(values: Floats, period: int) -> Floats:
    """Returns the (K,) change of (N, K) values in a lap of `period` samples, which is N - 1 or N.

    Without the repeated sample, only values that go one way for most of their range are taken to travel.
    """
    if period < len(values):
        return values[period] - values[0]
    change = values[-1] - values[0] + (values[-1] - values[-2] + values[1] - values[0]) / 2
    return np.where(np.abs(change) > np.ptp(values, axis=0) / 2, change, 0)


def closed(values: Floats, travel: Floats, kink: Floats | None = None, reach: int = 0) -> Floats:
    """(N, K) values whose last is their first plus the travel. The gap is spread evenly, which adds no jolt.

    `kink` (K,) is how much faster they arrive than they start. Both ends give way to that within `reach` samples.
    """
    at = np.arange(len(values))
    result = values - np.outer(at / at[-1], values[-1] - values[0] - travel)
    if kink is None:
        return result
    bump = at * np.maximum(1 - at / max(min(reach, at[-1] / 2), 2), 0) ** 2
    return result + np.outer(bump + bump[::-1], kink) / (2 * bump[1])
