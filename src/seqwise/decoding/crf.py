"""A linear-chain conditional random field: best paths, and the probabilities of states and spans.

Emissions are (N, K): the tokens of a batch, one non-empty sequence after another. Transitions are (K + 1, K + 1), from
row to column, with -inf where a move is forbidden; the extra state is the edge before and after a sequence.

This is NumPy, not Numba, because tagging one sentence must not wait for Numba's import. Each step handles every
sequence that is still running.
"""

from itertools import pairwise

import numpy as np

from seqwise.data.batches import starts_of

_FLOOR = -100.0  # Emissions this far below the best are raised to it, so that some allowed path stays above zero.
_LEAST_PROBABILITY = 1e-300


class _TimeOrder:
    """Tokens rearranged step by step, longest sequence first. The sequences that go on are a step's first rows."""

    def __init__(self, lengths: np.ndarray) -> None:
        order = np.argsort(-lengths, kind="stable")
        step, rank = np.nonzero(np.arange(lengths.max())[:, None] < lengths[order])
        starts = starts_of(lengths)[order][rank]
        self.forward = starts + step
        self.backward = starts + lengths[order][rank] - 1 - step
        self.steps = list(pairwise([0, *np.cumsum(np.bincount(step)).tolist()]))


def best_paths(emissions: np.ndarray, lengths: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Return the Viterbi state of every token. Ties go to the lower state."""
    time = _TimeOrder(lengths)
    best = np.ascontiguousarray(emissions[time.forward].T)  # (K, N): the best score of a path ending here
    best[:, : len(lengths)] += transitions[-1, :-1, None]
    moves = transitions[:-1, :-1, None]
    for (before, _), (start, end) in pairwise(time.steps):
        reached = (best[:, None, before : before + end - start] + moves).max(0)
        best[:, start:end] += reached - reached.max(0)  # Small numbers keep float32 exact on long sequences.

    states = np.empty(len(emissions), np.int64)
    following = np.full(len(lengths), -1)
    for start, end in reversed(time.steps):
        chosen = (best[:, start:end] + transitions[:-1, following[: end - start]]).argmax(0)
        states[start:end] = chosen
        following[: end - start] = chosen
    states[time.forward] = states.copy()
    return states


class Posterior:
    """The forward-backward algorithm, in probabilities that are rescaled at every step."""

    def __init__(self, emissions: np.ndarray, lengths: np.ndarray, transitions: np.ndarray) -> None:
        self._first = starts_of(lengths)
        self._last = np.cumsum(lengths) - 1
        self._peaks = emissions.max(1, keepdims=True)
        self._evidence = np.exp(np.maximum(emissions - self._peaks, _FLOOR), dtype=np.float64)
        moves = np.exp(transitions, dtype=np.float64)
        self._moves = moves

        # The backward pass is the forward pass over the reversed sequence, so both run in one loop.
        time = _TimeOrder(lengths)
        evidence = self._evidence[np.stack([time.forward, time.backward])]  # (2, N, K)
        both_moves = np.stack([moves[:-1, :-1], moves[:-1, :-1].T])
        incoming = np.empty_like(evidence)
        incoming[:, : len(lengths)] = np.stack([moves[-1, :-1], moves[:-1, -1]])[:, None]
        ones = np.ones((len(moves) - 1, 1))  # A product with these sums short rows faster than `sum` does.
        for (before, _), (start, end) in pairwise(time.steps):
            running = slice(before, before + end - start)
            belief = incoming[:, running] * evidence[:, running]
            np.matmul(belief / (belief @ ones), both_moves, out=incoming[:, start:end])

        self._from_left = np.empty_like(incoming[0])
        self._from_left[time.forward] = incoming[0]
        self._from_right = np.empty_like(incoming[1])
        self._from_right[time.backward] = incoming[1]
        joint = self._from_left * self._evidence * self._from_right
        self._totals = joint @ ones
        self.marginals = joint / self._totals  # (N, K)

    def log_partition_and_transition_counts(self) -> tuple[float, np.ndarray]:
        """Return the batch's summed log Z, and its gradient: the expected number of uses of each transition."""
        belief = self._from_left * self._evidence
        scales = belief.sum(1, keepdims=True)
        belief /= scales
        endings = belief[self._last] @ self._moves[:-1, -1]
        log_z = (np.log(scales) + self._peaks).sum() + np.log(endings).sum()
        ahead = self._evidence * self._from_right / self._totals
        ahead[self._first] = 0
        counts = np.zeros_like(self._moves)
        counts[:-1, :-1] = belief[:-1].T @ ahead[1:] * self._moves[:-1, :-1]
        counts[-1, :-1] = self.marginals[self._first].sum(0)
        counts[:-1, -1] = self.marginals[self._last].sum(0)
        return float(log_z), counts

    def span_probabilities(self, states: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return the probability that each span's tokens have exactly these `states`, whatever the others have."""
        tokens = np.arange(len(states))
        ahead = self._evidence * self._from_right
        onward = self._moves[states[:-1], states[1:]] * (ahead[tokens, states] / ahead.sum(1))[1:]
        joins = self._last[:-1]  # where one sequence ends and the next begins; these become 1
        onward[joins] = self._from_right[joins, states[joins]]
        onward /= self._from_right[tokens, states][:-1]  # P(the next state, given this one)
        logs = np.concatenate([[0], np.cumsum(np.log(np.maximum(onward, _LEAST_PROBABILITY)))])
        return self.marginals[starts, states[starts]] * np.exp(logs[ends - 1] - logs[starts])
