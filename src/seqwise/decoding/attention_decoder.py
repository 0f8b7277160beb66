"""Run an encoder and its decoder, one step at a time."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session, zero_state
from seqwise.data.batches import Grid, Ragged
from seqwise.features.text.vocabulary import END


class DecoderState(NamedTuple):
    recurrent: np.ndarray  # (R, parts, H) for each of the R live outputs
    segment_ids: np.ndarray  # (R,) in order, the input that each belongs to
    memory: np.ndarray  # (B, S, H) for each input, however many outputs it has
    mask: np.ndarray  # (B, S) false in the padding


class DecoderGraphs:
    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        """`threads` work together on each call."""
        self._session = cache(partial(Session, bundle, threads=threads))
        self._zeros = zero_state(bundle, 1 if bundle.settings["stepwise"] else 2)

    def start(self, sources: Ragged) -> DecoderState:
        """With one output for each source."""
        return self.attending(Ragged(self._session("encode")(*sources)[0], sources.lengths))

    def attending(self, memory: Ragged) -> DecoderState:
        grid = Grid.of(memory.lengths)
        count = len(memory.lengths)
        return DecoderState(self._zeros.repeat(count, 0), np.arange(count), memory.values[grid.rows], grid.is_filled)

    def step(self, ids: np.ndarray, state: DecoderState) -> tuple[np.ndarray, DecoderState]:
        scores, _, state = self._advance(ids, state)
        return scores, state

    def select(self, state: DecoderState, rows: np.ndarray) -> DecoderState:
        inputs, segment_ids = np.unique(state.segment_ids[rows], return_inverse=True)
        kept = inputs if len(inputs) < len(state.memory) else slice(None)
        return DecoderState(state.recurrent[rows], segment_ids, state.memory[kept], state.mask[kept])

    def score_targets(self, state: DecoderState, outputs: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Force each row through its output. Gives the tokens' log probabilities (N,), and where each looked (N, S)."""
        grid = Grid.of(outputs.lengths)
        rows = np.arange(len(outputs.lengths))
        found = np.empty(len(outputs.values))
        looks = np.empty((len(outputs.values), state.mask.shape[1]), np.float32)
        ids = np.full(len(rows), END)
        for time, places in enumerate(grid.rows.T):
            if len(going := np.flatnonzero(outputs.lengths[rows] > time)) < len(rows):
                rows = rows[going]
                ids = ids[going]
                state = self.select(state, going)
            scores, looks[places[rows]], state = self._advance(ids, state)
            ids = outputs.values[places[rows]]
            found[places[rows]] = scores[np.arange(len(rows)), ids]
        return found, looks

    def _advance(self, ids: np.ndarray, state: DecoderState) -> tuple[np.ndarray, np.ndarray, DecoderState]:
        grid = Grid.of(np.bincount(state.segment_ids))
        scores, looks, recurrent = self._session("step")(
            ids, state.recurrent, state.memory, state.mask, grid.rows, grid.cells
        )
        return scores, looks, state._replace(recurrent=recurrent)
