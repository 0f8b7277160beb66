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
_MIN_TEMPERATURE = 1e-20  # Dividing by a temperature within these bounds stays in float32's range.
_MAX_TEMPERATURE = 1e20
_JUST_UNDER_ONE = 1 - 1e-12


class Stepper(Protocol[State]):
    """What sampling and beam search need from a model."""

    def step(self, ids: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        """Read a token (B,) of each sequence, and give the log probabilities (B, V) of the next, to keep or change."""

    def select(self, state: State, rows: np.ndarray) -> State:
        """Return the state of these sequences, which may repeat."""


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
        for flag, value, is_valid, wanted in (
            ("--temperature", self.temperature, 0 <= self.temperature < math.inf, "a number of at least 0"),
            ("--top-p", self.top_p, 0 < self.top_p <= 1, "a number above 0, up to 1"),
            ("--top-k", self.top_k, _is_whole(self.top_k, 1, math.inf), "a whole number of at least 1"),
            ("--seed", self.seed, _is_whole(self.seed, 0, math.inf), "a whole number of at least 0"),
            ("--length", self.length, _is_whole(self.length, 1, LONGEST_SAMPLE), f"from 1 to {LONGEST_SAMPLE:,}"),
        ):
            if not is_valid:
                raise InputError(f"{flag} is {value}. Give {wanted}.")

    def generators(self, samples: int) -> Iterator[np.random.Generator]:
        """Return a generator for each sample, so that a sample does not depend on how many others are drawn."""
        if not _is_whole(samples, 1, MOST_SAMPLES):
            raise InputError(f"-n is {samples}. Give a whole number from 1 to {MOST_SAMPLES:,}.")
        seed = np.random.SeedSequence(self.seed).entropy
        return (np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[index])) for index in range(samples))

    def weights(self, scores: np.ndarray) -> np.ndarray:
        """Turn log probabilities (B, V) into weights that need not add up to 1. This overwrites `scores`."""
        scores -= scores.max(1, keepdims=True)
        if not self.temperature:
            is_best = np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
            return is_best.astype(scores.dtype)
        if self.top_k and self.top_k < scores.shape[1]:
            kth_best = np.partition(scores, -self.top_k)[:, -self.top_k, None]
            scores[scores < kth_best] = -np.inf
        if self.temperature != 1:
            scores /= min(max(self.temperature, _MIN_TEMPERATURE), _MAX_TEMPERATURE)
        weights = np.exp(scores, out=scores)
        if self.top_p < 1:
            ordered = np.sort(weights)[:, ::-1][:, : self.top_k]
            totals = ordered.cumsum(1)
            last = (totals < self.top_p * totals[:, -1:]).sum(1, keepdims=True)
            is_in_nucleus = weights >= np.take_along_axis(ordered, last, 1)
            weights = np.where(is_in_nucleus, weights, 0)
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
    """Yield, at each step, the sequences still running and their new tokens. If it `stops`, END ends a sequence."""
    live = np.arange(len(ids))
    for length in count():
        scores, state = model.step(ids, state)
        scores[:, UNKNOWN] = -np.inf
        if length < shortest:
            scores[:, END] = -np.inf
        rows = live.tolist()
        fractions = np.array([generators[row].random() for row in rows])
        ids = draw(sampling.weights(scores), fractions)
        yield rows, ids.tolist()
        if stops and END in ids:
            kept = np.flatnonzero(ids != END)
            if not len(kept):
                return
            live = live[kept]
            ids = ids[kept]
            state = model.select(state, kept)


def draw(weights: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Return the column at which each row's running total passes that fraction of its sum.

    A running total is slow to compute, so in a long row it is taken over blocks, and then within one of them.
    """
    width = weights.shape[1]
    rows = np.arange(len(weights))
    if width <= 2 * _BLOCK:
        totals = weights.cumsum(1, float)
        return (totals <= fractions[:, None] * totals[:, -1:]).sum(1)
    sums = np.add.reduceat(weights, np.arange(0, width, _BLOCK), 1)
    totals = sums.cumsum(1, float)
    thresholds = fractions * totals[:, -1]
    blocks = (totals <= thresholds[:, None]).sum(1)
    overshoot = (totals[rows, blocks] - thresholds) / sums[rows, blocks]
    fractions_within = (1 - overshoot).clip(0, _JUST_UNDER_ONE)
    columns = blocks[:, None] * _BLOCK + np.arange(_BLOCK)
    block_weights = weights[rows[:, None], np.minimum(columns, width - 1)]
    block_weights[columns >= width] = 0  # The last block may be short.
    return blocks * _BLOCK + draw(block_weights, fractions_within)


def _is_whole(value: int | None, low: int, high: float) -> bool:
    return value is None or (isinstance(value, numbers.Integral) and low <= value <= high)
