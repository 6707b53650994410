"""Runs jobs on warm workers of this machine."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from . import child
from .jobs import Job, Outcome
from .worker import Waiting, Worker

LEAST_SHARE_ACTIONS = 12  # a worker takes about as long to start and to open a character as to check this many

Numbered = tuple[int, Job]
Results = Generator[tuple[int, Outcome], None, None]


def results(jobs: Sequence[Numbered], count: int, timeout: float | None, verbose: bool) -> Results:
    """Yields the outcomes as they finish; closing it ends the workers. A worker starts with its first job.

    With one worker and no time limit, files that need no Blender are read in this process.
    """
    with ExitStack() as cleanup:
        workers = [cleanup.enter_context(closing(Worker(verbose))) for _ in range(count)]
        if len(jobs) == 1 < count and jobs[0][1].is_divisible:
            yield jobs[0][0], _in_shares(jobs[0][1], workers, timeout)
        elif min(count, len(jobs)) == 1 and timeout is None:
            yield from ((at, workers[0].run(job) if job.needs_blender else job.run()) for at, job in jobs)
        else:
            yield from _served(jobs, workers, timeout)


def _served(jobs: Sequence[Numbered], workers: list[Worker], timeout: float | None) -> Results:
    waiting, done = iter(jobs), list[tuple[int, Outcome]]()

    def serve(worker: Worker) -> Waiting[None]:
        for at, job in waiting:
            done.append((at, (yield from worker.running(job, timeout))))

    busy = [serve(worker) for worker in workers]
    while busy:
        awaited = {task: process for task in busy if (process := next(task, None))}
        busy = list(awaited)
        yield from done
        done.clear()
        if awaited:
            child.wait(awaited.values())


def _in_shares(job: Job, workers: list[Worker], timeout: float | None) -> Outcome:
    """Checks a file of many actions on several workers, with the outcome that one alone would give."""
    counted = workers[0].run(replace(job, only_counts=True), timeout)
    if counted.report.error:
        return counted
    count = max(min(len(workers), counted.action_count // LEAST_SHARE_ACTIONS), 1)
    shares = [(at, replace(job, selection=replace(job.selection, share=(at, count)))) for at in range(count)]
    finished = dict(_served(shares, workers, timeout))
    outcomes = [finished[at] for at in range(count)]
    if failed := [outcome for outcome in outcomes if outcome.report.error]:
        return failed[0]
    clips = tuple(clip for outcome in outcomes for clip in outcome.report.clips)
    may_be_cached = all(outcome.needs is not None for outcome in outcomes)
    return Outcome(replace(outcomes[0].report, clips=clips), outcomes[0].needs if may_be_cached else None)
