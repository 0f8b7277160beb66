"""Sequences of different lengths, stored one after another, and their grouping into batches."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from operator import length_hint
from typing import NamedTuple, TypeVar

import numpy as np

CHUNK_SIZE = 500_000

_FILE_SIZE = CHUNK_SIZE // 256  # what an item counts as if it has no length, being a path
_LEAST_SIZE = 50  # However short an item is, its result takes memory.
_LENGTH_JITTER = (0.8, 1.25)  # Lengths are scaled at random, so that each epoch has other batches.

Item = TypeVar("Item")


class Ragged(NamedTuple):
    """A batch of sequences without padding."""

    values: np.ndarray  # (N, ...) one sequence after another
    lengths: np.ndarray  # (B,)

    @classmethod
    def of(cls, sequences: Sequence[np.ndarray]) -> "Ragged":
        return cls(np.concatenate(sequences), np.fromiter(map(len, sequences), np.int64))

    @classmethod
    def joined(cls, batches: Iterable["Ragged"]) -> "Ragged":
        values, lengths = zip(*batches, strict=True)
        return cls(np.concatenate(values), np.concatenate(lengths))

    def split(self) -> list[np.ndarray]:
        return np.split(self.values, np.cumsum(self.lengths))[:-1]

    def segment_ids(self) -> np.ndarray:
        """Return the sequence that each value belongs to, (N,)."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    def positions(self) -> np.ndarray:
        """Return where in its sequence each value is, (N,)."""
        return positions_in(self.lengths)

    def take(self, chosen: np.ndarray, starts: np.ndarray | None = None) -> "Ragged":
        """Return the `chosen` sequences. A caller that takes many batches gives `starts`, so they are found once."""
        starts = starts_of(self.lengths) if starts is None else starts
        lengths = self.lengths[chosen]
        return Ragged(self.values.take(ranges(starts[chosen], lengths), 0), lengths)

    def cut(self, longest: int) -> tuple["Ragged", np.ndarray]:
        """Return the same values as pieces of even lengths, up to `longest`, and how many each sequence gave."""
        counts = (self.lengths + longest - 1) // longest
        # For each piece: its number in its sequence, that sequence's number of pieces, and its length.
        index = positions_in(counts)
        pieces = counts.repeat(counts)
        length = self.lengths.repeat(counts)
        starts = index * length // pieces
        ends = (index + 1) * length // pieces
        return Ragged(self.values, ends - starts), counts


class PaddingLayout(NamedTuple):
    """How N rows, in groups one after another, are laid out in a padded table (B, T)."""

    rows: np.ndarray  # (B, T) the row in each cell; the padding has row 0
    cells: np.ndarray  # (N,) each row's cell, counted through the whole table
    is_filled: np.ndarray  # (B, T)

    @classmethod
    def of(cls, sizes: np.ndarray) -> "PaddingLayout":
        positions = np.arange(sizes.max(initial=0))
        is_filled = positions < sizes[:, None]
        rows = np.where(is_filled, starts_of(sizes)[:, None] + positions, 0)
        return cls(rows, np.flatnonzero(is_filled), is_filled)


def chunks_of(items: Iterable[Item], count: int) -> Iterator[list[Item]]:
    """Yield lists of `count` consecutive items. The last may be shorter."""
    rest = iter(items)
    while chunk := list(islice(rest, count)):
        yield chunk


def chunks(
    items: Iterable[Item], is_urgent: Callable[[], bool] = lambda: False, size: int = CHUNK_SIZE
) -> Iterator[list[Item]]:
    """Yield lists of consecutive items whose lengths add up to about `size`, which bounds working memory."""
    chunk = []
    total = 0
    for item in items:
        chunk.append(item)
        total += max(length_hint(item, _FILE_SIZE), _LEAST_SIZE)
        if total >= size or is_urgent():
            yield chunk
            chunk = []
            total = 0
    if chunk:
        yield chunk


def chunk_ranges(lengths: np.ndarray, size: int = CHUNK_SIZE) -> list[np.ndarray]:
    """Return the indices of consecutive sequences whose lengths add up to about `size`."""
    chunk_ids = starts_of(lengths) // size
    boundaries = 1 + np.flatnonzero(np.diff(chunk_ids))
    return np.split(np.arange(len(lengths)), boundaries)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `arange(start, start + length)` for each pair, concatenated."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


def positions_in(lengths: np.ndarray) -> np.ndarray:
    """Return `arange(length)` for each length, concatenated."""
    return ranges(np.zeros_like(lengths), lengths)


def shuffled_batches(lengths: np.ndarray, count: int, random: np.random.Generator) -> list[np.ndarray]:
    """Return exactly `count` batches of random sequences. The kernels skip padding, so lengths need not be alike."""
    return np.array_split(random.permutation(len(lengths)), count)


def similar_batches(
    lengths: np.ndarray, sizes: np.ndarray, count: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Return exactly `count` batches in random order, with similar `lengths` in each and similar sums of `sizes`."""
    order = (lengths * random.uniform(*_LENGTH_JITTER, len(lengths))).argsort()
    totals = np.cumsum(sizes[order])
    batches_before = np.arange(1, count)  # each cut
    even_cuts = totals.searchsorted(totals[-1] * batches_before / count)
    # No batch may be empty. So each is given one sequence, and the cuts only share out the rest.
    extra_before = (even_cuts - batches_before).clip(0, len(order) - count)
    batches = np.split(order, batches_before + np.maximum.accumulate(extra_before))
    return [batches[index] for index in random.permutation(count)]


def sorted_batches(lengths: np.ndarray, tokens: int, most: int) -> list[np.ndarray]:
    """Return batches of similar lengths: up to `most` sequences, none empty, and about `tokens` with padding."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    batches = []
    while len(order):
        size = min(max(1, tokens // lengths[order[0]]), most)
        batches.append(order[:size])
        order = order[size:]
    return batches


class Windows(NamedTuple):
    """Long sequences as overlapping windows. Each is read with context on both sides, which is then dropped."""

    starts: np.ndarray  # (W,) of the part that is kept, counted through all the sequences
    kept_lengths: np.ndarray
    left_context: np.ndarray
    read_lengths: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, size: int, context: int) -> "Windows":
        counts = (lengths + size - 1) // size
        offsets = positions_in(counts) * size  # within its sequence
        remaining = lengths.repeat(counts) - offsets
        left_context = np.minimum(offsets, context)
        return cls(
            starts=starts_of(lengths).repeat(counts) + offsets,
            kept_lengths=np.minimum(remaining, size),
            left_context=left_context,
            read_lengths=left_context + np.minimum(remaining, size + context),
        )

    def rows_to_read(self, batch: np.ndarray) -> np.ndarray:
        return ranges(self.starts[batch] - self.left_context[batch], self.read_lengths[batch])

    def store(self, batch: np.ndarray, results: np.ndarray, out: np.ndarray) -> None:
        """Given a result for each of the batch's `rows_to_read`, put those that are kept in their rows of `out`."""
        kept = ranges(starts_of(self.read_lengths[batch]) + self.left_context[batch], self.kept_lengths[batch])
        out[ranges(self.starts[batch], self.kept_lengths[batch])] = results[kept]


def equal_length_batches(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Return batches of about `tokens`, longest sequences first. In each, all sequences have the same length."""
    batches = []
    for length in np.unique(lengths)[::-1]:
        indices = np.flatnonzero(lengths == length)
        count = math.ceil(len(indices) * length / tokens)
        batches += np.array_split(indices, np.clip(count, 1, len(indices)))
    return batches
