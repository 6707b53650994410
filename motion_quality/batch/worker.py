"""A second Blender that opens files, so that the caller's scene stays and a crash costs one file."""

from __future__ import annotations

import importlib.util
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.comparing.report import Comparison
from ..core.errors import InputError
from ..core.report import FileReport
from ..formats import comparison_json, report_json
from . import streams
from .comparing import CompareJob
from .jobs import Job

LAUNCHER_VARIABLE = "MOTION_QUALITY_BLENDER"
REPLY = "motion-quality-reply:"  # marks our lines among what Blender prints as it starts
READY = "ready"

# Loads this very copy of the package, wherever and under whichever name it is installed.
_START = """
import importlib, importlib.util, sys
spec = importlib.util.spec_from_file_location("motion_quality", {init!r})
sys.modules["motion_quality"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
importlib.import_module("motion_quality.batch.worker").serve({verbose!r})
"""


class Worker:
    """Starts with the first job, and again after a crash."""

    def __init__(self, verbose: bool = False) -> None:
        self._verbose = verbose
        self._process: subprocess.Popen[str] | None = None

    def run(self, job: Job) -> FileReport:
        try:
            return report_json.file_from_dict(self._ask(job.to_json()))
        except InputError as error:
            return FileReport(path=job.path, error=str(error))

    def compare(self, job: CompareJob) -> Comparison:
        if "failure" in (reply := self._ask(job.to_json())):
            raise InputError(reply["failure"])
        return comparison_json.from_dict(reply)

    def _ask(self, job: str) -> dict[str, Any]:
        process = self._process or self._start()
        assert process.stdin
        with suppress(OSError):  # a dead worker shows in the reply
            print(job, file=process.stdin, flush=True)
        if reply := self._reply():
            return dict(json.loads(reply))
        self.close()
        raise InputError("Blender crashed on this file")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()

    def _start(self) -> subprocess.Popen[str]:
        command = _command(_START.format(init=str(Path(__file__).parents[1] / "__init__.py"), verbose=self._verbose))
        with suppress(OSError):
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if self._verbose else subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
            )
        if self._process and self._reply() == READY:
            return self._process
        self.close()
        raise InputError(
            f"Blender did not start from {command[0]}; --verbose shows why, and {LAUNCHER_VARIABLE} can name another"
        )

    def _reply(self) -> str | None:
        assert self._process and self._process.stdout
        return next((line.partition(REPLY)[2].strip() for line in self._process.stdout if REPLY in line), None)


def _command(script: str) -> list[str]:
    bpy = sys.modules.get("bpy")
    # The wheel has no binary path. Inside the program, Python alone cannot import bpy.
    if program := os.environ.get(LAUNCHER_VARIABLE) or (bpy and bpy.app.binary_path):
        return [program, "--background", "--factory-startup", "--python-expr", script]
    if bpy is None and importlib.util.find_spec("bpy") is None:
        raise InputError(f"This format needs Blender: use Python 3.11 or 3.13 with bpy, or set {LAUNCHER_VARIABLE}")
    return [sys.executable, "-c", script]


def _reply_to(job: dict[str, Any]) -> dict[str, Any]:
    if "compare" in job:
        return CompareJob.from_dict(job["compare"]).reply()
    return report_json.file_to_dict(Job.from_dict(job).run())


def serve(verbose: bool) -> None:
    """The worker's side: a job a line in, a report a line out."""
    replies = streams.claim_stdout(verbose)
    if verbose:
        streams.show_tracebacks()
    importlib.import_module("bpy")
    print(REPLY + READY, file=replies, flush=True)
    for line in sys.stdin:
        print(REPLY + json.dumps(_reply_to(json.loads(line))), file=replies, flush=True)
    os._exit(0)  # the 4.x wheels can hang or crash in an orderly exit
