"""Runs jobs on warm workers of this machine."""

from __future__ import annotations

import queue
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress

from .jobs import Job, Outcome
from .worker import Worker

POLL_S = 0.2  # on Windows, Ctrl+C does not end a wait

Numbered = tuple[int, Job]
Results = Generator[tuple[int, Outcome], None, None]


def results(jobs: Iterable[Numbered], count: int, timeout: float | None, verbose: bool) -> Results:
    """Yields the outcomes as they finish; closing it ends the workers.

    With one worker and no time limit, files that need no Blender are read in this process.
    """
    workers, waiting, lock = [Worker(verbose) for _ in range(count)], iter(jobs), threading.Lock()
    done, is_stopped = queue.Queue[tuple[int, Outcome] | BaseException | None](2 * count), threading.Event()

    def serve(worker: Worker) -> None:
        try:
            while not is_stopped.is_set():
                with lock:
                    numbered = next(waiting, None)
                if numbered is None:
                    break
                done.put((numbered[0], worker.run(numbered[1], timeout)))
        except BaseException as error:
            done.put(error)
        finally:
            worker.close()
            done.put(None)

    threads = [threading.Thread(target=serve, args=(each,), daemon=True) for each in workers]
    try:
        if count == 1 and timeout is None:
            yield from ((at, workers[0].run(job) if job.needs_blender else job.run()) for at, job in waiting)
            return
        for thread in threads:
            thread.start()
        while count:
            with suppress(queue.Empty):
                if isinstance(each := done.get(timeout=POLL_S), BaseException):
                    raise each
                if each is None:
                    count -= 1
                else:
                    yield each
    finally:
        is_stopped.set()
        for worker in workers:
            worker.close()
        while any(thread.is_alive() for thread in threads):  # each removes its killed worker's drafts
            with suppress(queue.Empty):
                done.get(timeout=POLL_S / 20)
