"""Beam search over a batch of inputs."""

import numbers
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqwise.data.batches import positions_in
from seqwise.decoding.sampling import State, Stepper
from seqwise.errors import InputError
from seqwise.features.text.vocabulary import END, UNKNOWN

WIDEST = 3000

_BLOCKS = 16  # A long row of scores is summarised by the best of each of this many blocks.
_ROUNDING = 1e-3  # Scores are float32, and totals float64.
_LOWEST_FINITE = -1e30


@dataclass(frozen=True)
class SearchOptions:
    """The options of a beam search. `alpha` is the exponent of the length normalisation."""

    beam: int = 5
    alpha: float = 1.0
    alternatives: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.beam, numbers.Integral) and 1 <= self.beam <= WIDEST):
            raise InputError(f"--beam is {self.beam}. Give a whole number from 1 to {WIDEST:,}.")
        if not 0 <= self.alpha <= 1:
            raise InputError(f"--alpha is {self.alpha}. Give a number from 0 to 1.")
        if not (isinstance(self.alternatives, numbers.Integral) and 0 <= self.alternatives <= self.beam):
            raise InputError(
                f"--alternatives is {self.alternatives}, but --beam is {self.beam}. Give a number from 1 to that."
            )

    def normalised(self, total: np.ndarray, length: np.ndarray | int) -> np.ndarray:
        """Return the length-normalised score by which outputs are ranked. The length counts the END."""
        return total / np.power(length, self.alpha)


class Hypothesis(NamedTuple):
    ids: list[int]  # without the END
    score: float


def beam_search(
    model: Stepper[State], state: State, longest: np.ndarray, search: SearchOptions, *, stops_early: bool = True
) -> list[list[Hypothesis]]:
    """Return each input's finished outputs, best first. Each may have `longest` (B,) tokens before its END.

    Every output that finishes narrows its input's beam by one, so a beam of 1 is greedy. A prefix can only lose
    probability, so an input leaves the batch once no prefix could overtake its best, even at the greatest length.
    With `alternatives`, it stays until its beam is spent.
    """
    finished: list[list[Hypothesis]] = [[] for _ in longest]
    widths = np.full(len(longest), search.beam)
    best = np.full(len(longest), -np.inf)
    # These three have a row for each live prefix, grouped by input.
    segment_ids = np.arange(len(longest))
    totals = np.zeros(len(longest))
    prefixes = np.full((len(longest), 1), END)
    for length in range(1, longest.max(initial=-1) + 2):
        scores, state = model.step(np.ascontiguousarray(prefixes[:, -1]), state)
        scores[:, UNKNOWN] = -np.inf
        if length == 1:  # No output is empty.
            scores[:, END] = -np.inf
        must_end = length > longest[segment_ids]
        scores[must_end, END + 1 :] = -np.inf
        rows, ids = _best_extensions(scores, totals, segment_ids, widths)
        segment_ids = segment_ids[rows]
        totals = totals[rows] + scores[rows, ids]

        ended = np.flatnonzero(ids == END)
        ended_inputs = segment_ids[ended]
        ended_ids = prefixes[rows[ended], 1:].tolist()
        ended_scores = search.normalised(totals[ended], length)
        for index, output_ids, score in zip(ended_inputs, ended_ids, ended_scores.tolist(), strict=True):
            finished[index].append(Hypothesis(output_ids, score))
        np.subtract.at(widths, ended_inputs, 1)
        np.maximum.at(best, ended_inputs, ended_scores)

        is_live = ids != END
        if stops_early and not search.alternatives:
            upper_bounds = search.normalised(totals, longest[segment_ids] + 1)
            could_win = is_live & (upper_bounds > best[segment_ids])
            is_undecided = np.bincount(segment_ids[could_win], minlength=len(longest)) > 0
            is_live &= is_undecided[segment_ids]
        if not is_live.any():
            break
        rows = rows[is_live]
        segment_ids = segment_ids[is_live]
        totals = totals[is_live]
        prefixes = np.column_stack([prefixes[rows], ids[is_live]])
        state = model.select(state, rows)
    return [sorted(outputs, key=lambda output: -output.score) for outputs in finished]


def _best_extensions(
    scores: np.ndarray, totals: np.ndarray, segment_ids: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of each input's `widths` best sums, in order. A tie goes to the earlier one."""
    floors = _score_floors(scores, totals, segment_ids, widths)
    rows, ids = np.divmod(np.flatnonzero(scores >= floors[:, None]), scores.shape[1])

    sums = totals[rows] + scores[rows, ids]
    order = np.lexsort((-sums, segment_ids[rows]))
    rows = rows[order]
    ids = ids[order]
    inputs = segment_ids[rows]
    ranks = np.arange(len(rows)) - inputs.searchsorted(inputs)
    is_kept = ranks < widths[inputs]
    return rows[is_kept], ids[is_kept]


def _score_floors(scores: np.ndarray, totals: np.ndarray, segment_ids: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the score, for each row, below which no token can enter the beam.

    The k-th best of some sums is a floor for the k-th best of all, and few others are above a good floor.
    """
    peaks = scores
    block_size = scores.shape[1] // _BLOCKS
    if block_size > 4:  # With smaller blocks there is little to save.
        peaks = scores[:, : block_size * _BLOCKS].reshape(len(scores), _BLOCKS, block_size).max(2)
    inputs, groups, counts = np.unique(segment_ids, return_inverse=True, return_counts=True)
    rows_per_input = max(counts.max(), widths.max() // peaks.shape[1] + 1)  # so that each has a k-th best
    sums = np.full((len(inputs), rows_per_input, peaks.shape[1]), -np.inf)
    sums[groups, positions_in(counts)] = peaks + totals[:, None]
    ordered = np.sort(sums.reshape(len(inputs), -1))
    kth_best = ordered[np.arange(len(inputs)), -widths[inputs]]
    return np.maximum(kth_best[groups] - totals - _ROUNDING, _LOWEST_FINITE).astype(scores.dtype)
