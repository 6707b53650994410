"""A glTF file's JSON and buffers, as .gltf or .glb. New data is appended; the rest keeps its bytes."""

from __future__ import annotations

import base64
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ...core.math.arrays import Floats
from ..companions import Destination
from . import meshopt

_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")
_MAGIC, _JSON, _BINARY = b"glTF", b"JSON", b"BIN\0"
_FLOAT = 5126
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", _FLOAT: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def _packing(view: dict[str, Any]) -> dict[str, Any]:
    """How a buffer view is compressed with meshopt; empty if it is not."""
    return next((packing for name, packing in view.get("extensions", {}).items() if "meshopt" in name), {})


class Container:
    def __init__(self, path: Path) -> None:
        self._folder, data = path.parent, path.read_bytes()
        self._is_binary, self._chunks = data.startswith(_MAGIC), {_JSON: data}
        at = _HEADER.size
        while self._is_binary and at + _CHUNK.size <= min(len(data), _HEADER.unpack_from(data)[2]):
            size, kind = _CHUNK.unpack_from(data, at)
            at += _CHUNK.size + size
            self._chunks[kind] = data[at - size : at]
        self.json: dict[str, Any] = json.loads(self._chunks[_JSON])
        self._buffers: dict[int, bytearray] = {}
        self._unpacked: dict[int, bytes] = {}  # by buffer view
        self._grown: int | None = None  # the buffer that takes new data

    def _buffer(self, index: int) -> bytearray:
        if index not in self._buffers:
            uri = self.json["buffers"][index].get("uri")
            if uri is None:
                data = self._chunks[_BINARY]
            elif uri.startswith("data:"):
                data = base64.b64decode(uri.partition(",")[2])
            else:
                data = (self._folder / unquote(uri)).read_bytes()
            self._buffers[index] = bytearray(data)
        return self._buffers[index]

    def read(self, index: int) -> Floats:
        """(count, width) the values of an accessor, as floats."""
        accessor = self.json["accessors"][index]
        kind, shape = np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
        values = self._view(accessor, kind, shape) if "bufferView" in accessor else np.zeros(shape)
        if sparse := accessor.get("sparse"):
            places = self._view(
                sparse["indices"], np.dtype(_COMPONENTS[sparse["indices"]["componentType"]]), (sparse["count"], 1)
            )
            values[places[:, 0].astype(int)] = self._view(sparse["values"], kind, (sparse["count"], shape[1]))
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _view(self, user: dict[str, Any], kind: np.dtype[Any], shape: tuple[int, int]) -> Floats:
        view = self.json["bufferViews"][user["bufferView"]]
        start = user.get("byteOffset", 0)
        strides = view.get("byteStride", kind.itemsize * shape[1]), kind.itemsize
        if _packing(view):
            return np.ndarray(shape, kind, self._unpacked_view(user["bufferView"]), start, strides).astype(float)
        start += view.get("byteOffset", 0)
        return np.ndarray(shape, kind, self._buffer(view["buffer"]), start, strides).astype(float)

    def _unpacked_view(self, index: int) -> bytes:
        if index not in self._unpacked:
            packing = _packing(self.json["bufferViews"][index])
            start = packing.get("byteOffset", 0)
            data = bytes(self._buffer(packing["buffer"])[start : start + packing["byteLength"]])
            filter_name = packing.get("filter", "NONE")
            self._unpacked[index] = meshopt.unpacked(data, packing["count"], packing["byteStride"], filter_name)
        return self._unpacked[index]

    def unpack(self, index: int) -> None:
        """Stores the bytes that an accessor reads uncompressed, if they are compressed with meshopt."""
        at = self.json["accessors"][index].get("bufferView")
        if at is not None and _packing(view := self.json["bufferViews"][at]):
            view |= self._append(self._unpacked_view(at))
            del view["extensions"]

    def _append(self, data: bytes) -> dict[str, int]:
        """Returns a buffer view of the new data."""
        buffers = self.json.setdefault("buffers", [])
        if self._grown is None and _BINARY in self._chunks:
            self._grown = 0
        elif self._grown is None:
            self._grown = len(buffers)
            buffers.append({"uri": "data:,"})
        buffer = self._buffer(self._grown)
        buffer += bytes(-len(buffer) % 4) + data
        buffers[self._grown]["byteLength"] = len(buffer)
        return {"buffer": self._grown, "byteOffset": len(buffer) - len(data), "byteLength": len(data)}

    def add(self, values: Floats) -> int:
        """A new accessor for (count, width) floats."""
        views, accessors = (self.json.setdefault(name, []) for name in ("bufferViews", "accessors"))
        stored = values.astype("<f4")
        views.append(self._append(stored.tobytes()))
        kind = next(name for name, width in _WIDTHS.items() if width == values.shape[1])
        bounds = {"min": stored.min(axis=0).tolist(), "max": stored.max(axis=0).tolist()} if kind == "SCALAR" else {}
        accessors.append(
            {"bufferView": len(views) - 1, "componentType": _FLOAT, "count": len(values), "type": kind} | bounds
        )
        return len(accessors) - 1

    def drop_animation_data(self) -> None:
        """Removes the accessors and views after the last that a mesh, skin or image uses. Exporters put keys there."""
        document = self.json
        primitives = [primitive for mesh in document.get("meshes", ()) for primitive in mesh["primitives"]]
        tables = [table for part in primitives for table in (part["attributes"], *part.get("targets", ()))]
        extensions = [
            extension for node in document.get("nodes", ()) for extension in node.get("extensions", {}).values()
        ]
        tables += (extension.get("attributes", {}) for extension in extensions)
        used = [accessor for table in tables for accessor in table.values()]
        used += (part.get("indices", -1) for part in primitives)
        used += (skin.get("inverseBindMatrices", -1) for skin in document.get("skins", ()))
        del document.get("accessors", [])[max(used, default=-1) + 1 :]
        users = json.dumps([document.get(part) for part in ("accessors", "images", "meshes")])
        views = map(int, re.findall(r'"bufferView": (\d+)', users))
        del document.get("bufferViews", [])[max(views, default=-1) + 1 :]

    def _file_users(self) -> list[dict[str, Any]]:
        """The buffers and images that lie in files of their own. Any other URI has a colon."""
        users = (*self.json.get("buffers", ()), *self.json.get("images", ()))
        return [user for user in users if ":" not in user.get("uri", ":")]

    def companions(self) -> list[Path]:
        return [self._folder / unquote(user["uri"]) for user in self._file_users()]

    def name_companions_in_full(self) -> None:
        """Lets a copy in another folder find them."""
        for user, path in zip(self._file_users(), self.companions(), strict=True):
            user["uri"] = quote(path.absolute().as_posix())

    def carry_companions(self, destination: Destination) -> bool:
        is_renamed = False
        for user in self._file_users():
            if (name := destination.carry(self._folder, unquote(user["uri"]))) != unquote(user["uri"]):
                user["uri"], is_renamed = quote(name), True
        return is_renamed

    def write(self, path: Path) -> None:
        if self._grown is not None and _BINARY in self._chunks:
            self._chunks[_BINARY] = bytes(self._buffers[0])
        elif self._grown is not None:
            encoded = base64.b64encode(self._buffers[self._grown]).decode()
            self.json["buffers"][self._grown]["uri"] = f"data:application/octet-stream;base64,{encoded}"
        if not self._is_binary:
            path.write_text(json.dumps(self.json, indent=1) + "\n", encoding="utf-8")
            return
        text = json.dumps(self.json, separators=(",", ":")).encode()
        self._chunks[_JSON] = text + b" " * (-len(text) % 4)
        body = b"".join(_CHUNK.pack(len(data), kind) + data for kind, data in self._chunks.items())
        path.write_bytes(_HEADER.pack(_MAGIC, 2, _HEADER.size + len(body)) + body)
