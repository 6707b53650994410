"""An FBX file as a tree of records, binary or ASCII. A record that was not changed keeps its bytes."""

from __future__ import annotations

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
_WIDE_VERSION = 7500  # from here on, offsets have 64 bits
_NUMBERS = {"B": "?", "C": "b", "Z": "b", "Y": "<h", "I": "<i", "L": "<q", "F": "<f", "D": "<d"}
_ARRAYS = {"b": "i1", "c": "u1", "i": "<i4", "l": "<i8", "f": "<f4", "d": "<f8"}
_ARRAY_CODES = {np.dtype(kind): code.encode() for code, kind in _ARRAYS.items()}
_UNPACKED_BYTES = 128  # a smaller array is not worth compressing
_FOOTER_ID_BYTES, _FOOTER_END_BYTES = 16, 140  # zeros between them align the end
_TOKEN = re.compile(rb';[^\n]*|(?P<name>[A-Za-z_][\w|-]*):(?P<values>(?:"[^"]*"|,\s*|[^"{}\n;,]+)*)|(?P<brace>[{}])')
_VALUE = re.compile(rb'"([^"]*)"|([^\s,]+)')


@dataclass(eq=False, slots=True)
class Record:
    name: str
    values: list[Any]  # Python's ints get 32 bits when written, and numpy's 64
    children: list[Record] = field(default_factory=list)
    raw: bytes | None = None  # the values as the file has them
    has_block: bool = False  # even if it is empty

    def all(self, name: str) -> list[Record]:
        return [child for child in self.children if child.name == name]

    def first(self, name: str) -> Record:
        """The first child of this name, or an empty record if there is none."""
        return next((child for child in self.children if child.name == name), None) or Record(name, [])

    def descendants(self) -> Iterator[Record]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def array(self) -> Any:
        if self.children:
            words = (self.children[0].raw or b"").replace(b",", b" ").split()
            return np.array([_number(word) for word in words])
        value = self.values[0] if self.values else np.zeros(0)
        return value() if callable(value) else np.zeros(0) if isinstance(value, str) else value

    def put(self, name: str, *values: Any) -> None:
        """Replaces the child of this name, or adds it."""
        at = next((at for at, child in enumerate(self.children) if child.name == name), len(self.children))
        self.children[at : at + 1] = [Record(name, list(values))]


@dataclass(eq=False)
class Document:
    root: Record
    version: int | None = None  # None for ASCII
    footer: bytes = b""

    @property
    def is_binary(self) -> bool:
        return self.version is not None

    def rename(self, record: Record, name: str, kind: str) -> None:
        record.values, record.raw = [np.int64(record.values[0]), self.label(name, kind), *record.values[2:]], None

    def label(self, name: str, kind: str) -> str:
        return f"{name}\0\1{kind}" if self.version else f"{kind}::{name}"

    def name_of(self, record: Record) -> str:
        label = str(record.values[1])
        return label.partition("\0\1")[0] if self.version else label.partition("::")[2]

    def to_bytes(self) -> bytes:
        if self.version is None:
            return self.footer + b"".join(line for child in self.root.children for line in _lines(child, b""))
        data = bytearray(_MAGIC + struct.pack("<I", self.version))
        _write_block(data, self.root, _head(self.version))
        data += self.footer[:_FOOTER_ID_BYTES] + bytes(4)
        return bytes(data + bytes(-len(data) % 16 or 16) + self.footer[-_FOOTER_END_BYTES:])


def parse(data: bytes) -> Document:
    if not data.startswith(_MAGIC):
        return _parse_text(data)
    (version,), root = struct.unpack_from("<I", data, len(_MAGIC)), Record("", [])
    end = _read_block(data, len(_MAGIC) + 4, len(data), root, _head(version), known={})
    return Document(root, version, data[end:])


def _head(version: int) -> struct.Struct:
    return struct.Struct("<QQQB" if version >= _WIDE_VERSION else "<IIIB")


def _read_block(
    data: bytes, at: int, stop: int, parent: Record, head: struct.Struct, known: dict[bytes, list[Any]]
) -> int:
    """`known` has the values of the records so far, by their bytes. Most records of a take repeat an earlier one."""
    while at < stop:
        parent.has_block = True
        end, _, size, letters = head.unpack_from(data, at)
        at += head.size
        if not end:
            break
        raw = data[at + letters : at + letters + size]
        if raw not in known:
            known[raw] = list(_values(raw))
        parent.children.append(record := Record(data[at : at + letters].decode("latin-1"), known[raw][:], [], raw))
        if at + letters + size < end:
            _read_block(data, at + letters + size, end, record, head, known)
        at = end
    return at


def _values(raw: bytes) -> Iterator[Any]:
    """The values of a binary record. An array comes as a function that unpacks it when it is needed."""
    at = 0
    while at < len(raw):
        code, at = chr(raw[at]), at + 1
        if code in _NUMBERS:
            yield struct.unpack_from(_NUMBERS[code], raw, at)[0]
            at += struct.calcsize(_NUMBERS[code])
        elif code in _ARRAYS:
            _, is_packed, size = struct.unpack_from("<III", raw, at)
            at += 12 + size
            unpack = zlib.decompress if is_packed else bytes
            yield lambda part=slice(at - size, at), kind=_ARRAYS[code], unpack=unpack: np.frombuffer(
                unpack(raw[part]), kind
            )
        else:
            (size,) = struct.unpack_from("<I", raw, at)
            at += 4 + size
            yield raw[at - size : at].decode(errors="replace") if code == "S" else None


def _write_block(data: bytearray, parent: Record, head: struct.Struct) -> None:
    for record in parent.children:
        start, raw = len(data), b"".join(map(_packed, record.values)) if record.raw is None else record.raw
        data += bytes(head.size) + record.name.encode("latin-1") + raw
        _write_block(data, record, head)
        head.pack_into(data, start, len(data), len(record.values), len(raw), len(record.name))
    if parent.children or parent.has_block:
        data += bytes(head.size)


def _packed(value: Any) -> bytes:
    if isinstance(value, str):
        return b"S" + struct.pack("<I", len(value.encode())) + value.encode()
    if isinstance(value, np.ndarray):
        is_packed = value.nbytes > _UNPACKED_BYTES
        data = zlib.compress(value.tobytes(), level=1) if is_packed else value.tobytes()
        return _ARRAY_CODES[value.dtype] + struct.pack("<III", len(value), is_packed, len(data)) + data
    code = "L" if isinstance(value, np.int64) else "I" if isinstance(value, int) else "D"
    return code.encode() + struct.pack(_NUMBERS[code], value)


def _number(word: bytes) -> Any:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return word.decode(errors="replace")


def _parse_text(data: bytes) -> Document:
    path = [Record("", [])]
    for token in _TOKEN.finditer(data):
        if token["name"]:
            raw, name = token["values"].strip(), token["name"].decode()
            words = () if name == "a" else _VALUE.finditer(raw)  # an array's items are read when asked for
            values = [_number(word[2]) if word[2] else word[1].decode(errors="replace") for word in words]
            path[-1].children.append(Record(name, values, raw=raw))
        elif token["brace"] == b"{":
            path.append(path[-1].children[-1])
            path[-1].has_block = True
        elif token["brace"]:
            path.pop()
    # Readers take the version from the first comment.
    return Document(
        path[0], footer=data[: data.find(b"\n") + 1] if data.lstrip(b"\xef\xbb\xbf").startswith(b";") else b""
    )


def _lines(record: Record, indent: bytes) -> Iterator[bytes]:
    raw, name = record.raw, record.name.encode()
    if raw is None and isinstance(array := record.values[0], np.ndarray):
        items = ",".join(f"{item:.10g}" if array.dtype.kind == "f" else str(item) for item in array.tolist())
        yield b"%b%b: *%d {\n%b\ta: %b\n%b}\n" % (indent, name, len(array), indent, items.encode(), indent)
        return
    if raw is None:
        raw = ", ".join(f'"{value}"' if isinstance(value, str) else str(value) for value in record.values).encode()
    if not (record.children or record.has_block):
        yield indent + name + b": " + raw + b"\n"
        return
    yield indent + name + b": " + raw + b" {\n"
    for child in record.children:
        yield from _lines(child, indent + b"\t")
    yield indent + b"}\n"
