"""The interface of a featurizer, which turns one kind of input into arrays, and the steps that featurizers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import CHUNK_SIZE, Ragged
from seqwise.errors import InputError
from seqwise.io.sources import is_path

MOST_STEPS = 2_000_000  # in one input

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


class Featurizer(ABC):
    """A featurizer holds all that differs between kinds of input. The network after it is the same for all."""

    unit: ClassVar[str]  # what an input is made of
    has_parts: ClassVar[bool] = False  # Inputs are text, whose parts an explanation can point to.
    passage_length: ClassVar[int] = 64  # A longer input is explained in passages, so that the cost stays linear.

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        return cls(**saved)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def chunk_size(self) -> int:
        """How many characters or steps to predict on at once."""
        return CHUNK_SIZE

    def summary(self) -> dict[str, Any]:
        """Return what `info` says of the featurizer."""
        return {}

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that the featurizer needs among the model's weights."""
        return {}

    def add_to(self, bundle: Bundle) -> None:
        """Add the featurizer's own weights and graphs to a model."""
        bundle.weights = bundle.weights | self.arrays()

    @abstractmethod
    def check(self, item: Any, place: str) -> Any:
        """Return an input in the form that `encode` takes, or raise an error that names its place."""

    @abstractmethod
    def encode(self, items: Sequence[Any]) -> Ragged:
        """Return the inputs as compact arrays, with a row for each token, base or time step."""

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        """Return what the network reads, and how many sequences each input gives. With `random`, augment them."""
        return batch, 1

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the hashes of the inputs' n-grams, if this kind has any, with the input that each is in."""
        return []

    def parts(self, item: Any) -> list[tuple[int, int]]:
        """Return where each of an input's encoded rows starts and ends in its text."""
        raise NotImplementedError

    def sentence_vectors(self, batch: Ragged) -> np.ndarray:
        """Return a pretrained encoder's vector (B, D) for each input. Without an encoder, D is 0."""
        return np.zeros((len(batch.lengths), 0), np.float32)

    def leaving_one_out(self, item: Any) -> Iterator[Ragged]:
        """For each passage of an input, yield it encoded whole and then without each of its parts in turn."""
        cut, _ = self.encode([item]).cut(self.passage_length)
        for passage in cut.split():
            yield Ragged.of([passage, *(self.without(passage, position) for position in range(len(passage)))])

    def without(self, rows: np.ndarray, position: int) -> np.ndarray:
        """Return an encoded input with one of its parts left out."""
        return np.delete(rows, position, 0)


def check_text(item: Any, place: str) -> str:
    if not isinstance(item, str):
        raise InputError(f"{place}: found {str(item)[:60]!r}, but this model reads strings.")
    return item


def check_path(item: Any, place: str, kind: str) -> Path | str:
    """Return the path of an existing file. A blank line stays an empty input."""
    if isinstance(item, str) and not item.strip():
        return ""
    if not is_path(item) or not Path(item).is_file():
        raise InputError(f"{place}: {str(item)[-200:]!r} is not a file, but this model reads {kind}. Check the path.")
    return Path(item)


def check_lengths(lengths: np.ndarray, unit: str) -> None:
    longest = lengths.max(initial=0)
    if longest > MOST_STEPS:
        raise InputError(f"An input has {longest:,} {unit}, but the limit is {MOST_STEPS:,}. Split it.")


def hashed_ngrams(ids: Ragged, sizes: Iterable[int], salt: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each size, return the 64-bit hashes of the n-grams of known ids, and the sequence that each is in.

    The id 0 is unknown. A different `salt` gives the same ids different hashes.
    """
    sizes = list(sizes)
    values = ids.values.astype(np.uint64)
    segment_ids = ids.segment_ids()
    hashes = np.full(len(values), salt + 1, np.uint64)
    is_valid = np.ones(len(values), bool)
    found = []
    for size in range(1, max(sizes) + 1):
        # Each round extends the n-gram at every start by one id.
        last_ids = values[size - 1 :]
        count = len(last_ids)
        hashes = (hashes[:count] * _MULTIPLIER + last_ids) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        is_known = last_ids > 0
        is_in_one_sequence = segment_ids[size - 1 :] == segment_ids[:count]
        is_valid = is_valid[:count] & is_known & is_in_one_sequence
        if size in sizes:
            found.append((hashes[is_valid].view(np.int64), segment_ids[:count][is_valid]))
    return found
