"""Spreading work over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_batches(work: Callable[[Batch], Result], batches: Sequence[Batch], threads: int | None) -> list[Result]:
    workers = min(len(batches), threads or available_cores())
    if workers <= 1:
        return [work(batch) for batch in batches]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, batches))


def blas_threads(threads: int | None) -> AbstractContextManager[object]:
    """Limit NumPy's matrix products to this many threads. `None` leaves them as they are."""
    if threads is None:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(threads, "blas")
