"""Queue requests by their cost, so that a short one never waits for a long one."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from seqwise.server import limits
from seqwise.server.batching import Batcher, Work
from seqwise.server.worker import Worker

Leaving = Callable[[], Awaitable[Any]]  # returns when the client has gone


class ClientLeftError(ConnectionError):
    """The client went away before its answer was ready."""


class Scheduler:
    """Short and medium requests have a thread each, and long ones a process, to which `work` is pickled."""

    def __init__(self, work: Work, most_waiting: int) -> None:
        self._short = Batcher(work, most_waiting)
        self._medium = Batcher(work, most_waiting)
        self._long = Worker(work, limits.WAITING_LONG)

    async def __call__(self, items: list[Any], options: dict[str, Any], cost: int, has_left: Leaving) -> list[Any]:
        """Return `work(items, **options)`, unless the client leaves first."""
        if cost < limits.MEDIUM_COST:  # Watching every client would cost more than the work that it saves.
            return await self._short(items, options, cost)
        if cost < limits.LONG_COST:
            return await _unless_left(self._medium(items, options, cost), has_left)
        return await _unless_left(self._long(items, options), has_left)


async def _unless_left(work: Coroutine[Any, Any, list[Any]], has_left: Leaving) -> list[Any]:
    working = asyncio.create_task(work)
    leaving = asyncio.ensure_future(has_left())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientLeftError
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
