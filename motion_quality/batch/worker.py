"""A second process that opens files, so that the caller's scene stays and a crash or a hang costs one file."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..core.compare.report import Comparison
from ..core.data.errors import InputError
from ..core.data.report import FileReport
from ..formats import output
from ..formats.decoding import decoded
from . import launching
from .child import Child, wait
from .comparing import CompareJob
from .inputs import real
from .jobs import Job, Outcome
from .retargeting import RetargetJob
from .serving import REPLY, VERBOSE_VARIABLE

START_S = 120.0  # Blender takes one or two, and far longer from a cold network drive

# Workers share the cores, and a sum must not depend on how many threads took it.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")

T = TypeVar("T")
Waiting = Generator[Child, None, T]  # yields the process that it waits for, so that one loop can serve many


class Worker:
    """A second process that starts with the first job, and again after a crash."""

    def __init__(self, verbose: bool = False) -> None:
        self._verbose, self._has_blender, self._pid = verbose, False, 0
        self._child: Child | None = None
        self._unfinished: Job | None = None

    def run(self, job: Job, timeout: float | None = None) -> Outcome:
        return _finished(self.running(job, timeout))

    def running(self, job: Job, timeout: float | None) -> Waiting[Outcome]:
        try:
            child = yield from self._ready(job.needs_blender)
            self._unfinished = job
            reply = yield from self._asking(child, job, timeout)
        except InputError as error:
            self.close()
            return job.failed(str(error))
        self._unfinished = None
        return decoded(Outcome, reply)

    def compare(self, job: CompareJob) -> Comparison:
        return decoded(Comparison, self._answer(job))

    def retarget(self, job: RetargetJob) -> list[FileReport]:
        return [decoded(FileReport, file) for file in self._answer(job)["files"]]

    def _answer(self, job: CompareJob | RetargetJob) -> dict[str, Any]:
        if "failure" in (reply := _finished(self._asking(_finished(self._ready(True)), job, None))):
            raise InputError(reply["failure"])
        return reply

    def close(self) -> None:
        """Ends the process, and removes what it had half written."""
        if child := self._child:
            self._child = None
            child.kill()
        if job := self._unfinished:
            self._unfinished = None
            beside_target = job.target and real(Path(job.target)).parent
            for folder in (job.output_folder, beside_target, job.trimming and job.trimming.folder):
                if folder:
                    output.remove_drafts(Path(folder), self._pid)

    def _ready(self, needs_blender: bool) -> Waiting[Child]:
        if child := self._child:
            child.lines()  # which notices if it died while idle
            if not child.has_ended and (self._has_blender or not needs_blender):
                return child
        self.close()
        command, self._has_blender = launching.command(needs_blender)
        with suppress(OSError):
            variables = _ONE_THREAD | {VERBOSE_VARIABLE: "1" if self._verbose else ""}
            self._child = child = Child(command, variables, self._verbose)
            if pid := (yield from _reply(child, START_S)):
                self._pid = int(pid)
                child.adopt(self._pid)
                return child
        raise InputError(
            f"Blender did not start from {command[0]}; --verbose shows why, "
            f"and {launching.LAUNCHER_VARIABLE} can name another"
        )

    def _asking(
        self, child: Child, job: Job | CompareJob | RetargetJob, timeout: float | None
    ) -> Waiting[dict[str, Any]]:
        child.send(job.to_json())
        if reply := (yield from _reply(child, timeout or math.inf)):
            return dict(json.loads(reply))
        if child.has_ended:
            raise InputError(f"{'Blender' if job.needs_blender else 'The worker'} crashed on this file")
        raise InputError(f"The file was given up after {timeout:g} s; --timeout allows longer")


def _reply(child: Child, seconds: float) -> Waiting[str | None]:
    """The next reply, or None if the process or the time ends first."""
    deadline = time.monotonic() + seconds
    while True:
        for line in child.lines():
            if REPLY in line:
                return line.partition(REPLY)[2]
        if child.has_ended or time.monotonic() > deadline:
            return None
        yield child


def _finished(work: Waiting[T]) -> T:
    try:
        while True:
            wait([next(work)])
    except StopIteration as end:
        return end.value
