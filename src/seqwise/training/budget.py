"""How far a run has come, by steps or by the clock."""

import math
from dataclasses import dataclass

HOLD = 0.3  # The share of a run before the learning rate starts to fall.

_MARGIN = 0.98  # A timed run plans for a little less than its measured speed.
_LEAD = 0.05  # How far its steps may run ahead of the clock.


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
        progress = self._timed(step, by_clock)
        if self.most_steps:
            progress = max(progress, step / self.most_steps)
        return progress

    def _timed(self, step: int, by_clock: float) -> float:
        if self.steps is None:
            if by_clock < HOLD * _MARGIN:
                return by_clock
            self.steps = math.ceil(step / HOLD)
        return min(max(step / self.steps, by_clock), by_clock + _LEAD)


def rate_factor(progress: float) -> float:
    """Hold the learning rate, then let it fall in a straight line to zero."""
    return min(1.0, (1 - progress) / (1 - HOLD))
