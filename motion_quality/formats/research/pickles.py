"""Reads pickles without importing or calling anything that they name.

A known name stands for one of our own functions, which builds an `Array` or a container. Any other gives an inert
`Record`. Not even numpy's own constructors are reached, since they trust their arguments.
"""

from __future__ import annotations

import io
import pickle
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ...core.data.errors import InputError
from .stored import Array, Blob, Place

MOST_READS = 10_000_000  # a few seconds' work; an array takes about 60, and a number in a list two
MOST_NESTED = 4  # pickles within pickles
TORCH_MAGIC = 0x1950A86A20F9469CFC6C  # starts a file of PyTorch before 1.6, and each tensor in a plain pickle
STORAGES = {"Double": "f8", "Float": "f4", "Half": "f2", "Long": "i8", "Int": "i4", "Short": "i2", "Char": "i1"}
STORAGES |= {"Byte": "u1", "Bool": "b1", "BFloat16": "V2"}
_PYTHONS: dict[int, Callable[[Any], object]] = dict(pickle._Unpickler.dispatch)  # its steps, by their codes
_PYTHON_2 = {"__builtin__": "builtins", "copy_reg": "copyreg"}


@dataclass(eq=False, repr=False)
class Record:
    """An object as the pickle describes it."""

    name: str
    arguments: list[Any] = field(default_factory=list)
    state: Any = None
    value: Any = None  # what it stands for, if it is an array
    items: dict[Any, Any] = field(default_factory=dict)  # if its class derives from dict, list or set

    def __setitem__(self, key: Any, item: Any) -> None:
        self.items[key] = item

    def append(self, item: Any) -> None:
        self.items[len(self.items)] = item

    add = append

    @property
    def content(self) -> dict[Any, Any]:
        """Its attributes and items."""
        return (self.state if isinstance(self.state, dict) else {}) | self.items

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return Array.__array__(self.value, dtype)


@dataclass(frozen=True, eq=False)
class _Name:
    name: str


class _Tuple(list[Any]):
    """Stands for a tuple. Hashing a real one that is nested deeply enough ends the process."""

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


def resolved(value: Any) -> Any:
    """A value of a pickle, with an array in place of the record that describes it."""
    for _ in range(MOST_NESTED):
        if isinstance(value, Record) and value.value is not None:
            value = value.value
    return value


def load(blob: Blob, start: int = 0, storages: Callable[[str], Blob] | None = None) -> Any:
    """`storages` gives the data of PyTorch's tensors by key."""
    stream = _Stream(blob.data)
    stream.seek(start)
    return _Reader(blob, stream, storages).whole()


class _Stream(io.BytesIO):
    reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads += 1
        if self.reads > MOST_READS:
            raise InputError("The pickle holds too many single values to be read; save them as arrays")
        return super().read(size)


def _counted(code: bytes, data: bytes) -> bytes:
    return code + struct.pack("<I", len(data)) + data


def _text_step(code: bytes, pack: Callable[[bytes], bytes] | None) -> Callable[[_Reader], None]:
    """Returns a handler for a string opcode that also records its place. `pack` encodes it again, if not raw."""

    def step(reader: _Reader) -> None:
        start = reader.stream.tell() - 1
        # Python's own step for a bytearray first reserves whatever size is claimed.
        _PYTHONS[(pickle.BINBYTES8 if code == pickle.BYTEARRAY8 else code)[0]](reader)
        text, stop = reader.stack[-1], reader.stream.tell()
        reader.texts[id(text)] = text, start if pack else stop - len(text), stop, pack or bytes

    return step


def _tuple_step(code: bytes) -> Callable[[_Reader], None]:
    def step(reader: _Reader) -> None:
        _PYTHONS[code[0]](reader)
        reader.stack[-1] = _Tuple(reader.stack[-1])

    return step


def _as_unicode(data: bytes) -> bytes:
    return _counted(pickle.BINUNICODE, data.decode("latin-1").encode())


class _Reader(pickle._Unpickler):
    """Python's own reader in its Python form, whose steps can be replaced."""

    stack: list[Any]

    def __init__(self, blob: Blob, stream: _Stream, storages: Callable[[str], Blob] | None, depth: int = 0) -> None:
        if depth > MOST_NESTED:
            raise ValueError("its pickles are nested too deeply")
        super().__init__(stream, encoding="latin-1")
        self.blob, self.stream, self._storages, self._depth = blob, stream, storages, depth
        self.texts: dict[int, tuple[Any, int, int, Callable[[bytes], bytes]]] = {}
        self._places: dict[str, tuple[Place, np.dtype[Any]]] = {}

    def whole(self) -> Any:
        if type(first := self.load()) is not int or first != TORCH_MAGIC:
            return first
        _version, _system, content, keys = (self.load() for _ in range(4))
        for key in keys:
            (place, dtype), (count,) = self._places[key], struct.unpack("<Q", self.stream.read(8))
            place.offset = self.stream.tell()
            self.stream.seek(count * dtype.itemsize, io.SEEK_CUR)
        return content

    def find_class(self, module: str, name: str) -> _Name:
        return _Name(f"{_PYTHON_2.get(module, module)}.{name}".replace("numpy._core", "numpy.core"))

    def persistent_load(self, pid: Any) -> tuple[Place, np.dtype[Any]]:
        dtype, key = np.dtype("<" + STORAGES[pid[1].name.removeprefix("torch.").removesuffix("Storage")]), pid[2]
        if key not in self._places:
            self._places[key] = Place(self._storages(key) if self._storages else self.blob), dtype
        return self._places[key]

    def _call(self) -> None:
        arguments, name = self.stack.pop(), self.stack.pop().name
        maker = self._MAKERS.get(name)
        self.stack.append(maker(self, *arguments) if maker else Record(name, arguments))

    def _refuse(self) -> None:
        raise ValueError("it makes an object in a way that no array or container is made")

    def _build(self) -> None:
        state, record = self.stack.pop(), self.stack[-1]
        if not isinstance(record, Record):
            return  # the attributes of a dictionary
        record.state = state
        if record.name == "numpy.ndarray":
            shape, dtype, is_fortran, data = state[-4:]
            record.value = self._array(data, dtype, shape, "F" if is_fortran else "C")
        elif record.name == "joblib.numpy_pickle.NumpyArrayWrapper":
            record.value = self._following_array(state)

    def _blob_of(self, text: bytes | str) -> Blob:
        _, start, stop, pack = self.texts[id(text)]
        return self.blob.part(start, stop, lambda: text.encode("latin-1") if isinstance(text, str) else text, pack)

    def _array(self, data: Any, kind: Record, shape: Any = (), order: str = "C", *_axes: Any) -> Any:
        if (dtype := _dtype(kind)).hasobject:
            return data if shape or not isinstance(data, list) else data[0]
        place = Place(self._blob_of(data) if data else Blob(bytes))
        if order == "K":  # in memory, the axes have another order
            return Array.at(place, shape, dtype).transposed(*_axes[0])
        return Array.at(place, shape, dtype, order == "F")

    def _following_array(self, state: dict[str, Any]) -> Any:
        """joblib writes an array's values into the stream, after the record of it."""
        if (dtype := _dtype(state["dtype"])).hasobject:
            return _Reader(self.blob, self.stream, None, self._depth + 1).load()
        if state.get("numpy_array_alignment_bytes"):
            self.stream.read(self.stream.read(1)[0])
        array = Array.at(Place(self.blob, self.stream.tell()), state["shape"], dtype, state["order"] == "F")
        self.stream.seek(array.size * dtype.itemsize, io.SEEK_CUR)
        return array

    def _tensor(self, storage: tuple[Place, np.dtype[Any]], skip: int, shape: Any, steps: Any, *_: Any) -> Array:
        return Array.at(storage[0], shape, storage[1], steps=steps, skip=skip)

    def _storage(self, data: bytes | str) -> Any:
        stream = _Stream((blob := self._blob_of(data)).data)
        stream.reads = self.stream.reads
        storage = _Reader(blob, stream, None, self._depth + 1).whole()
        self.stream.reads = stream.reads
        return storage

    def _instance(self, kind: _Name, *_: Any) -> Any:
        return self._MAKERS[kind.name](self) if kind.name in self._MAKERS else Record(kind.name)

    _MAKERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "numpy.core.multiarray._reconstruct": lambda *_: Record("numpy.ndarray"),
        "numpy.core.multiarray.scalar": lambda self, kind, data: self._array(data, kind),
        "numpy.core.numeric._frombuffer": _array,
        "torch._utils._rebuild_tensor": _tensor,
        "torch._utils._rebuild_tensor_v2": _tensor,
        "torch._utils._rebuild_parameter": lambda _, tensor, *__: tensor,
        "torch.storage._load_from_bytes": _storage,
        "copyreg._reconstructor": _instance,
        "_codecs.encode": lambda _, text, _encoding: text,  # bytes, as protocols before 3 have them
        "builtins.bytes": lambda _: b"",
        "builtins.list": lambda _: [],
        "builtins.dict": lambda _: {},
        "collections.OrderedDict": lambda _, items=(): dict(items),
        "collections.defaultdict": lambda *_: {},
    }

    _LEFT_OUT = (pickle.INST, pickle.OBJ, pickle.NEWOBJ_EX, pickle.EXT1, pickle.EXT2, pickle.EXT4, pickle.PERSID)
    _RAW = (pickle.BINBYTES, pickle.SHORT_BINBYTES, pickle.BINBYTES8, pickle.BYTEARRAY8)
    _STEPS: ClassVar[dict[bytes, Callable[[Any], object]]] = {
        pickle.REDUCE: _call,
        pickle.NEWOBJ: _call,
        pickle.BUILD: _build,
        pickle.FRAME: lambda self: self.stream.read(8),  # unbuffered, the stream tells where each value lies
        pickle.STRING: _text_step(pickle.STRING, lambda data: _counted(pickle.BINSTRING, data)),
        **{code: _text_step(code, None) for code in (*_RAW, pickle.BINSTRING, pickle.SHORT_BINSTRING)},
        **{code: _text_step(code, _as_unicode) for code in (pickle.UNICODE, pickle.BINUNICODE)},
        **{code: _tuple_step(code) for code in (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3)},
        **dict.fromkeys(_LEFT_OUT, _refuse),
    }
    dispatch: ClassVar[Any] = _PYTHONS | {code[0]: step for code, step in _STEPS.items()}


def _dtype(record: Record) -> np.dtype[Any]:
    """Plain numbers, text or objects. Any other kind, such as a record array's, is opaque."""
    code, order = record.arguments[0], record.state[1]
    if re.fullmatch(r"O\d?", code):
        return np.dtype(object)
    if order in ("<", ">", "|", "=") and re.fullmatch(r"[biufcSUV]\d{1,9}", code):
        return np.dtype(order + code)
    return np.dtype("V8")
