"""The command that starts a worker: this Python, this Blender, or the Blender that the user names."""

from __future__ import annotations

import importlib.util
import os
import sys
from contextlib import suppress
from pathlib import Path

from ..core.data.errors import InputError

LAUNCHER_VARIABLE = "MOTION_QUALITY_BLENDER"
SCRIPT = str(Path(__file__).with_name("start_worker.py"))


def is_blender_program() -> bool:
    """Whether this is Blender itself, and not Python with its wheel. Asking `bpy` would load the wheel."""
    return "mathutils" in sys.builtin_module_names


def command(needs_blender: bool) -> tuple[list[str], bool]:
    """The command, and whether its worker can open the formats that need Blender."""
    launcher = os.environ.get(LAUNCHER_VARIABLE)
    # Inside the program, Python alone cannot import bpy.
    if is_blender_program() or (launcher and needs_blender):
        program = [launcher] if launcher else _own_program()
        return [*program, "--background", "--factory-startup", "--python", SCRIPT], True
    has_wheel = importlib.util.find_spec("bpy") is not None
    if needs_blender and not has_wheel:
        raise InputError(
            f"This format needs Blender: set {LAUNCHER_VARIABLE} to the program, or use Python 3.11 or 3.13 with bpy"
        )
    return [sys.executable, "-P", SCRIPT], has_wheel and not launcher


def _own_program() -> list[str]:
    """Returns the command that started this Blender, including a dynamic loader if one was used."""
    import bpy

    with suppress(OSError):
        words = os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[:-1]
        if len(words) > len(sys.argv) > 0 and words[-len(sys.argv) :] == sys.argv:
            return words[: len(words) - len(sys.argv) + 1]
    return [bpy.app.binary_path]
