"""Adds things to Blender. Closing the given stack removes them again, in reverse order."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import bpy


def add_classes(cleanup: ExitStack, classes: Iterable[Any]) -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
        cleanup.callback(bpy.utils.unregister_class, cls)


def add_property(cleanup: ExitStack, owner: type, name: str, definition: Any) -> None:
    setattr(owner, name, definition)
    cleanup.callback(delattr, owner, name)


def append(cleanup: ExitStack, target: Any, function: object) -> None:
    """Appends a function to a menu, or to a list of handlers or listeners."""
    target.append(function)
    cleanup.callback(target.remove, function)
