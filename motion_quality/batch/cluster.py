"""Runs jobs on a Dask cluster whose machines see the files under the same paths.

The extension is built without this module, since it uses the network and threads.
"""

from __future__ import annotations

import json
import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any

from .. import __version__
from ..core.data.errors import InputError
from ..formats.decoding import decoded
from .jobs import Job, Outcome
from .pool import Numbered, Results
from .worker import Worker

CONNECT_S = 10
FIRST_WORKER_S = 300  # a cluster that scales on demand takes minutes to start one
NEXT_WORKER_S = 60  # after the last one has died; Dask restarts a worker within seconds
POLL_S = 0.1
FETCH_S = 5  # a result is kilobytes; after this long, see whether a worker is left
IN_FLIGHT = 2000  # jobs that the scheduler holds at once
RESUMING = "with --cache, another run resumes"

_thread = threading.local()


def _task(job: str, timeout: float | None, version: str) -> dict[str, Any]:
    """Runs one job on the cluster. Each thread keeps a warm process, so that a crash takes down only that."""
    if version != __version__:
        raise InputError(f"it has Motion Quality {__version__}, not {version}")
    if not hasattr(_thread, "worker"):
        _thread.worker = Worker()
    return _thread.worker.run(decoded(Job, json.loads(job)), timeout).to_dict()


def results(jobs: Iterable[Numbered], address: str, timeout: float | None, verbose: bool) -> Results:
    """Yields the outcomes as they finish. Dask hands the jobs of a machine that dies to the others."""
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask. In the source folder, run: pip install ".[cluster]"') from None
    logging.getLogger("distributed").setLevel(logging.INFO if verbose else logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}") from error
    waiting, running = iter(jobs), dict[Any, Numbered]()
    finished = distributed.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for at, job in islice(waiting, count):
            future = client.submit(_task, job.absolute().to_json(), timeout, __version__, pure=False)
            running[future] = at, job
            finished.add(future)

    def fetched(future: Any) -> Any:
        """The result lies on the worker that made it. If that has died since, another must make it again."""
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=FETCH_S)
            client.wait_for_workers(1, timeout=NEXT_WORKER_S)

    with client:
        try:
            submit(IN_FLIGHT)
            patience = FIRST_WORKER_S
            while running:
                if not finished.has_ready():
                    client.wait_for_workers(1, timeout=patience)
                    patience = NEXT_WORKER_S
                    time.sleep(POLL_S)
                for future in finished.next_batch(block=False):
                    at, job = running.pop(future)
                    patience = NEXT_WORKER_S
                    try:
                        outcome = decoded(Outcome, fetched(future))
                    except distributed.KilledWorker:
                        outcome = job.failed("Several of the cluster's workers died on this file")
                    yield at, outcome
                    submit(1)
        except TimeoutError as error:
            raise InputError(f"The cluster at {address} has had no worker for {patience} s; {RESUMING}") from error
        except Exception as error:  # a job reports its file's errors in its outcome, so this is no file's fault
            if client.status != "running" or isinstance(error, OSError | CancelledError):
                raise InputError(f"The scheduler at {address} is gone; {RESUMING}") from error
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"A worker of the cluster cannot take the jobs: {cause}") from error
