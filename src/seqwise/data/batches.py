"""Sequences of different lengths, stored one after another, and their grouping into batches."""

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

import numpy as np

CHUNK_SIZE = 500_000

Item = TypeVar("Item", bound=Sized)


def chunks(items: Iterable[Item], is_urgent: Callable[[], bool] = lambda: False) -> Iterator[list[Item]]:
    """Consecutive items whose lengths add up to about CHUNK_SIZE, which bounds working memory."""
    chunk, total = [], 0
    for item in items:
        chunk.append(item)
        total += len(item) + 1
        if total >= CHUNK_SIZE or is_urgent():
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


def shuffled_batches(lengths: np.ndarray, count: int, random: np.random.Generator) -> list[np.ndarray]:
    """Exactly `count` batches of random sequences. The kernels skip padding, so lengths need not be alike."""
    return np.array_split(random.permutation(len(lengths)), count)


def sorted_batches(lengths: np.ndarray, tokens: int, most: int) -> list[np.ndarray]:
    """Batches of similar lengths: up to `most` sequences, and about `tokens` with padding. Skips empty sequences."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    batches = []
    while len(order):
        size = min(max(1, tokens // lengths[order[0]]), most)
        batches.append(order[:size])
        order = order[size:]
    return batches
