"""What differs between kinds of input. The network behind a front end is the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.errors import InputError

MOST_STEPS = 2_000_000  # in one input


class FrontEnd(ABC):
    unit: ClassVar[str]  # what an input is made of
    has_parts: ClassVar[bool] = False  # Inputs are text, whose parts an explanation can point to.
    passage: ClassVar[int] = 64  # A longer input is explained in passages, so that the cost is linear in its length.

    @property
    def size(self) -> int:
        """The numbers in each step that the network reads, unless steps are tokens."""
        raise NotImplementedError

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved)

    def saved(self) -> dict[str, Any]:
        return dict(vars(self))

    @abstractmethod
    def checked(self, item: Any, place: str) -> Any:
        """An input in the form that `encode` takes, or an error that names its place."""

    @abstractmethod
    def encode(self, items: Sequence[Any]) -> Ragged:
        """Inputs as compact arrays, a row for each token, base or time step."""

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        """What the network reads, and how many sequences of that each input gives. `random` varies it for training."""
        return batch, 1

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        """Hashes of the inputs' n-grams, with the input that each is in, if this kind has any."""
        return []

    def parts(self, item: Any) -> list[tuple[int, int]]:
        """Where each of an input's encoded rows starts and ends in its text."""
        raise NotImplementedError

    def without(self, rows: np.ndarray, at: int) -> np.ndarray:
        """An encoded input with one of its parts left out."""
        return np.delete(rows, at, 0)


def check_text(item: Any, place: str) -> str:
    if not isinstance(item, str):
        raise InputError(f"{place}: found {str(item)[:60]!r}, but this model reads strings.")
    return item


def check_lengths(batch: Ragged, unit: str) -> Ragged:
    if (longest := batch.lengths.max(initial=0)) > MOST_STEPS:
        raise InputError(f"An input has {longest:,} {unit}, but the limit is {MOST_STEPS:,}. Split it.")
    return batch
