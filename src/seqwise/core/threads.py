"""Spreading work over the cores."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

Job = Callable[[], None]
Batch = TypeVar("Batch")
Result = TypeVar("Result")

_MAX_THREADS_PER_JOB = 4  # More would only wait for each other.
_QUEUED_PER_WORKER = 2


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def threads_per_job(threads: int | None) -> int:
    """Return how many threads to put on one small job."""
    return min(threads or available_cores(), _MAX_THREADS_PER_JOB)


def map_batches(work: Callable[[Batch], Result], batches: Sequence[Batch], threads: int | None) -> list[Result]:
    workers = min(len(batches), threads or available_cores())
    if workers <= 1:
        return [work(batch) for batch in batches]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, batches))


def run_all(jobs: Iterable[Job], threads: int | None) -> None:
    """Run jobs that are costly to make. The calling thread makes them, and runs one itself when enough are queued."""
    workers = (threads or available_cores()) - 1
    waiting: list[Future[None]] = []
    with ThreadPoolExecutor(max(workers, 1)) as pool:
        for job in jobs:
            waiting = _unfinished(waiting)
            if len(waiting) < _QUEUED_PER_WORKER * workers:
                waiting.append(pool.submit(job))
            else:
                job()
        for future in waiting:
            future.result()


def _unfinished(futures: list[Future[None]]) -> list[Future[None]]:
    """Return the futures that are not done, and raise the error of any that failed."""
    unfinished = []
    for future in futures:
        if future.done():
            future.result()
        else:
            unfinished.append(future)
    return unfinished


def blas_threads(threads: int | None) -> AbstractContextManager[object]:
    """Limit NumPy's matrix products to this many threads. `None` leaves them as they are."""
    if threads is None:
        return nullcontext()
    return _controller().limit(limits=threads, user_api="blas")


@cache
def _controller() -> Any:
    """Find the BLAS libraries once, since that takes milliseconds. NumPy's is always loaded by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
