"""The likeliest sequence of states, given evidence for each sample and a cost for each change."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Ints, Mask


def decode(evidence: Floats, change_cost: float) -> Mask:
    """Returns the (N,) mask with the largest sum of evidence, less the cost of each change between true and false."""
    # The best sequence changes only where the evidence changes its sign, so each run of one sign is a single step.
    is_for = evidence > 0
    starts = np.concatenate([[0], (is_for[1:] != is_for[:-1]).nonzero()[0] + 1])[: len(evidence)]
    if len(starts) == 1:
        return np.full(len(evidence), evidence.sum() > 0)
    leads, lead = [], 0.0  # how far the best sequence that ends in true is ahead of the best that ends in false
    for total in np.add.reduceat(evidence, starts).tolist():
        lead = min(max(lead, -change_cost), change_cost) + total
        leads.append(lead)
    states = [lead > 0]
    for lead in leads[-2::-1]:
        states.append(lead > 0 if abs(lead) > change_cost else states[-1])
    return np.repeat(states[::-1], np.diff(starts, append=len(evidence)))


def cheapest(costs: Floats, changes: Floats) -> Ints:
    """Returns the (N,) states with the least sum of their (N, S) costs and the (S, S) costs of going between them."""
    total, origins = costs[0], []
    for cost in costs[1:]:
        options = total + changes
        origins.append(options.argmin(axis=1))
        total = options.min(axis=1) + cost
    states = [int(total.argmin())]
    for origin in reversed(origins):
        states.append(int(origin[states[-1]]))
    return np.array(states[::-1])
