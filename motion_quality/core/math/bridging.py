"""Interpolates motion across samples that are missing or wrong."""

from __future__ import annotations

import math

import numpy as np

from . import signals, spans
from .arrays import Floats, Mask

CONTEXT_CYCLES = 1.5  # of the cutoff: how far on each side the motion is read
SLACK_ORDER_SHARE = 0.15  # of the cutoff; slower than this the bridge has least acceleration, so it cannot swing out
MOST_UNKNOWNS = 200  # a longer gap is solved at a lower rate


def bridged(values: Floats, is_missing: Mask, cutoff: float) -> Floats:
    """Fills each gap in (N, K) values with least jerk. Speeds beside it are read below `cutoff` cycles a sample."""
    result = values.copy()
    for gap in spans.runs(is_missing) if not is_missing.all() else ():
        stride = math.ceil(spans.size(gap) / MOST_UNKNOWNS)
        around = spans.widened(gap, max(math.ceil(CONTEXT_CYCLES / cutoff), 3 * stride))
        at = np.arange(len(values))[around]
        kept = np.unique([*at[::stride], at[-1]])
        fitted = _fitted(values[kept], ~is_missing[kept], cutoff * stride)
        fitted = signals.interpolated(at, kept, fitted)
        # The fit passes beside noisy samples, and the bridge has to meet them.
        known = ~is_missing[around]
        misses = (values[around] - fitted)[known]
        fitted += signals.interpolated(at, at[known], misses)
        result[gap] = fitted[spans.shifted(gap, -around.start)]
    return result


def _fitted(values: Floats, is_known: Mask, cutoff: float) -> Floats:
    identity, scale = np.eye(len(values)), 2 * math.sin(math.pi * min(cutoff, 0.5))
    rough = np.concatenate(
        [np.diff(identity, 3, axis=0) / scale**3, np.diff(identity, 2, axis=0) * SLACK_ORDER_SHARE / scale**2]
    )
    wanted = np.concatenate([values[is_known], np.zeros((len(rough), values.shape[1]))])
    return np.linalg.lstsq(np.concatenate([identity[is_known], rough]), wanted, rcond=None)[0]
