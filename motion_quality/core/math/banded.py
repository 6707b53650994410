"""Symmetric, positive definite systems whose unknowns are tied only to those of the next two rows."""

from __future__ import annotations

import numpy as np

from .arrays import Floats

GROUP_UNKNOWNS = 32  # eliminated at once; with fewer, numpy's calls cost more than their arithmetic


def solve(bands: Floats, right: Floats) -> Floats:
    """Returns the (N, K) unknowns, in time that is linear in N.

    `bands` (N, K, 3 K) holds each block of the diagonal, followed by the two blocks to its right.
    """
    count, width = right.shape
    group = max(GROUP_UNKNOWNS // width, 2)
    size, tied = group * width, 2 * width
    # For each group of rows: its block of the diagonal, its ties to the next group, and its right-hand side.
    groups = np.zeros((-(-count // group), size, size + tied + 1))
    groups[-1, :, :size] = np.eye(size)  # for the rows that fill up the last group
    for at in range(group):
        rows = groups[: len(bands[at::group]), at * width : (at + 1) * width]
        rows[..., at * width : (at + 3) * width], rows[..., -1] = bands[at::group], right[at::group]
    is_upper, carried = np.triu(np.ones((size, size), bool)), np.zeros((tied, tied + 1))
    for rows in groups:
        rows[:tied, :tied] -= carried[:, :-1]
        rows[:tied, -1] -= carried[:, -1]
        block, ties = rows[:, :size], rows[:, size:]
        solved = np.linalg.solve(np.where(is_upper, block, block.T), ties)
        carried = ties[-tied:, :-1].T @ solved[-tied:]
        ties[:] = solved
    unknowns = np.zeros((len(groups) + 1, size))
    for at in range(len(groups) - 1, -1, -1):
        unknowns[at] = groups[at, :, -1] - groups[at, :, size:-1] @ unknowns[at + 1, :tied]
    return unknowns.reshape(-1, width)[:count]
