"""Arrays that know where in a file they lie. New values replace just those bytes, so all else is kept as it was."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.data.errors import InputError

MOST_BYTES = 2**30  # unpacked; an hour of SMPL-X at 120 Hz takes half of it
MOST_DIMENSIONS = 5


class LayoutError(InputError):
    """The file's layout cannot hold a result. The message says why."""


def refuse_beyond(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file holds more than {MOST_BYTES >> 20:,} MB, the most that is read; split it")


class Blob:
    """Bytes that are unpacked when they are first needed, and that may hold other blobs."""

    def __init__(self, load: Callable[[], bytes]) -> None:
        self._load = load
        self._edited: bytearray | None = None
        self._parts: dict[tuple[int, int], tuple[Blob, Callable[[bytes], bytes]]] = {}

    @cached_property
    def data(self) -> bytes:
        return self._load()

    def part(self, start: int, stop: int, load: Callable[[], bytes], pack: Callable[[bytes], bytes]) -> Blob:
        """The blob that these bytes encode. `pack` encodes it again."""
        return self._parts.setdefault((start, stop), (Blob(load), pack))[0]

    def editable(self) -> bytearray:
        if self._edited is None:
            self._edited = bytearray(self.data)
        return self._edited

    @property
    def is_edited(self) -> bool:
        return self._edited is not None or any(blob.is_edited for blob, _ in self._parts.values())

    def assembled(self) -> bytes:
        result = bytearray(self.data if self._edited is None else self._edited)
        for (start, stop), (blob, pack) in sorted(self._parts.items(), reverse=True):
            if blob.is_edited:
                result[start:stop] = pack(blob.assembled())
        return bytes(result)


@dataclass(eq=False)
class Place:
    """Where an array's values start. A reader may learn this only after it has met the array."""

    blob: Blob
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Array:
    """An array of numbers or text, whose shape is known before its values are unpacked."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _view: Callable[[bool], np.ndarray]  # of the values as they were read, or with True of those to write
    _is_edited: Callable[[], bool] = bool  # whether anything was stored in the bytes that it lies in

    @classmethod
    def at(
        cls, place: Place, shape: Any, dtype: np.dtype[Any], is_fortran: bool = False, steps: Any = None, skip: int = 0
    ) -> Array:
        """`steps` are the strides and `skip` is a further offset, both in values."""
        shape = tuple(shape)
        if dtype.hasobject or not all(type(size) is int and size >= 0 for size in (*shape, *(steps or ()), skip)):
            raise ValueError("an array has no valid shape")
        strides = steps and [step * dtype.itemsize for step in steps]

        is_broadcast = any(size > 1 and not step for size, step in zip(shape, steps or (), strict=False))

        def view(is_for_writing: bool) -> np.ndarray:
            if is_for_writing and is_broadcast:
                raise LayoutError("an array of it stores one value for many frames")
            data = place.blob.editable() if is_for_writing else place.blob.data
            start = place.offset + skip * dtype.itemsize
            # numpy checks no bounds against an empty buffer.
            return np.ndarray(shape, dtype, data or b"\0", start, strides or None, "F" if is_fortran else "C")

        return cls(shape, dtype, view, lambda: place.blob.is_edited and not is_broadcast)

    @classmethod
    def of_lists(cls, lists: list[Any]) -> Array | None:
        """Nested lists of numbers or of arrays. None for any other list."""
        shape: list[int] = []
        first: Any = lists
        while isinstance(first, list) and first and len(shape) < MOST_DIMENSIONS:
            shape.append(len(first))
            first = first[0]
        first = getattr(first, "value", first)  # of a pickle's record
        if not isinstance(first, int | float | Array):
            return None

        def view(is_for_writing: bool) -> np.ndarray:
            if is_for_writing:
                raise LayoutError("it keeps its motion in lists and not in arrays")
            return np.array(lists, float)

        return cls((*shape, *getattr(first, "shape", ())), np.dtype(float), view)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "iuf"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._view(False), dtype)

    __iter__ = None  # or a pickle could make Python walk through any number of rows that take no room

    def __getitem__(self, index: Any) -> Array:
        return self._seen(lambda values: values[index])

    def transposed(self, *axes: int) -> Array:
        return self._seen(lambda values: values.transpose(axes))

    def _seen(self, how: Callable[[np.ndarray], np.ndarray]) -> Array:
        shape = how(np.broadcast_to(False, self.shape)).shape
        return Array(shape, self.dtype, lambda is_for_writing: how(self._view(is_for_writing)), self._is_edited)

    def read(self) -> np.ndarray:
        """A copy of the values. Numbers come as float64."""
        refuse_beyond(self.size * max(self.dtype.itemsize, 8))
        return np.array(self._view(False), float if self.is_numeric else None, order="C")

    @property
    def is_changed(self) -> bool:
        """Whether new values were stored in it, or in another array that shares its bytes."""
        return self._is_edited() and self._view(True).tobytes() != self._view(False).tobytes()

    def store(self, values: np.ndarray, where: np.ndarray) -> None:
        """Writes the values where the mask, which broadcasts to them, is set. They may be shaped otherwise."""
        if where.any():
            if self.dtype.kind != "f":
                raise LayoutError("it keeps its motion in whole numbers")
            where = np.broadcast_to(where, values.shape).reshape(self.shape)
            np.copyto(self._view(True), values.reshape(self.shape), "same_kind", where)
