"""What enabling the extension adds to Blender, and disabling removes."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import bpy

from . import ui
from .blender.storage import stored
from .cli.main import main_in_blender

_cleanup = ExitStack()


def register() -> None:
    stored.register(_cleanup)
    ui.register(_cleanup)
    command: Any = bpy.utils.register_cli_command("motion_quality", main_in_blender)
    _cleanup.callback(bpy.utils.unregister_cli_command, command)


def unregister() -> None:
    _cleanup.close()
