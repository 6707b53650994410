"""Array types and vector helpers. Vectors lie along the last axis.

Poses are kept in Fortran's order, with time fastest. One component of one bone is then a single run in memory, and
numpy works on it several times as fast.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

TINY = 1e-12  # keeps divisions finite; far below any length or angle that matters
CACHED_VALUES, LONG_SAMPLES = 100_000, 2000  # with fewer, the calls cost more than the cache saves
UP = np.array([0.0, 0.0, 1.0])


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def stacked(parts: Sequence[Any]) -> Floats:
    """Stacks arrays of one shape along a new last axis."""
    result = np.empty((*np.shape(parts[0]), len(parts)), np.result_type(*parts), order="F")
    for at, part in enumerate(parts):
        result[..., at] = part
    return result


def by_bone(work: Callable[..., Floats]) -> Callable[..., Floats]:
    """Makes a function take long (N, B, K) arrays one bone at a time, which keeps the work in the CPU's cache."""

    @wraps(work)
    def split(*arrays: Floats) -> Floats:
        largest = max(arrays, key=np.size)
        if np.size(largest) < CACHED_VALUES or max(map(np.ndim, arrays)) != 3 or len(largest) < LONG_SAMPLES:
            return work(*arrays)
        count, bones = np.broadcast_shapes(*(np.shape(each)[:-1] for each in arrays))
        whole = [np.broadcast_to(each, (count, bones, np.shape(each)[-1])) for each in arrays]
        first = work(*(each[:, 0] for each in whole))
        result = np.empty((count, bones, first.shape[-1]), first.dtype, order="F")
        result[:, 0] = first
        for bone in range(1, bones):
            result[:, bone] = work(*(each[:, bone] for each in whole))
        return result

    return split


def cross(first: Floats, second: Floats) -> Floats:
    """The cross product, several times as fast as numpy's on small arrays."""
    (ax, ay, az), (bx, by, bz) = ((each[..., 0], each[..., 1], each[..., 2]) for each in (first, second))
    return stacked([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Normalizes the vectors. Zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), TINY)[..., None]


def flat(vectors: Floats) -> Floats:
    """Projects Z-up vectors onto the ground."""
    return vectors * np.array([1.0, 1.0, 0.0])
