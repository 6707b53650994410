"""The file formats, by suffix. A new format is one entry here."""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..core.config.settings import Settings
from ..core.data.clip import Clip
from . import animated
from .bvh import reader as bvh_reader
from .bvh import writer as bvh_writer
from .fbx import document as fbx
from .gltf import document as gltf
from .research import document as research

# What reading a damaged FBX or glTF file raises.
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error, zlib.error)


class Parsed(Protocol):
    """What a reader makes of a file. It also keeps whatever its writer needs."""

    @property
    def clips(self) -> Sequence[Clip]: ...

    @property
    def needs(self) -> Sequence[Path]:
        """The other files that it was read with."""


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str  # as it reads after "cannot be read as"
    suffixes: tuple[str, ...]
    # Reads the file without Blender. None for a format that Blender opens.
    read: Callable[[Path, Settings], Parsed] | None = None
    # Takes what `read` gave, and each of its clips as fixed with its leg length. Returns the new file.
    write: Callable[[Any, Sequence[tuple[Clip, float]]], bytes] | None = None
    # Takes what `read` gave, and reads the new file with the same guesses. None for a format that needs none.
    read_back: Callable[[Any, Path], Parsed] | None = None
    # Opens the file's own curves, for a format that Blender imports and that a fix edits in place.
    curves: Callable[[Path], animated.File] | None = None
    # Whether such files often hold something else, so that one without motion is passed over in a folder.
    is_general: bool = False

    @property
    def needs_blender(self) -> bool:
        return self.read is None


BVH = Format(name="BVH", suffixes=(".bvh",), read=bvh_reader.read, write=bvh_writer.write)
FBX = Format(name="FBX", suffixes=(".fbx",), curves=fbx.File)
GLTF = Format(name="glTF", suffixes=(".glb", ".gltf"), curves=gltf.File)
VRM = Format(name="VRM", suffixes=(".vrm",), curves=gltf.File)
VRMA = Format(name="VRM animation", suffixes=(".vrma",), curves=gltf.File, is_general=True)
USD = Format(name="USD", suffixes=(".usd", ".usda", ".usdc", ".usdz"), is_general=True)
BLEND = Format(name="a Blender file", suffixes=(".blend",))
RESEARCH = Format(
    name="research data",
    suffixes=(".smpl", ".npz", ".npy", ".pkl", ".pt"),
    read=research.read,
    write=research.write,
    read_back=research.read_back,
    is_general=True,
)

FORMATS = {suffix: kind for kind in (BVH, FBX, GLTF, VRM, VRMA, USD, BLEND, RESEARCH) for suffix in kind.suffixes}


def find(path: str | os.PathLike[str]) -> Format | None:
    return FORMATS.get(Path(path).suffix.lower())


def of(path: str | os.PathLike[str]) -> Format:
    """The format of a file that is known to have one."""
    return FORMATS[Path(path).suffix.lower()]


def curves_of(path: Path) -> animated.File | None:
    """The file's own curves; None if its format has none, or if they cannot be read."""
    with suppress(*DAMAGE):
        if (curves := of(path).curves) and os.path.isfile(path):
            return curves(path)
    return None


def needs_blender(path: str | os.PathLike[str]) -> bool:
    return bool((found := find(path)) and found.needs_blender)
