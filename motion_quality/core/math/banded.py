"""Symmetric, positive definite systems whose unknowns are tied only to those of the next two rows."""

from __future__ import annotations

import numpy as np

from .arrays import Floats


def solve(own: Floats, next_row: Floats, row_after: Floats, right: Floats) -> Floats:
    """Returns the (N, K) unknowns, in time that is linear in N.

    `own` holds the (N, K, K) blocks on the diagonal, and `next_row` the (N - 1, K, K) blocks to their right. The blocks
    to the right of those are diagonal, and `row_after` holds their (N - 2, K) diagonals.
    """
    count, width = right.shape
    # Rows taken in pairs make the system block tridiagonal. An odd count gets a last row that is tied to nothing.
    pairs = (count + 1) // 2
    if count % 2:
        own, right = np.concatenate([own, np.eye(width)[None]]), np.pad(right, ((0, 1), (0, 0)))
    next_row = np.pad(next_row, ((0, 2 * pairs - len(next_row)), (0, 0), (0, 0)))
    row_after = np.pad(row_after, ((0, 2 * pairs - len(row_after)), (0, 0))).reshape(pairs, 2 * width)

    # Each pair's ties to the next pair, with its right-hand side as a last column.
    ties, along = np.zeros((pairs, 2 * width, 2 * width + 1)), np.arange(2 * width)
    ties[:, width:, :width] = next_row[1::2]
    ties[:, along, along] = row_after
    ties[:, :, -1] = right.reshape(pairs, -1)
    block, carried = np.empty((2 * width, 2 * width)), np.zeros((2 * width, 2 * width + 1))
    for pair, tie in enumerate(ties):
        block[:width, :width], block[width:, width:] = own[2 * pair], own[2 * pair + 1]
        block[:width, width:], block[width:, :width] = next_row[2 * pair], next_row[2 * pair].T
        tie[:, -1] -= carried[:, -1]
        solved = np.linalg.solve(block - carried[:, :-1], tie)
        carried = tie[:, :-1].T @ solved
        tie[:] = solved

    unknowns = np.zeros((pairs + 1, 2 * width))
    for pair in range(pairs - 1, -1, -1):
        unknowns[pair] = ties[pair, :, -1] - ties[pair, :, :-1] @ unknowns[pair + 1]
    return unknowns.reshape(-1, width)[:count]
