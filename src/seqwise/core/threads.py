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


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_together(threads: int | None) -> int:
    """How many to put on one small job. More than a few would only wait for each other."""
    return min(threads or available_cores(), 4)


def map_batches(work: Callable[[Batch], Result], batches: Sequence[Batch], threads: int | None) -> list[Result]:
    workers = min(len(batches), threads or available_cores())
    if workers <= 1:
        return [work(batch) for batch in batches]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, batches))


def run_all(jobs: Iterable[Job], threads: int | None) -> None:
    """Do jobs that take work to make. The calling thread makes them, and does one itself when enough are waiting."""
    helpers = (threads or available_cores()) - 1
    waiting: list[Future[None]] = []
    with ThreadPoolExecutor(max(helpers, 1)) as pool:
        for job in jobs:
            waiting = [future for future in waiting if not future.done() or future.result()]
            if len(waiting) < 2 * helpers:
                waiting.append(pool.submit(job))
            else:
                job()
        for future in waiting:
            future.result()


def blas_threads(threads: int | None) -> AbstractContextManager[object]:
    """Limit NumPy's matrix products to this many threads. `None` leaves them as they are."""
    if threads is None:
        return nullcontext()
    return _controller().limit(limits=threads, user_api="blas")


@cache
def _controller() -> Any:
    """Finding the libraries takes milliseconds. NumPy's is always among them by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
