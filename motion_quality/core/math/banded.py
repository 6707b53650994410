"""Symmetric, positive definite systems whose unknowns are tied only to those of the next two rows."""

from __future__ import annotations

import numpy as np

from .arrays import Floats


def solve(bands: Floats, right: Floats) -> Floats:
    """Returns the (N, K) unknowns, in time that is linear in N.

    `bands` (N, K, 3 K) holds each block of the diagonal, followed by the two blocks to its right.
    """
    count, width = right.shape
    rows = np.zeros((count + 2, width, 3 * width + 1))
    rows[:count, :, :-1], rows[:count, :, -1] = bands, right
    for row, following, after in zip(rows, rows[1:], rows[2:], strict=False):
        block, ties = row[:, :width], row[:, width:]
        # Rounding leaves a block a little unsymmetric, and that part would grow from row to row.
        solved = np.linalg.solve((block + block.T) / 2, ties)
        carried = ties[:, :-1].T @ solved
        following[:, : 2 * width] -= carried[:width, :-1]
        following[:, -1] -= carried[:width, -1]
        after[:, :width] -= carried[width:, width:-1]
        after[:, -1] -= carried[width:, -1]
        ties[:] = solved
    unknowns = np.zeros((count + 2, width))
    for at in range(count - 1, -1, -1):
        unknowns[at] = rows[at, :, -1] - rows[at, :, width:-1] @ unknowns[at + 1 : at + 3].ravel()
    return unknowns[:count]
