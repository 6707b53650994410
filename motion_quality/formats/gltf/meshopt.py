"""Unpacks the curves of a glTF that is compressed with EXT_ or KHR_meshopt_compression. Meshes are not unpacked."""

from __future__ import annotations

import io

import numpy as np

from ...core.data.errors import InputError

_VERSIONS = {b"\xa0": 0, b"\xa1": 1}  # by the first byte
_GROUP = 16  # values that share one bit width
_BLOCK_BYTES, _BLOCK_ELEMENTS = 8192, 256  # a block has at most so many of either
_MOST_RATIO = 1024  # no data packs tighter than two bits for a byte of each element in a block
_WIDTHS_0 = (0, 2, 4, 8)  # the bit widths that a group can choose from in version 0
_WIDTHS_1 = ((0, 1, 2, 4), (1, 2, 4, 8))  # and in version 1, by the column's control value
_ZEROS, _LITERAL = 2, 3  # the other control values
_BYTE_DELTAS, _WORD_DELTAS, _XOR = 0, 1, 2  # how each four bytes of an element follow from the element before


def unpacked(data: bytes, count: int, stride: int, filter_name: str) -> bytes:
    """The bytes of `count` elements of `stride` bytes each. Raises InputError."""
    if data[:1] not in _VERSIONS or filter_name not in ("NONE", "QUATERNION", "EXPONENTIAL"):
        raise InputError("The file's curves are compressed with a kind of meshopt that cannot be read")
    try:
        if count * stride > _MOST_RATIO * len(data):
            raise ValueError("the data is too short")
        elements = _elements(data, count, stride, _VERSIONS[data[:1]])
        if filter_name == "QUATERNION":
            return _quaternions(elements.view("<i2")).tobytes()
        if filter_name == "EXPONENTIAL":
            words = elements.view("<i4")
            return np.ldexp((words << 8) >> 8, words >> 24).astype("<f4").tobytes()
        return elements.tobytes()
    except (ValueError, LookupError) as error:
        raise InputError("The file's meshopt data is damaged") from error


def _elements(data: bytes, count: int, stride: int, version: int) -> np.ndarray:
    """(count, stride) bytes. The data ends with the element before the first, and in version 1 with the modes."""
    tail = data[-stride - stride // 4 :] if version else data[-stride:] + bytes(stride // 4)
    codes = _codes(io.BytesIO(data[1:]), count, stride, version)
    for at, mode in zip(range(0, stride, 4), tail[stride:], strict=True):
        kind = {_BYTE_DELTAS: "u1", _WORD_DELTAS: "<u2", _XOR: "<u4"}[mode & 3]
        steps, start = codes[:, at : at + 4].view(kind), np.frombuffer(tail[at : at + 4], kind)
        if mode & 3 == _XOR:
            turn = mode >> 4
            steps[:] = np.bitwise_xor.accumulate(steps >> turn | steps << (32 - turn) % 32, axis=0) ^ start
        else:
            steps[:] = np.cumsum(np.where(steps & 1, ~(steps >> 1), steps >> 1), axis=0, dtype=kind) + start
    return codes


def _codes(stream: io.BytesIO, count: int, stride: int, version: int) -> np.ndarray:
    """(count, stride) the stored differences. They come in blocks of elements, and in each block column by column."""
    codes = np.zeros((count, stride), np.uint8)
    block = min(_BLOCK_BYTES // stride // _GROUP * _GROUP, _BLOCK_ELEMENTS)
    for start in range(0, count, block):
        size = min(block, count - start)
        for byte, control in enumerate(_pairs(stream, stride) if version else [0] * stride):
            if control == _LITERAL:
                codes[start : start + size, byte] = list(stream.read(size))
            elif control != _ZEROS:
                widths = _WIDTHS_1[control] if version else _WIDTHS_0
                groups = [_group(stream, widths[choice]) for choice in _pairs(stream, -(-size // _GROUP))]
                codes[start : start + size, byte] = np.ravel(groups)[:size]
    return codes


def _pairs(stream: io.BytesIO, count: int) -> list[int]:
    """Reads so many values of two bits."""
    packed = stream.read(-(-count // 4))
    return [packed[at // 4] >> 2 * (at % 4) & 3 for at in range(count)]


def _group(stream: io.BytesIO, bits: int) -> list[int]:
    """Reads a group's values. The largest value of a short width stands for a whole byte that follows the group."""
    if bits == 0:
        return [0] * _GROUP
    largest, shifts = 2**bits - 1, range(8) if bits == 1 else range(8 - bits, -1, -bits)
    values = [byte >> shift & largest for byte in stream.read(2 * bits) for shift in shifts]
    return [stream.read(1)[0] if value == largest and bits < 8 else value for value in values]


def _quaternions(words: np.ndarray) -> np.ndarray:
    """Undoes the quaternion filter: three small components, then their scale and the index of the largest."""
    small = words[:, :3] / (words[:, 3:] | 3) / np.sqrt(2)
    parts = np.column_stack([np.sqrt(np.maximum(1 - (small**2).sum(axis=1), 0)), small])
    places = (np.arange(4) - (words[:, 3:] & 3)) % 4
    return np.round(np.take_along_axis(parts, places, axis=1) * np.iinfo("<i2").max).astype("<i2")
