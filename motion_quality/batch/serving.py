"""The worker's side: it reads a job a line and writes a reply a line, and ends when its parent does."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import traceback
from typing import Any, NoReturn

from ..core import plugins
from ..formats import output
from ..formats.decoding import decoded
from . import streams
from .comparing import CompareJob
from .jobs import Job
from .retargeting import RetargetJob

REPLY = "motion-quality-reply:"  # marks our lines among what Blender prints as it starts
VERBOSE_VARIABLE = "MOTION_QUALITY_WORKER_VERBOSE"


def serve() -> NoReturn:
    try:
        if verbose := bool(os.environ.get(VERBOSE_VARIABLE)):
            streams.show_tracebacks()
        replies, jobs = streams.claim_stdout(verbose), streams.claim_stdin()
        _leave_when_closed(jobs.fileno())
        print(f"{REPLY}{os.getpid()}", file=replies, flush=True)
        for line in jobs:
            print(REPLY + json.dumps(_reply_to(json.loads(line))), file=replies, flush=True)
    except BaseException:
        traceback.print_exc()
    finally:
        _leave()


def _reply_to(job: dict[str, Any]) -> dict[str, Any]:
    plugins.load_only(job.get("compare", job.get("retarget", job))["plugins"])
    if "retarget" in job:
        return decoded(RetargetJob, job["retarget"]).reply()
    if "compare" in job:
        return decoded(CompareJob, job["compare"]).reply()
    return decoded(Job, job).run().to_dict()


def _leave_when_closed(pipe: int) -> None:
    """Ends this process in the middle of a job if its parent is killed. On Windows, the parent's group does that."""
    if sys.platform == "win32":
        return
    import fcntl

    def look(*_: object) -> None:
        watched = select.poll()
        watched.register(pipe, select.POLLIN)
        if any(events & select.POLLHUP for _, events in watched.poll(0)):
            _leave()

    signal.signal(signal.SIGIO, look)
    fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETFL, fcntl.fcntl(pipe, fcntl.F_GETFL) | os.O_ASYNC)


def _leave() -> NoReturn:
    output.abandon_drafts()
    os._exit(0)  # the 4.x wheels can hang or crash in an orderly exit
