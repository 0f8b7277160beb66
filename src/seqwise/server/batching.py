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
    pass


@dataclass
class _Request:
    items: list[Any]
    options: dict[str, Any]
    cost: int
    answer: asyncio.Future[list[Any]] = field(default_factory=asyncio.Future)

    def settle(self, outcome: list[Any] | Exception) -> None:
        if self.answer.done():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class Batcher:
    """One thread does the work. No request is held back in the hope of company, so a lone one loses no time."""

    def __init__(self, work: Work, most_waiting: int) -> None:
        self._work = work
        self._most_waiting = most_waiting
        self._waiting = deque[_Request]()
        self._thread = ThreadPoolExecutor(1)
        self._is_working = False

    async def __call__(self, items: list[Any], options: dict[str, Any], cost: int) -> list[Any]:
        """`work(items, **options)`. A request that is cancelled while it waits is never run."""
        if len(self._waiting) >= self._most_waiting:
            raise BusyError
        self._waiting.append(request := _Request(items, options, cost))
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
            request.settle(outcome)
        self._start()

    def _next_batch(self) -> list[_Request]:
        """The oldest request, and those with the same options."""
        batch = list[_Request]()
        rest = deque[_Request]()
        cost = 0
        for request in self._waiting:
            if request.answer.cancelled():
                continue
            if not batch or (request.options == batch[0].options and cost + request.cost <= BATCH_COST):
                batch.append(request)
                cost += request.cost
            else:
                rest.append(request)
        self._waiting = rest
        return batch


def _outcomes(work: Work, batch: list[_Request]) -> list[list[Any] | Exception]:
    try:
        results = iter(work([item for request in batch for item in request.items], **batch[0].options))
        return [list(islice(results, len(request.items))) for request in batch]
    except Exception as error:
        # Its traceback would keep the batch's arrays alive until the next full collection.
        fault = error.with_traceback(None) if isinstance(error, InputError) else error
    # One request's fault must not reach the others.
    return [fault] if len(batch) == 1 else [outcome for request in batch for outcome in _outcomes(work, [request])]
