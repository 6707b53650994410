"""Turns triangles into a filled volume. They need not be closed, and their normals do not matter."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Ints, Mask, length

POINTS_PER_CELL = 6  # on a cell's worth of surface, so that hardly a cell is missed
SPREAD = np.array([0.7548776662, 0.5698402910])  # steps of the R2 sequence, which covers a square evenly
LEAST_WALLS = 5  # of a cell's six ways out; a sleeve or a robe is open at one end
BATCH_PAIRS = 2_000_000  # of distances that are held at once


def areas(corners: Floats) -> Floats:
    """Returns the (T,) areas of (T, 3, 3) triangles."""
    return length(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2


def scatter(corners: Floats, cell: float) -> tuple[Floats, Ints, Ints]:
    """Returns points all over (T, 3, 3) triangles, with each one's triangle and its nearest corner of that."""
    longest = length(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    counts = np.ceil(POINTS_PER_CELL * areas(corners) / cell**2 + 2 * longest / cell).astype(int)
    triangles = np.repeat(np.arange(len(corners)), counts)
    shares = np.outer(np.arange(len(triangles)), SPREAD) % 1
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
    return np.einsum("pc,pcx->px", shares, corners[triangles]), triangles, shares.argmax(axis=1)


def walls(shell: Mask) -> Ints:
    """Returns (3, X, Y, Z): along each axis, on how many of a cell's two sides the shell lies."""
    before = [np.logical_or.accumulate(shell, axis) for axis in range(3)]
    after = [np.flip(np.logical_or.accumulate(np.flip(shell, axis), axis), axis) for axis in range(3)]
    return np.array(before, np.int8) + np.array(after, np.int8)


def filled(shell: Mask) -> Mask:
    return walls(shell).sum(axis=0) >= LEAST_WALLS


def grown(cells: Mask, steps: int = 1) -> Mask:
    """Adds the cells that are up to this many steps along the axes away."""
    for _ in range(steps):
        before, cells = cells, cells.copy()
        for axis in range(3):
            source, target = np.moveaxis(before, axis, 0), np.moveaxis(cells, axis, 0)
            target[1:] |= source[:-1]
            target[:-1] |= source[1:]
    return cells


def nearest(points: Floats, among: Floats) -> Ints:
    """Returns the index of the nearest of (S, 3) points for each of (P, 3)."""
    middle = among.mean(axis=0)
    points, among = (points - middle).astype(np.float32), (among - middle).astype(np.float32)
    # The nearest has the greatest p.s - s.s / 2, which is one product of matrices.
    left = np.column_stack([points, np.ones(len(points), np.float32)])
    right = np.vstack([among.T, -(among**2).sum(axis=1) / 2])
    step = BATCH_PAIRS // len(among) + 1
    return np.concatenate([(left[start : start + step] @ right).argmax(axis=1) for start in range(0, len(left), step)])
