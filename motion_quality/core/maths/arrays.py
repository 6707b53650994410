"""Array types and vector helpers. Vectors lie along the last axis."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

TINY = 1e-12  # keeps divisions finite; far below any length or angle that matters
UP = np.array([0.0, 0.0, 1.0])


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def cross(first: Floats, second: Floats) -> Floats:
    """Several times as quick as numpy's on the small arrays of a fix."""
    (ax, ay, az), (bx, by, bz) = ((each[..., 0], each[..., 1], each[..., 2]) for each in (first, second))
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), TINY)[..., None]


def flat(vectors: Floats) -> Floats:
    """The part along the ground of Z-up vectors."""
    return vectors * np.array([1.0, 1.0, 0.0])
