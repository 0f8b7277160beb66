"""Draw each token from the model's own probabilities, and feed it back in."""

import math
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol, TypeVar

import numpy as np

from seqwise.errors import InputError
from seqwise.features.text.vocabulary import END, UNKNOWN

State = TypeVar("State")

MOST_SAMPLES = 10_000_000
LONGEST_SAMPLE = 10_000_000

_BLOCK = 128


class Stepper(Protocol[State]):
    def step(self, ids: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        """Read a token (B,) of each sequence, and give the log probabilities (B, V) of the next, to keep or change."""

    def select(self, state: State, rows: np.ndarray) -> State:
        """The state of these sequences, which may repeat."""


@dataclass(frozen=True, kw_only=True)
class Sampling:
    temperature: float = 1.0
    """Below 1 is safer, and above 1 wilder. 0 always takes the likeliest token."""
    top_k: int | None = None
    """Draw only from this many of the likeliest tokens."""
    top_p: float = 1.0
    """Draw only from the likeliest tokens whose probabilities add up to this."""
    seed: int | None = None
    """Equal seeds give equal samples. By default, each run gives new ones."""
    length: int | None = None
    """The most that a sample adds: tokens of text, or steps of music."""

    def __post_init__(self) -> None:
        for flag, value, is_fit, wanted in (
            ("--temperature", self.temperature, 0 <= self.temperature < math.inf, "a number of at least 0"),
            ("--top-p", self.top_p, 0 < self.top_p <= 1, "a number above 0, up to 1"),
            ("--top-k", self.top_k, _is_whole(self.top_k, 1, math.inf), "a whole number of at least 1"),
            ("--seed", self.seed, _is_whole(self.seed, 0, math.inf), "a whole number of at least 0"),
            ("--length", self.length, _is_whole(self.length, 1, LONGEST_SAMPLE), f"from 1 to {LONGEST_SAMPLE:,}"),
        ):
            if not is_fit:
                raise InputError(f"{flag} is {value}. Give {wanted}.")

    def generators(self, samples: int) -> Iterator[np.random.Generator]:
        """One for each sample, so that a sample does not depend on how many others are drawn."""
        if not _is_whole(samples, 1, MOST_SAMPLES):
            raise InputError(f"-n is {samples}. Give a whole number from 1 to {MOST_SAMPLES:,}.")
        seed = np.random.SeedSequence(self.seed).entropy
        return (np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[index])) for index in range(samples))

    def weights(self, scores: np.ndarray) -> np.ndarray:
        """Turn log probabilities (B, V) into chances that need not add up to 1, in place."""
        scores -= scores.max(1, keepdims=True)
        if not self.temperature:
            return (np.arange(scores.shape[1]) == scores.argmax(1)[:, None]).astype(scores.dtype)
        if self.top_k and self.top_k < scores.shape[1]:
            scores[scores < np.partition(scores, -self.top_k)[:, -self.top_k, None]] = -np.inf
        if self.temperature != 1:
            scores /= min(max(self.temperature, 1e-20), 1e20)
        weights = np.exp(scores, out=scores)
        if self.top_p < 1:
            ordered = np.sort(weights)[:, ::-1][:, : self.top_k]
            totals = ordered.cumsum(1)
            last = (totals < self.top_p * totals[:, -1:]).sum(1, keepdims=True)
            weights *= weights >= np.take_along_axis(ordered, last, 1)
        return weights


def sample(
    model: Stepper[State],
    ids: np.ndarray,
    state: State,
    generators: Sequence[np.random.Generator],
    sampling: Sampling,
    *,
    stops: bool = True,
    shortest: int = 0,
) -> Iterator[tuple[list[int], list[int]]]:
    """At each step, the sequences that were still going and their new tokens. If it `stops`, END ends a sequence."""
    going = np.arange(len(ids))
    for length in count():
        scores, state = model.step(ids, state)
        scores[:, UNKNOWN] = -np.inf
        if length < shortest:
            scores[:, END] = -np.inf
        rows = going.tolist()
        ids = draw(sampling.weights(scores), np.array([generators[row].random() for row in rows]))
        yield rows, ids.tolist()
        if stops and END in ids:
            kept = np.flatnonzero(ids != END)
            if not len(kept):
                return
            going = going[kept]
            ids = ids[kept]
            state = model.select(state, kept)


def draw(weights: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """The column at which each row's running total passes that fraction of its sum.

    A running total is slow to compute, so in a long row it is taken over blocks, and then within one of them.
    """
    width = weights.shape[1]
    rows = np.arange(len(weights))
    if width <= 2 * _BLOCK:
        totals = weights.cumsum(1, float)
        return (totals <= fractions[:, None] * totals[:, -1:]).sum(1)
    sums = np.add.reduceat(weights, np.arange(0, width, _BLOCK), 1)
    totals = sums.cumsum(1, float)
    blocks = (totals <= (marks := fractions * totals[:, -1])[:, None]).sum(1)
    within = (1 - (totals[rows, blocks] - marks) / sums[rows, blocks]).clip(0, 1 - 1e-12)
    columns = blocks[:, None] * _BLOCK + np.arange(_BLOCK)
    return blocks * _BLOCK + draw(weights[rows[:, None], np.minimum(columns, width - 1)] * (columns < width), within)


def _is_whole(value: int | None, low: int, high: float) -> bool:
    return value is None or (isinstance(value, numbers.Integral) and low <= value <= high)
