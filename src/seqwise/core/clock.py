"""The time that a command has spent of its budget."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from seqwise.errors import InputError

_TRIAL_SECONDS = 4  # of slow preparation, before its whole time is estimated
_MIN_COMPILE_SECONDS = 2  # Anything quicker came from a cache.
_BUDGET_HEADROOM = 1.5  # the budget to advise, relative to the time that preparation needs

Part = TypeVar("Part")

log = logging.getLogger(__name__)


class Clock:
    """Counts the seconds that are charged to the user's budget."""

    def __init__(self, started: float | None = None) -> None:
        self._started = time.monotonic() if started is None else started

    def __call__(self) -> float:
        return time.monotonic() - self._started

    def set(self, seconds: float) -> None:
        self._started = time.monotonic() - seconds

    @contextlib.contextmanager
    def compiling(self, done: str = "Compiled") -> Iterator[None]:
        """Report one-off work such as compilation, and leave it out of the budget, unless it was quick."""
        before = self()
        yield
        spent = self() - before
        if spent > _MIN_COMPILE_SECONDS:
            log.info("%s in %.0f s. That happens once, and does not count towards --minutes.", done, spent)
            self.set(before)


def with_time_estimate(parts: Sequence[Part], doing: str, minutes: float | None, clock: Clock) -> Iterator[Part]:
    """Yield the equal parts of some slow preparation. Early on, say how long it will take, or that it cannot fit."""
    start = clock()
    has_estimated = False
    for done, part in enumerate(parts):
        spent = clock() - start
        if not has_estimated and spent > _TRIAL_SECONDS:
            needed = spent * len(parts) / done
            has_estimated = True
            if minutes is not None and start + needed > 60 * minutes:
                advised_minutes = _BUDGET_HEADROOM * (start + needed) / 60
                least = math.ceil(10 * advised_minutes) / 10
                raise InputError(f"{doing} needs about {needed:.0f} s. Give at least --minutes {least:g}.")
            log.info("%s takes about %.0f s.", doing, needed)
        yield part
