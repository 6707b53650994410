"""Unpacks the curves of a glTF that is compressed with EXT_meshopt_compression. Meshes are not unpacked."""

from __future__ import annotations

import numpy as np

from ...core.data.errors import InputError

_VERSION_0 = 0xA0
_GROUP = 16  # values that share one bit width
_BLOCK_BYTES, _BLOCK_ELEMENTS = 8192, 256  # a block has at most so many of either
_MOST_RATIO = 64  # no data packs tighter than two bits for a group


def unpacked(data: bytes, count: int, stride: int, filter_name: str) -> bytes:
    """The bytes of `count` elements of `stride` bytes each. Raises InputError."""
    if data[:1] != bytes([_VERSION_0]) or filter_name not in ("NONE", "QUATERNION", "EXPONENTIAL"):
        raise InputError("The file's curves are compressed with a kind of meshopt that cannot be read")
    try:
        if count * stride > _MOST_RATIO * len(data):
            raise ValueError("the data is too short")
        elements = _elements(data, count, stride)
        if filter_name == "QUATERNION":
            return _quaternions(elements.view("<i2")).tobytes()
        if filter_name == "EXPONENTIAL":
            words = elements.view("<i4")
            return np.ldexp((words << 8) >> 8, words >> 24).astype("<f4").tobytes()
        return elements.tobytes()
    except (ValueError, IndexError) as error:
        raise InputError("The file's meshopt data is damaged") from error


def _elements(data: bytes, count: int, stride: int) -> np.ndarray:
    """(count, stride) bytes. Each is stored as its difference from the same byte of the element before."""
    codes, at = np.zeros((count, stride), np.uint8), 1
    block = min(_BLOCK_BYTES // stride // _GROUP * _GROUP, _BLOCK_ELEMENTS)
    for start in range(0, count, block):
        size = min(block, count - start)
        groups = -(-size // _GROUP)
        for byte in range(stride):
            header, at = data[at : (end := at + -(-groups // 4))], end
            column: list[int] = []
            for group in range(groups):
                values, at = _group(data, at, (0, 2, 4, 8)[header[group // 4] >> (2 * (group % 4)) & 3])
                column += values
            codes[start : start + size, byte] = column[:size]
    steps = np.where(codes & 1, ~(codes >> 1), codes >> 1)
    return np.cumsum(steps, axis=0, dtype=np.uint8) + np.frombuffer(data[-stride:], np.uint8)


def _group(data: bytes, at: int, bits: int) -> tuple[list[int], int]:
    """A group's values, and where the next one starts. The largest short value stands for a whole byte that follows."""
    if bits == 0:
        return [0] * _GROUP, at
    packed, at, largest = data[at : at + 2 * bits], at + 2 * bits, 2**bits - 1
    values = [byte >> shift & largest for byte in packed for shift in range(8 - bits, -1, -bits)]
    for place in (place for place, value in enumerate(values) if value == largest and bits < 8):
        values[place], at = data[at], at + 1
    return values, at


def _quaternions(words: np.ndarray) -> np.ndarray:
    """Each has its three smallest components, and a word that gives their scale and the place of the largest."""
    small = words[:, :3] / (words[:, 3:] | 3) / np.sqrt(2)
    parts = np.column_stack([np.sqrt(np.maximum(1 - (small**2).sum(axis=1), 0)), small])
    places = (np.arange(4) - (words[:, 3:] & 3)) % 4
    return np.round(np.take_along_axis(parts, places, axis=1) * np.iinfo("<i2").max).astype("<i2")
