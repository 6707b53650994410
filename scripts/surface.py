"""Lists what is public, one fact a line, so that a later release can be held to it. It needs Blender."""

from __future__ import annotations

import argparse
import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any

import bpy

from motion_quality import api
from motion_quality.cli import arguments

PANEL_ONLY = (
    "override",
    "pick",
    "show_place",
    "show_character",
    "fit_curves",
    "fold_run",
    "reset_limit",
    "show_difference",
)


def lines() -> list[str]:
    """The extension must be registered. A release may add lines, and never loses one."""
    return sorted({*_python(), *_operators(), *_flags("motion-quality", arguments.parser("motion-quality"))})


def _python() -> Iterator[str]:
    for name in api.__all__:
        yield f"api.{name}"
        if dataclasses.is_dataclass(value := getattr(api, name)):
            yield from (f"api.{name}.{each.name}" for each in dataclasses.fields(value))
        if name == "Settings" or inspect.isfunction(value):
            for at, each in enumerate(inspect.signature(value).parameters.values()):
                yield f"api.{name}({each.name})"
                if each.kind is each.POSITIONAL_OR_KEYWORD:
                    yield f"api.{name}({each.name}) at {at}"
                if each.default is not each.empty:
                    yield f"api.{name}({each.name}) = {each.default!r}"


def _operators() -> Iterator[str]:
    operators: Any = getattr(bpy.ops, "motion_quality")  # noqa: B009 - the stubs lack it
    for name in set(dir(operators)) - set(PANEL_ONLY):
        yield f"ops.{name}"
        for each in getattr(operators, name).get_rna_type().properties:
            if each.identifier != "rna_type":
                place = f"ops.{name}({each.identifier})"
                default = getattr(each, "default", None)
                yield f"{place} = {round(default, 6) if isinstance(default, float) else default!r}"
                yield from (f"{place} takes {item.identifier}" for item in getattr(each, "enum_items", ()))


def _flags(command: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for name, own in action.choices.items():
                yield from _flags(name, own)
            continue
        for flag in action.option_strings or [action.dest]:
            yield f"{command} {flag} = {action.default!r}"
            yield from (f"{command} {flag} takes {each}" for each in action.choices or ())
