"""What differs between kinds of input. The network behind a front end is the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged
from seqwise.errors import InputError
from seqwise.io.sources import is_path

MOST_STEPS = 2_000_000  # in one input

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Featurizer(ABC):
    unit: ClassVar[str]  # what an input is made of
    has_parts: ClassVar[bool] = False  # Inputs are text, whose parts an explanation can point to.
    passage: ClassVar[int] = 64  # A longer input is explained in passages, so that the cost is linear in its length.

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        return cls(**saved)

    def to_dict(self) -> dict[str, Any]:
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


def hashed_ngrams(ids: Ragged, sizes: Iterable[int], salt: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each size, the 64-bit hashes of the runs of that many known ids, and the sequence that each is in."""
    sizes = list(sizes)
    values = ids.values.astype(np.uint64)
    segment_ids = ids.segment_ids()
    hashes = np.full(len(values), salt + 1, np.uint64)
    is_whole = np.ones(len(values), bool)
    found = []
    for size in range(1, max(sizes) + 1):
        last = values[size - 1 :]
        hashes = (hashes[: len(last)] * _MULTIPLIER + last) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        is_whole = is_whole[: len(last)] & (last > 0) & (segment_ids[size - 1 :] == segment_ids[: len(last)])
        if size in sizes:
            found.append((hashes[is_whole].view(np.int64), segment_ids[: len(last)][is_whole]))
    return found
