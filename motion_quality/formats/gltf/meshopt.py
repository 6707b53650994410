"""Unpacks a glTF's buffer views that are compressed with EXT_ or KHR_meshopt_compression, except normals and colors."""

from __future__ import annotations

import io
from collections import deque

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
_TRIANGLES, _SEQUENCE = b"\xe1", b"\xd1"  # the first bytes of the two kinds of indices
_RECENT = 16  # edges and vertices that a triangle can refer back to; also the size of the table of its codes
_FREE = 15  # the code of a vertex whose index is spelled out


def unpacked(data: bytes, count: int, stride: int, filter_name: str) -> bytes:
    """The bytes of `count` elements of `stride` bytes each. Raises InputError."""
    if data[:1] not in (*_VERSIONS, _TRIANGLES, _SEQUENCE) or filter_name not in ("NONE", "QUATERNION", "EXPONENTIAL"):
        raise InputError("The file is compressed with a kind of meshopt that cannot be read")
    try:
        if count * stride > _MOST_RATIO * len(data):
            raise ValueError("the data is too short")
        if data[:1] not in _VERSIONS:
            indices = _triangles(data, count // 3) if data[:1] == _TRIANGLES else _sequence(data, count)
            return np.array(indices, np.int64).astype({2: "<u2", 4: "<u4"}[stride]).tobytes()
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


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def _signed(zigzag: int) -> int:
    return ~(zigzag >> 1) if zigzag & 1 else zigzag >> 1


def _sequence(data: bytes, count: int) -> list[int]:
    """Each index is stored as its difference from one of two earlier ones."""
    stream, earlier, indices = io.BytesIO(data[1:]), [0, 0], []
    for _ in range(count):
        code = _varint(stream)
        earlier[code & 1] += _signed(code >> 1)
        indices.append(earlier[code & 1])
    return indices


def _triangles(data: bytes, count: int) -> list[int]:
    """One byte codes a triangle: as a recent edge and a third vertex, or as three vertices. Extra bytes follow."""
    stream, table, indices = io.BytesIO(data[1 + count :]), data[-_RECENT:], list[int]()
    edges, vertices = deque([(0, 0)] * _RECENT, _RECENT), deque([0] * _RECENT, _RECENT)
    unused = last = 0  # the next new vertex, and the last one that was spelled out
    for code in data[1 : 1 + count]:
        edge, kind = divmod(code, 16)
        # A vertex's code is 0 for a new one, _FREE, or else 1 more than its place among the recent ones.
        if edge < 15:
            corners, codes = list(edges[edge]), [_FREE if kind >= 13 else kind + bool(kind)]
        else:
            pair = table[kind] if kind < 14 else stream.read(1)[0]
            if kind >= 14 and not pair:
                unused = 0
            corners, codes = [], [_FREE if kind == 15 else 0, *divmod(pair, 16)]
        for vertex_code in codes:
            if vertex_code == 0:
                corners.append(unused)
                unused += 1
            elif vertex_code == _FREE:
                is_neighbor = edge < 15 and kind < 15
                last += (-1 if kind == 13 else 1) if is_neighbor else _signed(_varint(stream))
                corners.append(last)
            else:
                corners.append(vertices[vertex_code - 1])
        vertices.extendleft(v for v, c in zip(corners[-len(codes) :], codes, strict=True) if c in (0, _FREE))
        first, second, third = corners
        if edge == 15:
            edges.appendleft((second, first))
        edges.extendleft([(third, second), (first, third)])
        indices += corners
    return indices


def _quaternions(words: np.ndarray) -> np.ndarray:
    """Undoes the quaternion filter: three small components, then their scale and the index of the largest."""
    small = words[:, :3] / (words[:, 3:] | 3) / np.sqrt(2)
    parts = np.column_stack([np.sqrt(np.maximum(1 - (small**2).sum(axis=1), 0)), small])
    places = (np.arange(4) - (words[:, 3:] & 3)) % 4
    return np.round(np.take_along_axis(parts, places, axis=1) * np.iinfo("<i2").max).astype("<i2")
