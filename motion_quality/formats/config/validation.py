"""Validates the files that people edit against type annotations."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from ...core.data.errors import InputError

if TYPE_CHECKING:
    import cattrs

LARGEST_NUMBER = 1e300  # beyond it, an integer does not fit a float

# cattrs would turn "3" into a number and 3 into a text. In a file that someone typed, either is a mistake.
_SCALARS: dict[type, tuple[str, Callable[[Any], bool]]] = {
    float: ("a number", lambda value: type(value) in (int, float) and abs(value) < LARGEST_NUMBER),
    str: ("a text", lambda value: isinstance(value, str) and "\0" not in value),
    bool: ("true or false", lambda value: isinstance(value, bool)),
}


def structured(data: Any, kind: Any, key: str) -> Any:
    """Returns the value of a key as this type. Raises InputError, which says where it is wrong."""
    import cattrs  # only here, since a worker may run in a Blender that lacks the bundled wheels

    try:
        return _converter().structure(data, kind)
    except (cattrs.BaseValidationError, InputError, TypeError, AttributeError) as error:
        problem, _, place = cattrs.transform_error(error, key, _problem)[0].partition(" @ ")
        raise InputError(f"'{place}' {problem}") from error


def _problem(error: BaseException, _kind: type | None) -> str:
    if isinstance(error, InputError):
        return str(error)
    return "is missing" if isinstance(error, KeyError) else "must be a table"


def _required(value: Any, is_valid: bool, words: str) -> Any:
    if not is_valid:
        raise InputError(f"must be {words}")
    return value


@cache
def _converter() -> cattrs.Converter:
    import cattrs.cols

    def scalar(value: Any, kind: type) -> Any:
        words, accepts = _SCALARS[kind]
        return _required(value, accepts(value), words)

    def choice(value: Any, kind: Any) -> Any:
        return _required(value, value in get_args(kind), f"one of {', '.join(get_args(kind))}")

    def sequence(kind: Any, converter: cattrs.Converter) -> Callable[[Any, Any], tuple[Any, ...]]:
        items = cattrs.cols.list_structure_factory(kind, converter)
        words = "a list of names" if get_args(kind)[0] is str else "a list"
        return lambda value, _: tuple(items(_required(value, isinstance(value, list), words), kind))

    converter = cattrs.Converter()
    converter.register_structure_hook_func(lambda kind: get_origin(kind) is Literal, choice)
    converter.register_structure_hook_factory(cattrs.cols.is_sequence, sequence)
    for kind in _SCALARS:
        converter.register_structure_hook(kind, scalar)
    return converter
