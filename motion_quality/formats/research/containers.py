"""Opens .npy, .npz, pickle and PyTorch files as dictionaries, lists and arrays. Their first bytes tell which it is."""

from __future__ import annotations

import copy
import gzip
import io
import os
import pickle
import re
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core.data.errors import InputError, NotAnimatedError
from . import pickles, stored
from .stored import Array, Blob, Place

NPY, ZIP, GZIP, LFS = b"\x93NUMPY", b"PK", b"\x1f\x8b", b"version https://git-lfs"
ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")  # joblib's default compression
MOTION_KEYS = re.compile(rb"(poses|trans|gender|betas|parents|rotations|smplVersion)\.npy|smpl_|mocap_frame|\0motion")
GLANCE_BYTES = 4096
HEADER_BYTES = 10_100  # numpy reads no longer header
# What the standard library and numpy raise on damaged bytes.
DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, EOFError, RuntimeError, SyntaxError, OSError),
    *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error, struct.error, tokenize.TokenError),
)


@dataclass(frozen=True, eq=False)
class Container:
    content: Any
    assembled: Callable[[], bytes]  # the file, with whatever was stored in its arrays


def bytes_of(path: Path) -> bytes:
    with path.open("rb") as file:
        stored.refuse_beyond(size := os.fstat(file.fileno()).st_size)
        stored.refuse_beyond(len(data := file.read(size or stored.MOST_BYTES + 1)))
    return data


@contextmanager
def reading(failure: type[InputError] = InputError) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        cause = "it ends too early" if isinstance(error, EOFError) or "buffer" in str(error) else str(error)[:120]
        raise failure(f"The file is damaged or cut short ({cause})") from error


def opened(data: bytes) -> Container:
    """A file that cannot be opened raises NotAnimatedError, unless its remains show that it held motion."""
    if not data:
        raise NotAnimatedError("The file is empty")
    if data.startswith(LFS):
        raise NotAnimatedError("The file is only a Git LFS pointer; fetch it with 'git lfs pull'")
    blob = Blob(lambda: data)
    with reading(InputError if MOTION_KEYS.search(data, 0, GLANCE_BYTES) else NotAnimatedError):
        if data.startswith(ZIP):
            return _archive(data)
        if data.startswith(NPY):
            return Container(_npy(io.BytesIO(data), blob), blob.assembled)
        if data.startswith((GZIP, *ZLIB)):
            pack: Callable[[bytes], bytes] = partial(gzip.compress, mtime=0) if data.startswith(GZIP) else zlib.compress
            return Container(pickles.load(blob.part(0, len(data), partial(_inflated, data), pack)), blob.assembled)
        if not data.startswith((pickle.PROTO, pickle.MARK, pickle.EMPTY_DICT, pickle.EMPTY_LIST, pickle.GLOBAL)):
            raise NotAnimatedError("The file is neither numpy's, nor a pickle, nor PyTorch's")
        return Container(pickles.load(blob), blob.assembled)


def _inflated(data: bytes) -> bytes:
    """A stream does not state its size, so it is first measured a piece at a time."""
    either_header = zlib.MAX_WBITS | 32
    stream, waiting, size = zlib.decompressobj(either_header), data, 0
    while waiting and not stream.eof:
        stored.refuse_beyond(size := size + len(stream.decompress(waiting, 1 << 24)))
        waiting = stream.unconsumed_tail
    return zlib.decompress(data, either_header)


def _npy(file: IO[bytes], blob: Blob) -> Any:
    head = io.BytesIO(file.read(HEADER_BYTES))
    is_first = np.lib.format.read_magic(head) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
    shape, is_fortran, dtype = header(head)
    if head.getvalue()[head.tell() - 1 : head.tell() + 1] == b"\r\n":  # every value after it would be read askew
        raise InputError("The file's line ends were converted as if it were text; copy it again as binary")
    if dtype.hasobject:
        return pickles.load(blob, head.tell())
    return Array.at(Place(blob, head.tell()), shape, dtype, is_fortran)


class _Members(Mapping[str, Any]):
    """The arrays of an .npz. One that is never asked for is never unpacked, even if it is a pickle."""

    def __init__(self, openers: dict[str, Callable[[], Any]]) -> None:
        self._openers = {name: cache(opener) for name, opener in openers.items()}

    def __getitem__(self, name: str) -> Any:
        return self._openers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._openers

    def __iter__(self) -> Iterator[str]:
        return iter(self._openers)

    def __len__(self) -> int:
        return len(self._openers)


def _archive(data: bytes) -> Container:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = {each.filename: each for each in archive.infolist()}
    stored.refuse_beyond(sum(each.file_size for each in members.values()))
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members.values()):
        raise NotAnimatedError("The archive is compressed in a way that numpy and PyTorch do not use")

    def unpacked(name: str) -> bytes:
        with archive.open(members[name]) as file:
            return file.read(members[name].file_size)  # no more than it states

    def array(name: str) -> Any:
        with archive.open(members[name]) as file:
            return _npy(file, blobs[name])

    def assembled() -> bytes:
        if not any(blob.is_edited for blob in blobs.values()):
            return data
        with zipfile.ZipFile(result := io.BytesIO(), "w") as written:
            for name, member in members.items():
                written.writestr(copy.copy(member), blobs[name].assembled())
        return result.getvalue()

    blobs = {name: Blob(partial(unpacked, name)) for name in members}
    if main := next((name for name in members if name.endswith("/data.pkl")), None):
        folder = main.removesuffix(".pkl")
        return Container(pickles.load(blobs[main], storages=lambda key: blobs[f"{folder}/{key}"]), assembled)
    folders: dict[str, dict[str, Callable[[], Any]]] = {"": {}}
    for name in (name for name in members if name.endswith(".npy") and not name.startswith("__MACOSX/")):
        folder, _, key = name.removesuffix(".npy").rpartition("/")
        folders.setdefault(folder, {})[key] = partial(array, name)
    top = folders.pop("")
    return Container(_Members(top | {name: partial(_Members, own) for name, own in folders.items()}), assembled)
