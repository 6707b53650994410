"""Runs a command, on its own or inside `blender -c`."""

from __future__ import annotations

import argparse
import io
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from ..batch import run, streams
from ..core.data.errors import InputError
from ..formats.reports.report_text import printable
from . import arguments
from .commands import Command

log = logging.getLogger(__name__)

INTERRUPTED = 130  # the shell's status for Ctrl+C


def main(argv: Sequence[str] | None = None) -> int:
    """The entry point of the command `motion-quality`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return _run(arguments.parser("motion-quality").parse_args(argv), sys.stdout, in_blender=False)


def main_in_blender(argv: Sequence[str]) -> int:
    """The entry point of `blender -c motion_quality`."""
    options = arguments.parser("blender -b -c motion_quality").parse_args(argv)
    with streams.claim_stdout(getattr(options, "verbose", False)) as stdout:
        return _run(options, stdout, in_blender=True)


def _run(options: argparse.Namespace, stdout: TextIO, in_blender: bool) -> int:
    if getattr(options, "verbose", False):
        streams.show_tracebacks()
    try:
        with _interruptible():
            return int(getattr(Command(options, stdout, in_blender), options.command)())
    except InputError as error:
        print(f"motion-quality: {printable(str(error))}", file=sys.stderr)
        return run.FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:  # Python would exit with 1, which means findings
        log.debug("The command crashed", exc_info=True)
        cause = printable(f"{type(error).__name__}: {error}")
        print(f"motion-quality: The command crashed ({cause}); --verbose shows where", file=sys.stderr)
        return run.FAILED


@contextmanager
def _interruptible() -> Iterator[None]:
    """Turns Ctrl+C and SIGTERM into KeyboardInterrupt, also within Blender, so that a stopped run cleans up."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
