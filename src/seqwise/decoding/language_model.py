"""Run a language model's graphs: score whole sequences, or take one step at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session, zero_state
from seqwise.core.threads import Job, run_all, threads_per_job
from seqwise.data.batches import Ragged, ranges, sorted_batches, starts_of
from seqwise.features.text.vocabulary import END

_OUTPUT_WEIGHTS = ("projection.weight", "projection.bias", "tokens.bias")
_FACTORS = (0.8, 0.9, 1.0)
_WINDOW = 1024  # tokens read at once
_SCORES = 2_500_000  # the most that are held at once, so that they stay in the cache
_LEAST_BLOCK = 16  # tokens scored at once
_BATCH_SIZE = 128  # sequences


def temperature_scaled(bundle: Bundle, sample: Ragged, threads: int | None) -> Bundle:
    """Return the model with its temperature fitted to a held-out `sample`. Many epochs make a model too sure."""

    def scaled(factor: float) -> Bundle:
        output = {name: bundle.weights[name] * np.float32(factor) for name in _OUTPUT_WEIGHTS}
        return replace(bundle, weights=bundle.weights | output)

    totals = [LanguageGraphs(scaled(factor), threads).log_probabilities(sample).sum() for factor in _FACTORS]
    curvature, slope, _ = np.polyfit(_FACTORS, totals, 2)
    best_factor = 1.0
    if curvature < 0:
        peak = -slope / (2 * curvature)
        best_factor = float(np.clip(peak, _FACTORS[0], _FACTORS[-1]))
    return scaled(best_factor)


class LanguageGraphs:
    """A state is one array, with a row for each sequence. Each graph is opened when it is first needed."""

    def __init__(self, bundle: Bundle, threads: int | None) -> None:
        self.bundle = bundle
        self.threads = threads
        self._session = cache(partial(Session, bundle))
        self._shared_threads = threads_per_job(threads)

    def start(self, count: int, opening: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the first inputs and state of `count` sequences that go on from `opening`."""
        ids = np.append(END, [] if opening is None else opening).astype(np.int64)
        state = self._zeros(1)
        for first in range(0, len(ids) - 1, _WINDOW):
            window = ids[:-1][first : first + _WINDOW]
            _, state = self._session("read", self._shared_threads)(window, np.array([len(window)]), state)
        return ids[-1:].repeat(count), state.repeat(count, 0)

    def step(self, ids: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_probabilities, state = self._session("step", self._shared_threads)(ids, state)
        return log_probabilities, state

    def select(self, state: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return state[rows]

    def log_probabilities(self, sequences: Ragged) -> np.ndarray:
        """Return the log probability (N,) of each token, given those before it in its sequence."""
        targets = sequences.values.astype(np.int64)
        starts = starts_of(sequences.lengths)
        lengths = sequences.lengths
        inputs = np.roll(targets, 1)
        result = np.empty(len(targets))
        inputs[starts[lengths > 0]] = END
        is_small = len(targets) <= _WINDOW
        threads_per_call = self._shared_threads if is_small else 1
        read = self._session("read", threads_per_call)
        score = self._session("score", threads_per_call)
        vocabulary = len(self.bundle.weights["tokens.bias"])
        block = max(_LEAST_BLOCK, _SCORES // vocabulary)

        def score_rows(rows: np.ndarray, outputs: np.ndarray) -> None:
            for first in range(0, len(rows), block):
                part = slice(first, first + block)
                (result[rows[part]],) = score(outputs[part], targets[rows[part]])

        def score_batch(batch: np.ndarray) -> None:
            rows = ranges(starts[batch], lengths[batch])
            outputs, _ = read(inputs[rows], lengths[batch], self._zeros(len(batch)))
            score_rows(rows, outputs)

        def jobs() -> Iterator[Job]:
            for batch in sorted_batches(lengths, _WINDOW, _BATCH_SIZE):
                if lengths[batch[0]] <= _WINDOW:
                    yield partial(score_batch, batch)
                    continue
                # A long sequence must be read in order, but other cores can score what has been read.
                state = self._zeros(1)
                start = starts[batch[0]]
                for first in range(0, lengths[batch[0]], _WINDOW):
                    rows = start + np.arange(first, min(first + _WINDOW, lengths[batch[0]]))
                    outputs, state = read(inputs[rows], np.array([len(rows)]), state)
                    yield partial(score_rows, rows, outputs)

        run_all(jobs(), 1 if is_small else self.threads)
        return result

    def _zeros(self, count: int) -> np.ndarray:
        return zero_state(self.bundle, self.bundle.settings["layers"], count)
