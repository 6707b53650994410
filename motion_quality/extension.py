"""What enabling the extension adds to Blender, and disabling removes."""

from __future__ import annotations

from typing import Any

import bpy

from . import ui
from .blender.storage import stored
from .cli.main import main_in_blender

_commands: list[Any] = []


def register() -> None:
    stored.register()
    ui.register()
    _commands.append(bpy.utils.register_cli_command("motion_quality", main_in_blender))


def unregister() -> None:
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    ui.unregister()
    stored.unregister()
