"""How far a run has come, by steps or by the clock."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from seqwise.errors import InputError

HOLD = 0.3  # The share of a run before the learning rate starts to fall.

_MARGIN = 0.98  # A timed run plans for a little less than its measured speed.
_LEAD = 0.05  # How far its steps may run ahead of the clock.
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
    start, is_told = clock(), False
    for done, part in enumerate(parts):
        if not is_told and (spent := clock() - start) > _TRIAL_SECONDS:
            needed, is_told = spent * len(parts) / done, True
            if minutes is not None and start + needed > 60 * minutes:
                least = math.ceil((start + needed) / 4) / 10
                raise InputError(f"{doing} needs about {needed:.0f} s. Give at least --minutes {least:g}.")
            log.info("%s takes about %.0f s.", doing, needed)
        yield part


@dataclass
class Budget:
    """Progress from 0 to 1.

    A timed run follows the clock only until the learning rate starts to fall. It then fixes its number of steps and
    follows those, so that `--steps` replays it. The clock steps in again only if the machine's speed changes.
    """

    steps: int | None
    start: float = 0.0
    deadline: float | None = None
    most_steps: int | None = None  # of a timed run

    def progress(self, step: int, now: float) -> float:
        if self.deadline is None:
            assert self.steps is not None
            return step / self.steps
        by_clock = (now - self.start) / max(self.deadline - self.start, 1e-9)
        return max(self._timed(step, by_clock), step / (self.most_steps or math.inf))

    def _timed(self, step: int, by_clock: float) -> float:
        if self.steps is None:
            if by_clock < HOLD * _MARGIN:
                return by_clock
            self.steps = math.ceil(step / HOLD)
        return min(max(step / self.steps, by_clock), by_clock + _LEAD)


def rate_factor(progress: float) -> float:
    """Hold the learning rate, then let it fall in a straight line to zero."""
    return min(1.0, (1 - progress) / (1 - HOLD))
