"""The attention decoder, over any encoder's memory: text, image regions or audio frames."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.data.batches import PaddingLayout, positions_in
from seqwise.nn.embedders.tokens import TiedEmbedding
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent.layer import Recurrent

_ADDITIVE_SIZE = 64
_MASKED_SCORE = -1e9

INPUT_SCALE = 8  # Embeddings start small, to suit the output.


class Memory(NamedTuple):
    """Each input's memory, once, and how R queries are laid out against it."""

    values: Tensor  # (B, S, H), followed by the additive keys if there are any
    mask: Tensor  # (B, S) false in the padding
    rows: Tensor  # (B, K) each input's queries
    cells: Tensor  # (R,) each query's position in the flattened `rows`

    @classmethod
    def for_queries(cls, values: Tensor, mask: Tensor, segment_ids: np.ndarray) -> "Memory":
        """Lay out queries against the memories that their sorted `segment_ids` (R,) name."""
        grid = PaddingLayout.of(np.bincount(segment_ids, minlength=len(values)))
        rows = torch.from_numpy(grid.rows).to(values.device)
        cells = torch.from_numpy(grid.cells).to(values.device)
        return cls(values, mask, rows, cells)


class Attention(nn.Module):
    """Attention of the kind "dot", "additive" or "none". With "none", every position counts alike."""

    def __init__(self, kind: str, size: int) -> None:
        super().__init__()
        self.kind = kind
        self.size = size
        if kind != "none":
            self.query = Dense(size, size if kind == "dot" else _ADDITIVE_SIZE)
        if kind == "additive":
            self.key = Dense(size, _ADDITIVE_SIZE)
            self.energy = nn.Parameter(0.3 * torch.randn(_ADDITIVE_SIZE))

    def append_keys(self, memory: Tensor) -> Tensor:
        """Append the additive keys, if any, to `memory` (N, H). They do not depend on the query, so once is enough."""
        if self.kind != "additive":
            return memory
        return torch.cat([memory, self.key(memory)], 1)

    def forward(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Return the contexts (R, H) and their weights (R, S)."""
        values = memory.values[..., : self.size] if self.kind == "additive" else memory.values
        if self.kind != "none":
            queries = embedding(memory.rows, self.query(queries))  # (B, K, H)
        with torch.autocast("cpu", enabled=False):  # In bfloat16, each new shape would be compiled.
            scores = self._scores(queries, memory)
            weights = scores.where(memory.mask[:, None], _MASKED_SCORE).softmax(-1)  # (B, K, S)
            contexts = weights @ values  # (B, K, H)
        return embedding(memory.cells, contexts.flatten(0, 1)), embedding(memory.cells, weights.flatten(0, 1))

    def _scores(self, queries: Tensor, memory: Memory) -> Tensor:
        if self.kind == "dot":
            scale = 2 * self.size**-0.5
            return queries @ memory.values.mT * scale
        if self.kind == "additive":
            queries = queries[:, :, None]  # (B, K, 1, A)
            keys = memory.values[:, None, :, self.size :]  # (B, 1, S, A)
            return (queries + keys).tanh() @ self.energy
        return torch.zeros_like(memory.rows, dtype=memory.values.dtype)[..., None]

    def extra_repr(self) -> str:
        return self.kind


class Decoder(nn.Module):
    """By default this is a recurrent layer, attention and a second layer. Each can read a whole target at once.

    The classic, `stepwise` form has only the second layer, and its previous state is the query.
    """

    def __init__(self, tokens: TiedEmbedding, cell: str, attention: str, stepwise: bool, dropout: float) -> None:
        super().__init__()
        size = tokens.weight.shape[1]
        self.dropout = dropout
        self.tokens = tokens
        self.first = None if stepwise else Recurrent(cell, size, size)
        self.attention = Attention(attention, size)
        self.second = Recurrent(cell, 2 * size, size)
        self.mix = Dense(2 * size, size)
        self.norm = nn.LayerNorm(size)

    def zero_state(self, count: int) -> Tensor:
        layer_count = 1 if self.first is None else 2
        return self.second.zero_state(count).repeat(1, layer_count, 1)

    def teacher_force(
        self, x: Tensor, lengths: np.ndarray, segment_ids: np.ndarray, values: Tensor, mask: Tensor
    ) -> Tensor:
        """From the embeddings (N, H) of whole targets, predict each next token's, by teacher forcing.

        `segment_ids` say, in order, which of the memories each target belongs to.
        """
        if self.first is None:
            return self._teacher_force_stepwise(x, lengths, segment_ids, values, mask)
        x = self._drop(INPUT_SCALE * x)
        first_output, _ = self.first.ragged(x, torch.from_numpy(lengths))
        first_output = self._drop(first_output)
        context, _ = self.attention(first_output, Memory.for_queries(values, mask, segment_ids.repeat(lengths)))
        context = self._drop(context)
        second_output, _ = self.second.ragged(torch.cat([first_output, context], 1), torch.from_numpy(lengths))
        return self._predict(first_output + second_output, context)

    def step(self, x: Tensor, state: Tensor, memory: Memory) -> tuple[Tensor, Tensor, Tensor]:
        """From embeddings (R, H), return the predicted next ones, the attention weights and the new state."""
        x = self._drop(INPUT_SCALE * x)
        if self.first is None:
            context, weights = self.attention(state[:, 0], memory)
            output, state = self.second.step(torch.cat([x, context], 1), state)
            return self._predict(output, context), weights, state
        states_per_layer = 2 if self.second.cell == "lstm" else 1
        first_output, first_state = self.first.step(x, state[:, :states_per_layer])
        context, weights = self.attention(first_output, memory)
        second_input = torch.cat([first_output, context], 1)
        second_output, second_state = self.second.step(second_input, state[:, states_per_layer:])
        predicted = self._predict(first_output + second_output, context)
        return predicted, weights, torch.cat([first_state, second_state], 1)

    def _teacher_force_stepwise(
        self, x: Tensor, lengths: np.ndarray, segment_ids: np.ndarray, values: Tensor, mask: Tensor
    ) -> Tensor:
        positions = positions_in(lengths)
        time_major = positions.argsort(kind="stable")
        inputs_by_time = x[time_major].split(np.bincount(positions).tolist())
        state = self.zero_state(len(lengths)).to(x.device)
        unfinished = np.arange(len(lengths))
        predictions = []
        for time, inputs in enumerate(inputs_by_time):
            kept = np.flatnonzero(lengths[unfinished] > time)
            unfinished = unfinished[kept]
            memory = Memory.for_queries(values, mask, segment_ids[unfinished])
            predicted, _, state = self.step(inputs, state[kept], memory)
            predictions.append(predicted)
        return torch.cat(predictions)[time_major.argsort()]

    def _predict(self, hidden: Tensor, context: Tensor) -> Tensor:
        joined = torch.cat([self._drop(hidden), context], 1)
        return self.norm(self.mix(joined))

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.dropout, self.training)
