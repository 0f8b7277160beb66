"""The time that a command has spent of its budget."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from seqwise.errors import InputError

_TRIAL_SECONDS = 4

Part = TypeVar("Part")

log = logging.getLogger(__name__)


class Clock:
    """Seconds on the user's budget."""

    def __init__(self, started: float | None = None) -> None:
        self._started = time.monotonic() if started is None else started

    def __call__(self) -> float:
        return time.monotonic() - self._started

    def set(self, seconds: float) -> None:
        self._started = time.monotonic() - seconds

    @contextlib.contextmanager
    def compiling(self, done: str = "Compiled") -> Iterator[None]:
        """Around work that is either quick, from a cache, or one-off compilation that is reported apart."""
        before = self()
        yield
        if (spent := self() - before) > 2:
            log.info("%s in %.0f s. That happens once, and does not count towards --minutes.", done, spent)
            self.set(before)


def preparing(parts: Sequence[Part], doing: str, minutes: float | None, clock: Clock) -> Iterator[Part]:
    """The equal parts of some slow preparation. Early on, say how long it will take, or that it cannot fit."""
    start = clock()
    is_told = False
    for done, part in enumerate(parts):
        if not is_told and (spent := clock() - start) > _TRIAL_SECONDS:
            needed = spent * len(parts) / done
            is_told = True
            if minutes is not None and start + needed > 60 * minutes:
                least = math.ceil((start + needed) / 4) / 10
                raise InputError(f"{doing} needs about {needed:.0f} s. Give at least --minutes {least:g}.")
            log.info("%s takes about %.0f s.", doing, needed)
        yield part
