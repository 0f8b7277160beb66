"""What the training loop needs from the thing that it trains."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.errors import TrainingError

LOSSES = ("log_loss", "perplexity", "nll_per_step", "wer", "cer", "miss_rate")  # scores that are better when lower
KEEP_LAST = "(none)"  # as `chosen_by`, this keeps the last weights


class Loss(NamedTuple):
    total: float
    items: int
    read: int | None = None  # how many of the plan's units were used, if that is not `items`


@dataclass(frozen=True)
class TrainingPlan:
    """What the loop must know about a task's data to budget a run and choose its best weights."""

    unit: str  # what speed is measured in, such as "tokens"
    steps_per_epoch: int
    default_epochs: int
    validation_steps: float  # about how many steps one validation costs
    fingerprint: str  # changes with the data, so that `--resume` can refuse other data
    announces_epochs: bool = False  # Say each epoch's loss, where no dev score tells how training goes.
    most_epochs: int | None = None  # A timed run ends early after this many, if more would only overfit.
    chosen_by: str | None = None  # the dev score that marks the best weights; the first by default

    def is_no_worse(self, scores: dict[str, float], than: dict[str, float]) -> bool:
        name = self.chosen_by or next(iter(scores), "")
        if name not in scores:
            return True
        is_worse = scores[name] > than[name] if name in LOSSES else scores[name] < than[name]
        return not is_worse


class Trainer(Protocol):
    plan: TrainingPlan

    def step(self, index: int, progress: float) -> Loss:
        """Learn from batch `index`. All randomness follows from the seed and `index`, so there is none to save.

        A step whose loss or gradient is not finite changes nothing, and returns a loss that is not finite.
        """

    def agree(self, progress: float, stops: bool) -> tuple[float, bool]:
        """Under `torchrun`, return the main process's progress, and whether any rank stops."""
        return progress, stops

    def snapshot(self) -> Bundle:
        """Return the model as it is now, with its dev scores if there is a dev split."""

    def review(self, model: Bundle) -> None:
        """Say whatever is worth knowing about the finished model."""
        return

    def state(self) -> dict[str, np.ndarray]: ...

    def restore(self, state: dict[str, np.ndarray]) -> None: ...


def diverged(step: int) -> TrainingError:
    return TrainingError(f"The loss is not finite at step {step}. Lower --learning-rate.")


def fingerprint(*parts: np.ndarray | str) -> str:
    """Return a hash of the data, by which `--resume` notices that it has changed."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            digest.update(ascii(part).encode())
        else:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()
