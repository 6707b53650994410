"""Turns measurements into evidence for a state, and evidence into spans of time.

Evidence is the logarithm of how far a value lies inside its limit. Two conditions that must both hold give the
smaller of their evidence, and two of which one suffices give the larger.
"""

from __future__ import annotations

import numpy as np

from ..math import viterbi
from ..math.arrays import TINY, Floats, Mask

CERTAIN = 1.5  # the most evidence that one sample gives, so that a glitch cannot outweigh its neighbors
CHANGE_S = 0.02  # a change of state costs this long of evidence 1, so a clear step of 0.03 s is just believed
CONFIDENCE_GAIN = 3.0  # makes evidence 1, a value at 37 % of its limit, a confidence of 95 %


def below(values: Floats | float, limit: Floats | float) -> Floats:
    """Returns the evidence that the values lie below the limit."""
    return np.log(np.clip(np.maximum(limit, TINY) / np.maximum(values, TINY), np.exp(-CERTAIN), np.exp(CERTAIN)))


def of_mask(mask: Mask) -> Floats:
    return np.where(mask, CERTAIN, -CERTAIN)


def decoded(evidence: Floats, rate: float, change_s: float = CHANGE_S) -> Mask:
    """Returns the likeliest (N,) states."""
    return viterbi.decode(evidence / rate, change_s)


def confidence(evidence: Floats) -> float:
    return float(np.mean(1 / (1 + np.exp(-CONFIDENCE_GAIN * evidence))))
