"""What all operators share."""

from collections.abc import Callable
from typing import Any

import bpy

from ...core.config.settings import unknown_name
from ...core.data.errors import InputError

HIDDEN: dict[str, Any] = {"options": {"HIDDEN", "SKIP_SAVE"}}  # for a property that only scripts and buttons set


def named(kind: str, name: str, collection: Any) -> Any:
    """Returns the data of this name, or None for no name. Raises InputError."""
    if name and name not in collection:
        raise unknown_name(kind, name, collection.keys())
    return collection.get(name)


def unless(why_not: Callable[[bpy.types.Context], str | None]) -> Any:
    """Returns a `poll` that disables the operator for as long as there is a reason, which its button shows."""

    def poll(cls: type[bpy.types.Operator], context: bpy.types.Context) -> bool:
        if reason := why_not(context):
            cls.poll_message_set(reason)
        return not reason

    return classmethod(poll)


def reporting(work: Callable[[Any, bpy.types.Context], set[Any] | None]) -> Any:
    """Wraps an `execute`, which then may return nothing when it has finished, and raise InputError to refuse."""

    def execute(self: bpy.types.Operator, context: bpy.types.Context) -> set[Any]:
        try:
            return work(self, context) or {"FINISHED"}
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    return execute
