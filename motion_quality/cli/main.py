"""Runs a command, on its own or inside `blender -c`."""

from __future__ import annotations

import argparse
import io
import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from .. import api
from ..batch import run, streams
from ..core.data.errors import InputError
from ..formats.reports.report_text import printable
from . import arguments, handover
from .commands import Command

log = logging.getLogger(__name__)

INTERRUPTED = 130  # the shell's status for Ctrl+C


def main(argv: Sequence[str] | None = None) -> int:
    """The entry point of the command `motion-quality`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a file or a pipe would get Windows' legacy code page
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    options = arguments.parser("motion-quality").parse_args(argv)
    return _run(options, getattr(Command(options, sys.stdout, in_blender=False), options.command.replace("-", "_")))


def main_in_blender(argv: Sequence[str]) -> int:
    """The entry point of `blender -c motion_quality`."""
    options = arguments.parser("blender -b -c motion_quality").parse_args(argv)
    with streams.claim_stdout(getattr(options, "verbose", False)) as stdout:
        if getattr(options, "scheduler", None) and options.paths:
            return _run(options, lambda: handover.to_pip_package(argv, stdout))
        return _run(options, getattr(Command(options, stdout, in_blender=True), options.command.replace("-", "_")))


def _run(options: argparse.Namespace, command: Callable[[], int]) -> int:
    if getattr(options, "verbose", False):
        streams.show_tracebacks()
    try:
        with _interruptible():
            for path in options.plugin:
                api.load_plugin(path)
            return command()
    except InputError as error:
        streams.write(sys.stderr, [f"motion-quality: {printable(str(error))}\n"])
        return run.FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:  # Python would exit with 1, which means findings
        log.debug("The command crashed", exc_info=True)
        cause = printable(f"{type(error).__name__}: {error}")
        streams.write(sys.stderr, [f"motion-quality: The command crashed ({cause}); --verbose shows where\n"])
        return run.FAILED


@contextmanager
def _interruptible() -> Iterator[None]:
    """Turns Ctrl+C and SIGTERM into KeyboardInterrupt, also within Blender, so that a stopped run cleans up."""
    before = {}
    with suppress(ValueError):  # only the main thread gets signals
        before = {kind: signal.signal(kind, signal.default_int_handler) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
