"""Runs jobs on warm workers of this machine."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

from . import child
from .jobs import Job, Outcome
from .worker import Waiting, Worker

Numbered = tuple[int, Job]
Results = Generator[tuple[int, Outcome], None, None]


def results(jobs: Iterable[Numbered], count: int, timeout: float | None, verbose: bool) -> Results:
    """Yields the outcomes as they finish; closing it ends the workers.

    With one worker and no time limit, files that need no Blender are read in this process.
    """
    waiting, done = iter(jobs), list[tuple[int, Outcome]]()

    def serve(worker: Worker) -> Waiting[None]:
        for at, job in waiting:
            done.append((at, (yield from worker.running(job, timeout))))

    with ExitStack() as cleanup:
        workers = [cleanup.enter_context(closing(Worker(verbose))) for _ in range(count)]
        if count == 1 and timeout is None:
            yield from ((at, workers[0].run(job) if job.needs_blender else job.run()) for at, job in waiting)
            return
        busy = [serve(worker) for worker in workers]
        while busy:
            awaited = {task: process for task in busy if (process := next(task, None))}
            busy = list(awaited)
            yield from done
            done.clear()
            if awaited:
                child.wait(awaited.values())
