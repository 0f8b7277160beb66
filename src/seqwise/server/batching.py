"""Requests that arrive while a model is busy are answered together."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from seqwise.errors import InputError

ALONE = 20_000  # The size of a full batch, in characters or their like.

Work = Callable[..., list[Any]]  # a result for each item
Leaving = Callable[[], Awaitable[Any]]  # returns when the client has gone


class BusyError(Exception):
    pass


@dataclass
class _Request:
    work: Work
    items: list[Any]
    options: dict[str, Any]
    size: int
    answer: asyncio.Future[list[Any]] = field(default_factory=asyncio.Future)

    def settle(self, outcome: list[Any] | Exception) -> None:
        if self.answer.done():
            return
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class Batcher:
    """One thread works for a model. No request is held back in the hope of company, so a lone one loses no time."""

    def __init__(self, most_waiting: int) -> None:
        self._most_waiting, self._waiting = most_waiting, deque[_Request]()
        self._thread, self._is_working = ThreadPoolExecutor(1), False

    async def __call__(
        self, work: Work, items: list[Any], options: dict[str, Any], size: int, has_left: Leaving | None = None
    ) -> list[Any]:
        """`work(items, **options)`. A large request is dropped if its client leaves while it waits."""
        if len(self._waiting) >= self._most_waiting:
            raise BusyError
        self._waiting.append(request := _Request(work, items, options, size))
        if not self._is_working:
            self._start()
        elif has_left and size >= ALONE:
            leaving = asyncio.ensure_future(has_left())
            leaving.add_done_callback(lambda _: request.settle(BusyError()))
            request.answer.add_done_callback(lambda _: leaving.cancel())
        return await request.answer

    def _start(self) -> None:
        batch = self._next_batch()
        self._is_working = bool(batch)
        if batch:
            done = asyncio.get_running_loop().run_in_executor(self._thread, _outcomes, batch)
            done.add_done_callback(lambda _: self._finish(batch, done.result()))

    def _finish(self, batch: list[_Request], outcomes: list[list[Any] | Exception]) -> None:
        for request, outcome in zip(batch, outcomes, strict=True):
            request.settle(outcome)
        self._start()

    def _next_batch(self) -> list[_Request]:
        """The oldest request, and those that ask the same of the model."""
        batch, rest, size = list[_Request](), deque[_Request](), 0
        for request in (request for request in self._waiting if not request.answer.done()):
            is_alike = not batch or (request.work, request.options) == (batch[0].work, batch[0].options)
            if not batch or (is_alike and size + request.size <= ALONE):
                batch.append(request)
                size += request.size
            else:
                rest.append(request)
        self._waiting = rest
        return batch


def _outcomes(batch: list[_Request]) -> list[list[Any] | Exception]:
    try:
        results = iter(batch[0].work([item for request in batch for item in request.items], **batch[0].options))
        return [list(islice(results, len(request.items))) for request in batch]
    except Exception as error:
        # Its traceback would keep the batch's arrays alive until the next full collection.
        fault = error.with_traceback(None) if isinstance(error, InputError) else error
    # One request's fault must not reach the others.
    return [fault] if len(batch) == 1 else [outcome for request in batch for outcome in _outcomes([request])]
