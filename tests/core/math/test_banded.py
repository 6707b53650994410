import numpy as np
import pytest

from motion_quality.core.math import banded


def bands_of(dense, width):
    padded = np.pad(dense, ((0, 0), (0, 2 * width)))
    return np.stack([padded[at : at + width, at : at + 3 * width] for at in range(0, len(dense), width)])


@pytest.mark.parametrize("count", [1, 2, 3, 8, 9])
def test_it_agrees_with_a_dense_solver(count):
    random, width = np.random.default_rng(count), 4
    dense = random.normal(size=(count * width, count * width))
    rows = np.arange(count * width) // width
    dense = (dense + dense.T) * (np.abs(rows[:, None] - rows) <= 2) + 20 * np.eye(count * width)
    right = random.normal(size=(count, width))
    assert banded.solve(bands_of(dense, width), right).ravel() == pytest.approx(np.linalg.solve(dense, right.ravel()))


def test_a_long_and_stiff_system_stays_exact():
    """Strong terms on the speeds of a few turning directions, and weak ones on the accelerations, as in the solver."""
    random, count, width = np.random.default_rng(0), 120, 6
    axes = np.sin(np.arange(count)[:, None, None] / 9 + random.uniform(0, 6, (4, width)))
    seen = np.einsum("nm,nrk->nrmk", np.eye(count), axes).reshape(count, 4, -1)
    speeds = 1e4 * np.diff(seen, axis=0).reshape(-1, count * width)
    bends = 10 * np.kron(np.diff(np.eye(count), 2, axis=0), np.eye(width))
    dense = speeds.T @ speeds + bends.T @ bends + np.eye(count * width)
    true = random.normal(size=(count, width))
    assert banded.solve(bands_of(dense, width), (dense @ true.ravel()).reshape(true.shape)) == pytest.approx(
        true, abs=1e-4
    )
