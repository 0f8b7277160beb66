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

_LANES = 16


@dataclass(frozen=True)
class Search:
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
        """What outputs are ranked by. The length counts the END."""
        return total / np.power(length, self.alpha)


class Hypothesis(NamedTuple):
    ids: list[int]  # without the END
    score: float


def beam_search(
    model: Stepper[State], state: State, longest: np.ndarray, search: Search, *, stops_early: bool = True
) -> list[list[Hypothesis]]:
    """Each input's finished outputs, best first. `longest` (B,) is the most tokens that each may have before its END.

    Every output that finishes narrows its input's beam by one, so a beam of 1 is greedy. A prefix can only lose
    probability, so an input leaves the batch once no prefix could overtake its best, even at the greatest length.
    With `alternatives`, it stays until its beam is spent.
    """
    finished: list[list[Hypothesis]] = [[] for _ in longest]
    widths = np.full(len(longest), search.beam)
    best = np.full(len(longest), -np.inf)
    # of each live prefix, grouped by input
    segment_ids = np.arange(len(longest))
    totals = np.zeros(len(longest))
    prefixes = np.full((len(longest), 1), END)
    for length in range(1, longest.max(initial=-1) + 2):
        scores, state = model.step(np.ascontiguousarray(prefixes[:, -1]), state)
        scores[:, UNKNOWN if length > 1 else [UNKNOWN, END]] = -np.inf
        scores[length > longest[segment_ids], END + 1 :] = -np.inf
        rows, ids = _best_extensions(scores, totals, segment_ids, widths)
        segment_ids = segment_ids[rows]
        totals = totals[rows] + scores[rows, ids]

        ended = np.flatnonzero(ids == END)
        ranks = search.normalised(totals[ended], length)
        for owner, prefix, rank in zip(
            segment_ids[ended], prefixes[rows[ended], 1:].tolist(), ranks.tolist(), strict=True
        ):
            finished[owner].append(Hypothesis(prefix, rank))
        np.subtract.at(widths, segment_ids[ended], 1)
        np.maximum.at(best, segment_ids[ended], ranks)

        is_live = ids != END
        if stops_early and not search.alternatives:
            could_win = is_live & (search.normalised(totals, longest[segment_ids] + 1) > best[segment_ids])
            is_live &= np.bincount(segment_ids[could_win], minlength=len(longest))[segment_ids] > 0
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
    """The rows and columns of each input's `widths` best sums, in order. A tie goes to the earlier row and column."""
    # The k-th best of some scores is a floor for the k-th best of all, and few others are above a good floor.
    usable = scores.shape[1] // _LANES * _LANES
    peaks = scores[:, :usable].reshape(len(scores), _LANES, -1).max(2) if usable > 4 * _LANES else scores
    inputs, groups, counts = np.unique(segment_ids, return_inverse=True, return_counts=True)
    table = np.full((len(inputs), max(counts.max(), widths.max() // peaks.shape[1] + 1), peaks.shape[1]), -np.inf)
    table[groups, positions_in(counts)] = peaks + totals[:, None]
    floors = np.sort(table.reshape(len(inputs), -1))[np.arange(len(inputs)), -widths[inputs]]
    margins = np.maximum(floors[groups] - totals - 1e-3, -1e30).astype(scores.dtype)
    rows, ids = np.divmod(np.flatnonzero(scores >= margins[:, None]), scores.shape[1])

    order = np.lexsort((-(totals[rows] + scores[rows, ids]), segment_ids[rows]))
    rows = rows[order]
    ids = ids[order]
    is_kept = np.arange(len(rows)) - segment_ids[rows].searchsorted(segment_ids[rows]) < widths[segment_ids[rows]]
    return rows[is_kept], ids[is_kept]
