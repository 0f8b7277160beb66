"""Run an encoder and its decoder, one step at a time."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session, zero_state
from seqwise.data.batches import PaddingLayout, Ragged
from seqwise.features.text.vocabulary import END


class DecoderState(NamedTuple):
    recurrent: np.ndarray  # (R, parts, H) for each of the R live outputs
    segment_ids: np.ndarray  # (R,) in order, the input that each belongs to
    memory: np.ndarray  # (B, S, H) for each input, however many outputs it has
    mask: np.ndarray  # (B, S) false in the padding


class DecoderGraphs:
    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        """Each call to a graph is shared among `threads`."""
        self._session = cache(partial(Session, bundle, threads=threads))
        layers = 1 if bundle.settings["stepwise"] else 2
        self._zeros = zero_state(bundle, layers)

    def start(self, sources: Ragged) -> DecoderState:
        """Encode the sources, and return the first state of one output for each."""
        memory = self._session("encode")(*sources)[0]
        return self.attending(Ragged(memory, sources.lengths))

    def attending(self, memory: Ragged) -> DecoderState:
        """Return the first state of one output for each sequence of the encoder's outputs."""
        grid = PaddingLayout.of(memory.lengths)
        count = len(memory.lengths)
        return DecoderState(self._zeros.repeat(count, 0), np.arange(count), memory.values[grid.rows], grid.is_filled)

    def step(self, ids: np.ndarray, state: DecoderState) -> tuple[np.ndarray, DecoderState]:
        scores, _, state = self._step_with_attention(ids, state)
        return scores, state

    def select(self, state: DecoderState, rows: np.ndarray) -> DecoderState:
        inputs, segment_ids = np.unique(state.segment_ids[rows], return_inverse=True)
        kept = inputs if len(inputs) < len(state.memory) else slice(None)  # A slice copies nothing.
        return DecoderState(state.recurrent[rows], segment_ids, state.memory[kept], state.mask[kept])

    def score_targets(self, state: DecoderState, outputs: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Feed each row its output, and return the tokens' log probabilities (N,) and attention weights (N, S)."""
        grid = PaddingLayout.of(outputs.lengths)
        rows = np.arange(len(outputs.lengths))
        log_probabilities = np.empty(len(outputs.values))
        attention = np.empty((len(outputs.values), state.mask.shape[1]), np.float32)
        ids = np.full(len(rows), END)
        for time, all_positions in enumerate(grid.rows.T):
            live = np.flatnonzero(outputs.lengths[rows] > time)
            if len(live) < len(rows):
                rows = rows[live]
                ids = ids[live]
                state = self.select(state, live)
            positions = all_positions[rows]
            scores, attention[positions], state = self._step_with_attention(ids, state)
            ids = outputs.values[positions]
            log_probabilities[positions] = scores[np.arange(len(rows)), ids]
        return log_probabilities, attention

    def _step_with_attention(self, ids: np.ndarray, state: DecoderState) -> tuple[np.ndarray, np.ndarray, DecoderState]:
        grid = PaddingLayout.of(np.bincount(state.segment_ids))
        scores, attention, recurrent = self._session("step")(
            ids, state.recurrent, state.memory, state.mask, grid.rows, grid.cells
        )
        return scores, attention, state._replace(recurrent=recurrent)
