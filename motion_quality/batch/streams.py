"""Keeps Blender's chatter out of our output."""

from __future__ import annotations

import errno
import logging
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO


def claim_stdout(verbose: bool) -> TextIO:
    """Returns the real stdout. From then on, all other printing goes to stderr if verbose, or else nowhere.

    Importers print from C, and Blender adds a banner at exit, so this works on file descriptors.
    """
    sys.stdout.flush()
    stream = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(2 if verbose else os.open(os.devnull, os.O_WRONLY), 1)
    # In a Windows console, the old object would go on writing to what is no console now, and raise.
    sys.stdout = os.fdopen(1, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)
    return stream


def claim_stdin() -> TextIO:
    """Returns the real stdin. A script in a .blend that reads its own finds it empty."""
    stream = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return stream


def write(stream: TextIO, text: Iterable[str]) -> None:
    """Writes and flushes. A reader that has gone, as under `| head`, is no error; others raise OSError."""
    try:
        stream.writelines(text)
        stream.flush()
    except OSError as error:
        with suppress(OSError):  # the flush at exit must not fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if error.errno != errno.EPIPE and not (sys.platform == "win32" and error.errno == errno.EINVAL):
            raise


def show_tracebacks() -> None:
    logger = logging.getLogger(__name__.rsplit(".", 2)[0])
    logger.setLevel(logging.DEBUG)
    logger.addHandler(logging.StreamHandler())
