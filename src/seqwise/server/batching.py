"""Requests that arrive while a model is busy are answered together."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from seqwise.errors import InputError

BATCH_COST = 20_000  # of a full batch, in characters or their like

Work = Callable[..., list[Any]]  # a result for each item


class BusyError(Exception):
    """Too many requests are waiting already."""


@dataclass
class _Request:
    items: list[Any]
    options: dict[str, Any]
    cost: int
    answer: asyncio.Future[list[Any]] = field(default_factory=asyncio.Future)

    def resolve(self, outcome: list[Any] | Exception) -> None:
        if self.answer.done():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class Batcher:
    """Runs batches on one thread. It never waits for a batch to fill, so a lone request loses no time."""

    def __init__(self, work: Work, most_waiting: int) -> None:
        self._work = work
        self._most_waiting = most_waiting
        self._waiting = deque[_Request]()
        self._thread = ThreadPoolExecutor(1)
        self._is_working = False

    async def __call__(self, items: list[Any], options: dict[str, Any], cost: int) -> list[Any]:
        """Return `work(items, **options)`. A request that is cancelled while it waits is never run."""
        if len(self._waiting) >= self._most_waiting:
            raise BusyError
        request = _Request(items, options, cost)
        self._waiting.append(request)
        if not self._is_working:
            self._start()
        return await request.answer

    def _start(self) -> None:
        batch = self._next_batch()
        self._is_working = bool(batch)
        if batch:
            done = asyncio.get_running_loop().run_in_executor(self._thread, _outcomes, self._work, batch)
            done.add_done_callback(lambda _: self._finish(batch, done.result()))

    def _finish(self, batch: list[_Request], outcomes: list[list[Any] | Exception]) -> None:
        for request, outcome in zip(batch, outcomes, strict=True):
            request.resolve(outcome)
        self._start()

    def _next_batch(self) -> list[_Request]:
        """Take the oldest request from the queue, with as many others of the same options as fit."""
        batch = list[_Request]()
        rest = deque[_Request]()
        cost = 0
        for request in self._waiting:
            if request.answer.cancelled():
                continue
            fits = cost + request.cost <= BATCH_COST
            if not batch or (fits and request.options == batch[0].options):
                batch.append(request)
                cost += request.cost
            else:
                rest.append(request)
        self._waiting = rest
        return batch


def _outcomes(work: Work, batch: list[_Request]) -> list[list[Any] | Exception]:
    """Return each request's results, or the error that it caused."""
    items = [item for request in batch for item in request.items]
    try:
        results = iter(work(items, **batch[0].options))
        return [list(islice(results, len(request.items))) for request in batch]
    except Exception as error:
        # Its traceback would keep the batch's arrays alive until the next full collection.
        fault = error.with_traceback(None) if isinstance(error, InputError) else error
    if len(batch) == 1:
        return [fault]
    # One request's fault must not reach the others, so each is run again alone.
    return [_outcomes(work, [request])[0] for request in batch]
