"""Array types and vector helpers. Vectors lie along the last axis.

Poses are kept in Fortran's order, with time fastest. One component of one bone is then a single run in memory, and
numpy works on it several times as fast.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Planar: TypeAlias = NDArray[np.complexfloating[Any, Any]]

TINY = 1e-12  # keeps divisions finite; far below any length or angle that matters
CACHED_VALUES, LONG_SAMPLES = 100_000, 2000  # with fewer, the calls cost more than the cache saves
BATCH_SAMPLES = 12_000  # of all the bones that are worked on at once; more would not stay in the CPU's cache
UP = np.array([0.0, 0.0, 1.0])


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)


def components(vectors: Floats) -> list[Floats]:
    """Splits the last axis, which `stacked` puts together again."""
    return [vectors[..., part] for part in range(vectors.shape[-1])]


def stacked(parts: Sequence[Any]) -> Floats:
    """Stacks arrays of one shape along a new last axis."""
    if np.ndim(parts[0]) < 2:
        return np.array(parts).T
    result = np.empty((*np.shape(parts[0]), len(parts)), np.result_type(*parts), order="F")
    for at, part in enumerate(parts):
        result[..., at] = part
    return result


def by_bone(work: Callable[..., Floats]) -> Callable[..., Floats]:
    """Makes a function of one or two arrays take long (N, B, K) arrays bone by bone, within the CPU's cache."""

    @wraps(work)
    def split(*arrays: Floats) -> Floats:
        largest = arrays[0] if arrays[0].size > arrays[-1].size else arrays[-1]
        if largest.size < CACHED_VALUES or max(map(np.ndim, arrays)) != 3 or len(largest) < LONG_SAMPLES:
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


def batches(bones: int, samples: int) -> Iterator[slice]:
    """Splits so many bones into groups to work on at once: many bones of a short clip, or one of a long clip."""
    size = max(BATCH_SAMPLES // max(samples, 1), 1)
    return (slice(start, min(start + size, bones)) for start in range(0, bones, size))


def of_bones(values: Floats, bones: Sequence[int]) -> Floats:
    """`values[:, bones]` in Fortran's order. The result may be a view."""
    if len(bones) and list(bones) == list(range(bones[0], bones[0] + len(bones))):
        return values[:, bones[0] : bones[0] + len(bones)]
    return np.take(values.T, bones, axis=-2).T


def median(values: Floats) -> Any:
    """`np.median` along the first axis, several times as fast on the few samples of one contact."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def percentile(values: Floats, percent: float) -> Any:
    """Likewise for `np.percentile`."""
    ordered, (low, share) = np.sort(values, axis=0), divmod((len(values) - 1) * percent / 100, 1)
    below, above = ordered[int(low)], ordered[min(int(low) + 1, len(values) - 1)]
    return below + share * (above - below)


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


def planar(vectors: Floats) -> Planar:
    """Returns Z-up vectors along the ground as complex numbers, which a product turns."""
    return vectors[..., 0] + 1j * vectors[..., 1]


def from_planar(points: Planar) -> Floats:
    return np.stack([points.real, points.imag, 0 * points.real], axis=-1)
