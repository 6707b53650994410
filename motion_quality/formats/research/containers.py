"""Opens .npy, .npz, pickle and PyTorch files as dictionaries, lists and arrays. Their first bytes tell which it is."""

from __future__ import annotations

import copy
import gzip
import io
import os
import pickle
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

from ...core.data.errors import InputError
from . import pickles, stored
from .stored import Array, Blob, Place

NPY, ZIP, GZIP, LFS = b"\x93NUMPY", b"PK", b"\x1f\x8b", b"version https://git-lfs"
ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")  # joblib's default compression
HEADER_BYTES = 10_100  # numpy reads no longer header
_LOCAL_CRC, _LOCAL_SIZES, _LOCAL_HEADER = 14, 26, 30  # places in the header of a zip's member
_CENTRAL_CRC, _CENTRAL_SIZES, _CENTRAL_HEADER = 16, 28, 46  # and in its entry in the directory
_HAS_DESCRIPTOR, _DESCRIPTOR = 0x8, b"PK\7\x08"  # the flag that the checksum follows the data, and its optional mark
# What the standard library and numpy raise on damaged bytes.
DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, EOFError, RuntimeError, SyntaxError, OSError),
    *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error, struct.error, tokenize.TokenError),
)


@dataclass(frozen=True, eq=False)
class Container:
    content: Any
    assembled: Callable[[], bytes]  # the file, with whatever was stored in its arrays
    members: Mapping[str, Blob] | None = None  # of an .npz, by their names in the archive


def bytes_of(path: Path) -> bytes:
    with path.open("rb") as file:
        stored.refuse_beyond(size := os.fstat(file.fileno()).st_size)
        stored.refuse_beyond(len(data := file.read(size or stored.MOST_BYTES + 1)))
    return data


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        cause = "it ends too early" if isinstance(error, EOFError) or "buffer" in str(error) else str(error)[:120]
        raise InputError(f"The file is damaged or cut short ({cause})") from error


def opened(data: bytes) -> Container:
    if not data:
        raise InputError("The file is empty")
    if data.startswith(LFS):
        raise InputError("The file is only a Git LFS pointer; fetch it with 'git lfs pull'")
    blob = Blob(lambda: data)
    with reading():
        if data.startswith(ZIP):
            return _archive(data)
        if data.startswith(NPY):
            return Container(_npy(io.BytesIO(data), blob), blob.assembled)
        if data.startswith((GZIP, *ZLIB)):
            pack: Callable[[bytes], bytes] = partial(gzip.compress, mtime=0) if data.startswith(GZIP) else zlib.compress
            return Container(pickles.load(blob.part(0, len(data), partial(_inflated, data), pack)), blob.assembled)
        if not data.startswith((pickle.PROTO, pickle.MARK, pickle.EMPTY_DICT, pickle.EMPTY_LIST, pickle.GLOBAL)):
            raise InputError("The file is neither numpy's, nor a pickle, nor PyTorch's")
        return Container(pickles.load(blob), blob.assembled)


def _inflated(data: bytes) -> bytes:
    """Decompresses gzip or zlib. A stream does not state its size, so that is first measured in pieces."""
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
    """The arrays of an .npz, nested by the slashes in their names. Each is unpacked only when it is asked for."""

    def __init__(self, openers: dict[str, Callable[[], Any]]) -> None:
        folders: dict[str, dict[str, Callable[[], Any]]] = {}
        self._openers: dict[str, Callable[[], Any]] = {}
        for name, opener in openers.items():
            key, slash, rest = name.partition("/")
            if slash:
                folders.setdefault(key, {})[rest] = opener
            self._openers[key] = cache(partial(_Members, folders[key]) if slash else opener)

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
    members = {member.filename: member for member in archive.infolist()}
    stored.refuse_beyond(sum(member.file_size for member in members.values()))
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members.values()):
        raise InputError("The archive is compressed in a way that numpy and PyTorch do not use")

    def unpacked(name: str) -> bytes:
        with archive.open(members[name]) as file:
            return file.read(members[name].file_size)  # no more than it states

    def array(name: str) -> Any:
        with archive.open(members[name]) as file:
            return _npy(file, blobs[name])

    def assembled() -> bytes:
        edited = {name: blob.assembled() for name, blob in blobs.items() if blob.is_edited}
        if all(
            len(new) == members[name].compress_size and not members[name].compress_type for name, new in edited.items()
        ):
            return _patched(data, archive, edited)
        with zipfile.ZipFile(result := io.BytesIO(), "w") as written:
            for name, member in members.items():
                written.writestr(copy.copy(member), blobs[name].assembled())
        return result.getvalue()

    blobs = {name: Blob(partial(unpacked, name)) for name in members}
    if main := next((name for name in members if name.endswith("/data.pkl")), None):
        folder = main.removesuffix(".pkl")
        return Container(pickles.load(blobs[main], storages=lambda key: blobs[f"{folder}/{key}"]), assembled)
    names = (name for name in members if name.endswith(".npy") and not name.startswith("__MACOSX/"))
    return Container(_Members({name.removesuffix(".npy"): partial(array, name) for name in names}), assembled, blobs)


def _patched(data: bytes, archive: zipfile.ZipFile, edited: Mapping[str, bytes]) -> bytes:
    """The archive with new bytes in some uncompressed members. Nothing moves, as PyTorch counts on its own layout."""
    result, entry = bytearray(data), archive.start_dir
    for member in archive.infolist():
        if (new := edited.get(member.filename)) is not None:
            header = member.header_offset
            start = header + _LOCAL_HEADER + sum(struct.unpack_from("<2H", data, header + _LOCAL_SIZES))
            end = start + len(new)
            result[start:end] = new
            descriptor = end + len(_DESCRIPTOR) * data.startswith(_DESCRIPTOR, end)
            local = descriptor if member.flag_bits & _HAS_DESCRIPTOR else header + _LOCAL_CRC
            for place in (local, entry + _CENTRAL_CRC):
                struct.pack_into("<I", result, place, zlib.crc32(new))
        entry += _CENTRAL_HEADER + sum(struct.unpack_from("<3H", data, entry + _CENTRAL_SIZES))
    return bytes(result)
