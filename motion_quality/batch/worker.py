"""A second process that opens files, so that the caller's scene stays and a crash or a hang costs one file."""

from __future__ import annotations

import importlib.util
import json
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.compare.report import Comparison
from ..core.data.errors import InputError
from ..formats import output
from ..formats.decoding import decoded
from . import streams
from .comparing import CompareJob
from .inputs import real
from .jobs import Job, Outcome

LAUNCHER_VARIABLE = "MOTION_QUALITY_BLENDER"
REPLY = "motion-quality-reply:"  # marks our lines among what Blender prints as it starts
START_S = 120.0  # Blender takes one or two, and far longer from a cold network drive

# Workers share the cores, and a sum must not depend on how many threads took it.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Loads this very copy of the package, wherever and under whichever name it is installed.
_START = """
import importlib, importlib.util, sys
spec = importlib.util.spec_from_file_location("motion_quality", {init!r})
sys.modules["motion_quality"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
importlib.import_module("motion_quality.batch.worker").serve({verbose!r})
"""


class Worker:
    """A second process that starts with the first job, and again after a crash. Any thread may close it."""

    def __init__(self, verbose: bool = False) -> None:
        self._verbose, self._is_closed = verbose, False
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._lines = queue.SimpleQueue[str | None]()
        self._has_blender, self._pid = False, 0

    def run(self, job: Job, timeout: float | None = None) -> Outcome:
        try:
            return decoded(Outcome, self._ask(job.to_json(), job.needs_blender, timeout))
        except InputError as error:
            for folder in (
                job.output_folder,
                job.target and real(Path(job.target)).parent,
                job.trimming and job.trimming.folder,
            ):
                if folder and self._pid:
                    output.remove_drafts(Path(folder), self._pid)
            return job.failed(str(error))

    def compare(self, job: CompareJob) -> Comparison:
        if "failure" in (reply := self._ask(job.to_json(), True, None)):
            raise InputError(reply["failure"])
        return decoded(Comparison, reply)

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _ask(self, job: str, needs_blender: bool, timeout: float | None) -> dict[str, Any]:
        process = self._process
        if not process or process.poll() is not None or (needs_blender and not self._has_blender):
            process = self._start(needs_blender)
        assert process.stdin
        with suppress(OSError, ValueError):  # a dead worker shows in the reply
            print(job, file=process.stdin, flush=True)
        try:
            if reply := self._lines.get(timeout=timeout):
                return dict(json.loads(reply))
            cause = f"{'Blender' if needs_blender else 'The worker'} crashed on this file"
        except queue.Empty:
            cause = f"The file was given up after {timeout:g} s; --timeout allows longer"
        self._stop()
        raise InputError(cause)

    def _stop(self) -> None:
        with self._lock:
            if process := self._process:
                self._process = None
                process.kill()
                process.wait()
                with suppress(OSError):
                    assert process.stdin
                    process.stdin.close()
                self._lines.put(None)

    def _start(self, needs_blender: bool) -> subprocess.Popen[str]:
        self._stop()
        script = _START.format(init=str(Path(__file__).parents[1] / "__init__.py"), verbose=self._verbose)
        command, self._has_blender = _command(script, needs_blender)
        with self._lock, suppress(OSError):
            if self._is_closed:
                raise InputError("The run was stopped")
            self._lines = queue.SimpleQueue()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if self._verbose else subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
                env=os.environ | _ONE_THREAD,
                start_new_session=True,  # Ctrl+C is for the parent, which then cleans up
            )
            threading.Thread(target=_listen, args=(self._process, self._lines), daemon=True).start()
        with suppress(queue.Empty):
            if (process := self._process) and (pid := self._lines.get(timeout=START_S)):
                self._pid = int(pid)  # a launcher may be a script around it
                return process
        self._stop()
        raise InputError(
            f"Blender did not start from {command[0]}; --verbose shows why, and {LAUNCHER_VARIABLE} can name another"
        )


def _listen(process: subprocess.Popen[str], lines: queue.SimpleQueue[str | None]) -> None:
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            if REPLY in line and line.endswith("\n"):
                lines.put(line.partition(REPLY)[2])
    lines.put(None)


def _command(script: str, needs_blender: bool) -> tuple[list[str], bool]:
    """The command that starts a worker, and whether that worker can open the formats that need Blender."""
    bpy, launcher = sys.modules.get("bpy"), os.environ.get(LAUNCHER_VARIABLE)
    # The wheel has no binary path. Inside the program, Python alone cannot import bpy.
    is_program = bool(bpy and bpy.app.binary_path)
    if is_program or (launcher and needs_blender):
        program = [launcher] if launcher else _own_program()
        return [*program, "--background", "--factory-startup", "--python-expr", script], True
    has_wheel = bpy is not None or importlib.util.find_spec("bpy") is not None
    if needs_blender and not has_wheel:
        raise InputError(f"This format needs Blender: use Python 3.11 or 3.13 with bpy, or set {LAUNCHER_VARIABLE}")
    return [sys.executable, "-P", "-c", script], has_wheel and not launcher


def _own_program() -> list[str]:
    """The command that started this Blender. One that came through a loader runs only through that."""
    with suppress(OSError):
        words = os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[:-1]
        if len(words) > len(sys.argv) > 0 and words[-len(sys.argv) :] == sys.argv:
            return words[: len(words) - len(sys.argv) + 1]
    return [sys.modules["bpy"].app.binary_path]


def _reply_to(job: dict[str, Any]) -> dict[str, Any]:
    if "compare" in job:
        return decoded(CompareJob, job["compare"]).reply()
    return decoded(Job, job).run().to_dict()


def serve(verbose: bool) -> None:
    """The worker's main loop, which reads a job a line and writes a reply a line. It ends when its parent does."""
    replies, jobs = streams.claim_stdout(verbose), queue.SimpleQueue[str]()
    if verbose:
        streams.show_tracebacks()

    def read() -> None:
        for line in os.fdopen(os.dup(0), encoding="utf-8"):
            jobs.put(line)
        output.abandon_drafts()
        os._exit(0)  # the 4.x wheels can hang or crash in an orderly exit

    threading.Thread(target=read, daemon=True).start()
    print(f"{REPLY}{os.getpid()}", file=replies, flush=True)
    while True:
        print(REPLY + json.dumps(_reply_to(json.loads(jobs.get()))), file=replies, flush=True)
