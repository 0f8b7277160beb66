"""What differs between kinds of input. The network behind a front end is the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.sources import is_path
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle

MOST_STEPS = 2_000_000  # in one input


class FrontEnd(ABC):
    unit: ClassVar[str]  # what an input is made of
    has_parts: ClassVar[bool] = False  # Inputs are text, whose parts an explanation can point to.
    passage: ClassVar[int] = 64  # A longer input is explained in passages, so that the cost is linear in its length.

    @classmethod
    def restored(cls, bundle: Bundle, threads: int | None) -> Self:
        return cls(**bundle.preparation["front_end"])

    def saved(self) -> dict[str, Any]:
        return dict(vars(self))

    def arrays(self) -> dict[str, np.ndarray]:
        """Any that it needs outside the graphs."""
        return {}

    def add_to(self, bundle: Bundle) -> None:
        """Any weights and graphs of its own."""
        bundle.weights = bundle.weights | self.arrays()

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


def check_path(item: Any, place: str, kind: str) -> Path | str:
    """A blank line stays an empty input."""
    if isinstance(item, str) and not item.strip():
        return ""
    if not is_path(item) or not Path(item).is_file():
        raise InputError(f"{place}: {str(item)[-200:]!r} is not a file, but this model reads {kind}. Check the path.")
    return Path(item)


def check_lengths(batch: Ragged, unit: str) -> Ragged:
    if (longest := batch.lengths.max(initial=0)) > MOST_STEPS:
        raise InputError(f"An input has {longest:,} {unit}, but the limit is {MOST_STEPS:,}. Split it.")
    return batch
