import numpy as np
import pytest

from motion_quality.core.math import banded


@pytest.mark.parametrize("count", [1, 2, 3, 8, 9])
def test_it_agrees_with_a_dense_solver(count):
    random, width = np.random.default_rng(count), 4
    own = random.normal(size=(count, width, width))
    own = own @ own.swapaxes(1, 2) + 20 * np.eye(width)
    next_row, row_after = random.normal(size=(count - 1, width, width)), random.normal(size=(max(count - 2, 0), width))
    dense = np.zeros((count, width, count, width))
    for away, blocks in enumerate((own, next_row, row_after[..., None] * np.eye(width))):
        for row, block in enumerate(blocks):
            dense[row, :, row + away], dense[row + away, :, row] = block, block.T
    right = random.normal(size=(count, width))
    expected = np.linalg.solve(dense.reshape(count * width, -1), right.ravel())
    assert banded.solve(own, next_row, row_after, right).ravel() == pytest.approx(expected)
