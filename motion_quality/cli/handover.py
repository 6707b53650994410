"""Hands a run on a cluster from the extension, which never uses the network, to the pip package."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from typing import TextIO

from ..core.data.errors import InputError

COMMAND = "motion-quality"
COMMAND_VARIABLE = "MOTION_QUALITY_COMMAND"


def to_pip_package(argv: Sequence[str], stdout: TextIO) -> int:
    """Runs the same call there, and returns its exit status."""
    if not (command := shutil.which(wanted := os.environ.get(COMMAND_VARIABLE) or COMMAND)):
        raise InputError(
            f"--scheduler needs the pip package, and its command '{wanted}' was not found. In Motion Quality's source "
            f'folder, run: pip install ".[cluster]". If the command is not on the PATH, set {COMMAND_VARIABLE} to it'
        )
    try:
        process = subprocess.Popen([command, *argv], stdout=stdout)
    except OSError as error:
        raise InputError(f"The pip package's command {command} cannot be run: {error.strerror}") from error
    with process:
        try:
            return process.wait()
        finally:
            process.terminate()
