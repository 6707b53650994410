"""Runs a command, on its own or inside `blender -c`."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TextIO

from .. import api
from ..batch import inputs, run, streams
from ..batch.comparing import CompareJob, Source
from ..batch.jobs import Job, guarded
from ..batch.worker import Worker
from ..core import checks
from ..core.errors import InputError
from ..core.repair.order import Order
from ..core.report import FileReport
from ..core.selection import Selection
from ..core.settings import Settings
from ..formats import output
from ..formats.report_text import printable
from . import arguments

INTERRUPTED = 130  # the shell's status for Ctrl+C

Runner = Callable[[Job], FileReport]


def main(argv: Sequence[str] | None = None) -> int:
    """`motion-quality`"""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return _run(arguments.parser("motion-quality").parse_args(argv), sys.stdout, in_blender=False)


def main_in_blender(argv: Sequence[str]) -> int:
    """`blender -c motion_quality`. The process is ours, so files open in it."""
    options = arguments.parser("blender -b -c motion_quality").parse_args(argv)
    with streams.claim_stdout(getattr(options, "verbose", False)) as stdout:
        return _run(options, stdout, in_blender=True)


def _run(options: argparse.Namespace, stdout: TextIO, in_blender: bool) -> int:
    try:
        if options.command == "explain":
            _print(api.explain(options.check), stdout)
            return run.CLEAN
        selection, settings = arguments.selection(options), arguments.settings(options)
        if not checks.enabled(settings):
            raise InputError("--only and --skip leave no check to run")
        if options.command != "compare" and not options.paths and not in_blender:
            raise InputError(f"Name at least one file or folder to {options.command}")
        if options.verbose:
            streams.show_tracebacks()
        with closing(Worker(options.verbose)) as worker:
            if options.command == "compare":
                return _compare(options, selection, settings, None if in_blender else worker, stdout)
            command = _fix if options.command == "fix" else _check
            return command(options, selection, settings, Job.run if in_blender else worker.run, stdout)
    except InputError as error:
        print(f"motion-quality: {printable(str(error))}", file=sys.stderr)
        return run.FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def _fix(
    options: argparse.Namespace, selection: Selection, settings: Settings, in_blender: Runner, stdout: TextIO
) -> int:
    if not options.output and not options.dry_run:
        raise InputError("Name the result with --output, or try the fixes with --dry-run")
    order = Order(frames=options.frames, strength=options.strength, blend=options.blend)
    target = None if options.dry_run else options.output
    if options.paths:
        files = run.fix_paths(options.paths, selection, settings, order, target, in_blender)
    else:
        files = [run.fix_open_scene(selection, settings, order, target)]
    _print(api.to_json(files) if options.format == "json" else api.to_text(files), stdout)
    return run.exit_status(files, options.fail_on, options.frames)


def _check(
    options: argparse.Namespace, selection: Selection, settings: Settings, in_blender: Runner, stdout: TextIO
) -> int:
    _refuse_animation(options.output)
    if options.paths:
        files = run.check_paths(options.paths, selection, settings, in_blender)
    else:
        from ..blender import inspection

        path, scene = inspection.open_scene()
        files = [guarded(path, lambda: inspection.check_scene(scene, selection, settings))]

    _deliver(api.to_json(files) if options.format == "json" else api.to_text(files), options.output, stdout)
    return run.exit_status(files, options.fail_on)


def _compare(
    options: argparse.Namespace, selection: Selection, settings: Settings, worker: Worker | None, stdout: TextIO
) -> int:
    _refuse_animation(options.output)
    own = Selection(options.reference_armature or selection.armature, options.reference_action or selection.action)
    sources = Source(options.reference, own), Source(options.candidate, selection)
    job = CompareJob(*sources, settings, with_curves=options.curves or options.format == "html")
    comparison = worker.compare(job) if worker and job.needs_blender else job.run().comparison
    writers: dict[str, Callable[[api.Comparison], str]] = {
        "text": api.to_text,
        "json": api.to_json,
        "html": api.to_html,
    }
    _deliver(writers[options.format](comparison), options.output, stdout)
    return run.comparison_status(comparison, options.fail_on)


def _refuse_animation(target: str | None) -> None:
    if target and Path(target).suffix.lower() in inputs.SUFFIXES:
        raise InputError(f"--output names an animation file, which the report would replace: {target}")


def _deliver(report: str, target: str | None, stdout: TextIO) -> None:
    if not target:
        _print(report, stdout)
        return
    try:
        output.write_text(Path(target), report)
    except OSError as error:
        raise InputError(f"The report cannot be written to {target}: {error.strerror}") from error


def _print(text: str, stdout: TextIO) -> None:
    try:
        stdout.write(text)
        stdout.flush()
    except BrokenPipeError:  # as under `| head`; the flush at exit must not fail again
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())
