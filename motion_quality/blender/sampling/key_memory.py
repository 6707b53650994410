"""Reads a long curve's keys where they lie in memory, ten times as fast as `foreach_get`. It never writes."""

from __future__ import annotations

import ctypes
import zlib
from functools import cache
from typing import Any

import bpy
import numpy as np

FEWEST_KEYS = 200  # with fewer, checking the layout costs more than it saves
KEY_BYTES = 72
_POINT = (np.float32, 2)
_KEY = np.dtype(
    {
        "names": ["handle_left", "co", "handle_right", "interpolation", "easing"],
        "formats": [_POINT, _POINT, _POINT, np.uint8, np.uint8],
        "offsets": [0, 12, 24, 48, 55],
        "itemsize": KEY_BYTES,
    }
)
ATTRIBUTES = _KEY.names or ()
TESTED_VERSIONS = ((4, 2), (5, 4))  # from and before; another Blender may lay its keys out otherwise


def view(curve: bpy.types.FCurve) -> np.ndarray | None:
    """A view of the keys in memory, or None if `foreach_get` must be used.

    It is valid only until Blender runs again, so copy from it at once.
    """
    keys: Any = curve.keyframe_points
    if (count := len(keys)) < FEWEST_KEYS or not TESTED_VERSIONS[0] <= tuple(bpy.app.version) < TESTED_VERSIONS[1]:
        return None
    first, last = keys[0], keys[count - 1]
    if last.as_pointer() - first.as_pointer() != (count - 1) * KEY_BYTES:
        return None
    memory = (ctypes.c_char * (count * KEY_BYTES)).from_address(first.as_pointer())
    found = np.frombuffer(memoryview(memory).toreadonly(), _KEY)
    return found if tuple(found["co"][-1].tolist()) == last.co[:] else None


def checksum(keys: np.ndarray) -> tuple[int, int, int]:
    """Of a `view`, as quickly as memory can be read, which is over twice as quickly as a CRC of it all.

    It sums the 64-bit words with random odd weights. Two changes of only a word's highest bit would cancel there, and
    that bit is the sign of a handle's value, so those signs get a CRC.
    """
    words, weights = keys.view(np.uint64), _weights(len(keys).bit_length())
    signs = np.signbit([keys["handle_left"][:, 1], keys["handle_right"][:, 1]])
    return len(keys), int(words @ weights[: len(words)]), zlib.crc32(np.packbits(signs).data)


@cache
def _weights(bits: int) -> np.ndarray:
    """For a curve of fewer than 2 ** bits keys."""
    return np.random.default_rng(0).integers(2**64, size=KEY_BYTES // 8 << bits, dtype=np.uint64) | np.uint64(1)
