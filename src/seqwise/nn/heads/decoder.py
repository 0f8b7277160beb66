"""The attention decoder, over any encoder's memory: text, image regions or audio frames."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.data.batches import Grid, positions_in
from seqwise.nn.embedders.tokens import TiedEmbedding
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent.layer import Recurrent

_ADDITIVE_SIZE = 64

INPUT_SCALE = 8  # Embeddings start small, to suit the output.


class Memory(NamedTuple):
    """Each input's memory, once, and how R queries are laid out against it."""

    values: Tensor  # (B, S, H), followed by the additive keys if there are any
    mask: Tensor  # (B, S) false in the padding
    rows: Tensor  # (B, K) each input's queries
    cells: Tensor  # (R,) each query's place among those


class Attention(nn.Module):
    def __init__(self, kind: str, size: int) -> None:
        super().__init__()
        self.kind = kind
        self.size = size
        if kind != "none":
            self.query = Dense(size, size if kind == "dot" else _ADDITIVE_SIZE)
        if kind == "additive":
            self.key = Dense(size, _ADDITIVE_SIZE)
            self.energy = nn.Parameter(0.3 * torch.randn(_ADDITIVE_SIZE))

    def prepare(self, memory: Tensor) -> Tensor:
        """(N, H), with whatever does not depend on the query worked out once."""
        return torch.cat([memory, self.key(memory)], 1) if self.kind == "additive" else memory

    def forward(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The contexts (R, H) and their weights (R, S). Without attention, every position counts alike."""
        values = memory.values[..., : self.size] if self.kind == "additive" else memory.values
        if self.kind == "none":
            scores = torch.zeros_like(memory.rows, dtype=values.dtype)[..., None]
        else:
            queries = embedding(memory.rows, self.query(queries))  # (B, K, H)
        with torch.autocast("cpu", enabled=False):  # In bfloat16, each new shape would be compiled.
            if self.kind == "dot":
                scores = queries @ values.mT * (2 * self.size**-0.5)
            elif self.kind == "additive":
                scores = (queries[:, :, None] + memory.values[:, None, :, self.size :]).tanh() @ self.energy
            weights = scores.where(memory.mask[:, None], -1e9).softmax(-1)  # (B, K, S)
            contexts = weights @ values
        return embedding(memory.cells, contexts.flatten(0, 1)), embedding(memory.cells, weights.flatten(0, 1))

    def extra_repr(self) -> str:
        return self.kind


class Decoder(nn.Module):
    """By default a recurrent layer, attention, and a second layer: each can read a whole target at once.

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
        return self.second.zero_state(count).repeat(1, 1 if self.first is None else 2, 1)

    def read(self, x: Tensor, lengths: np.ndarray, segment_ids: np.ndarray, values: Tensor, mask: Tensor) -> Tensor:
        """From the embeddings (N, H) of whole targets, what each next token's should be like.

        `segment_ids` say, in order, which of the memories each target belongs to.
        """

        def memory(of_rows: np.ndarray) -> Memory:
            grid = Grid.of(np.bincount(of_rows, minlength=len(values)))
            return Memory(values, mask, *(torch.from_numpy(part).to(x.device) for part in (grid.rows, grid.cells)))

        if self.first is not None:
            a = self._drop(self.first.ragged(self._drop(INPUT_SCALE * x), torch.from_numpy(lengths))[0])
            context = self._drop(self.attention(a, memory(segment_ids.repeat(lengths)))[0])
            b = self.second.ragged(torch.cat([a, context], 1), torch.from_numpy(lengths))[0]
            return self._expect(a + b, context)
        places = positions_in(lengths)
        state = self.zero_state(len(lengths)).to(x.device)
        steps = []
        order = places.argsort(kind="stable")
        going = np.arange(len(lengths))
        for time, inputs in enumerate(x[order].split(np.bincount(places).tolist())):
            kept = np.flatnonzero(lengths[going] > time)
            going = going[kept]
            expected, _, state = self.advance(inputs, state[kept], memory(segment_ids[going]))
            steps.append(expected)
        return torch.cat(steps)[order.argsort()]

    def advance(self, x: Tensor, state: Tensor, memory: Memory) -> tuple[Tensor, Tensor, Tensor]:
        """One step from embeddings (R, H): what the next should be like, the attention's weights, and the new state."""
        a = self._drop(INPUT_SCALE * x)
        if self.first is None:
            context, weights = self.attention(state[:, 0], memory)
            b, state = self.second.step(torch.cat([a, context], 1), state)
            return self._expect(b, context), weights, state
        parts = 1 + (self.second.cell == "lstm")
        a, first_state = self.first.step(a, state[:, :parts])
        context, weights = self.attention(a, memory)
        b, second_state = self.second.step(torch.cat([a, context], 1), state[:, parts:])
        return self._expect(a + b, context), weights, torch.cat([first_state, second_state], 1)

    def _expect(self, hidden: Tensor, context: Tensor) -> Tensor:
        return self.norm(self.mix(torch.cat([self._drop(hidden), context], 1)))

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.dropout, self.training)
