"""Turns JSON back into the dataclasses that it was made from: reports, comparisons and jobs.

It needs no library, since it also runs in a Blender that lacks the bundled wheels. It does not validate.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Record = TypeVar("Record")


def decoded(kind: type[Record], data: dict[str, Any]) -> Record:
    """Builds the dataclass. Unknown keys are ignored, and missing ones get their defaults.

    Raises TypeError or AttributeError for data of another shape.
    """
    decoder: Callable[[Any], Record] = _decoder(kind)  # type: ignore[arg-type]
    return decoder(data)


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    """Returns the function that decodes a value of this annotation. Scalars pass through."""
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(kind, type):
        hints = get_type_hints(kind)
        parts = {field.name: _decoder(hints[field.name]) for field in fields(kind)}
        return lambda data: kind(**{name: parts[name](value) for name, value in data.items() if name in parts})
    if origin is UnionType and len(arguments) == 2 and arguments[1] is NoneType:
        inner = _decoder(arguments[0])
        return lambda data: None if data is None else inner(data)
    if origin is tuple:
        inner = _decoder(arguments[0])
        return lambda data: tuple(map(inner, data))
    if origin is dict:
        inner = _decoder(arguments[1])
        return lambda data: {key: inner(value) for key, value in data.items()}
    return lambda data: data
