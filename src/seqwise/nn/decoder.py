"""The one decoder, over any encoder's memory: text, image regions or audio frames."""

import numpy as np
import torch
from torch import Tensor, nn

from seqwise.data.batches import Grid, places_in
from seqwise.decoding.settings import DecoderSettings
from seqwise.nn.attention import Attention, Memory
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent import Recurrent
from seqwise.nn.tied import TiedEmbedding

INPUT_SCALE = 8  # Embeddings start small, to suit the output.


class Decoder(nn.Module):
    """By default a recurrent layer, attention, and a second layer: each can read a whole target at once.

    The classic, `stepwise` form has only the second layer, and its previous state is the query.
    """

    def __init__(self, settings: DecoderSettings, counts: np.ndarray) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.attention and settings.dropout is not None
        size, self.dropout = settings.hidden, settings.dropout
        self.tokens = TiedEmbedding(counts, size)
        self.first = None if settings.stepwise else Recurrent(settings.cell, size, size)
        self.attention = Attention(settings.attention, size)
        self.second = Recurrent(settings.cell, 2 * size, size)
        self.mix, self.norm = Dense(2 * size, size), nn.LayerNorm(size)

    def zero_state(self, count: int) -> Tensor:
        return self.second.zero_state(count).repeat(1, 1 if self.first is None else 2, 1)

    def read(self, x: Tensor, lengths: np.ndarray, owners: np.ndarray, values: Tensor, mask: Tensor) -> Tensor:
        """From the embeddings (N, H) of whole targets, what each next token's should be like.

        `owners` say, in order, which of the memories each target belongs to.
        """

        def memory(of_rows: np.ndarray) -> Memory:
            grid = Grid.of(np.bincount(of_rows, minlength=len(values)))
            return Memory(values, mask, *(torch.from_numpy(part).to(x.device) for part in (grid.rows, grid.cells)))

        if self.first is not None:
            a = self._drop(self.first.ragged(self._drop(INPUT_SCALE * x), torch.from_numpy(lengths))[0])
            context = self._drop(self.attention(a, memory(owners.repeat(lengths)))[0])
            b = self.second.ragged(torch.cat([a, context], 1), torch.from_numpy(lengths))[0]
            return self._expect(a + b, context)
        places, state, steps = places_in(lengths), self.zero_state(len(lengths)).to(x.device), []
        order, going = places.argsort(kind="stable"), np.arange(len(lengths))
        for time, inputs in enumerate(x[order].split(np.bincount(places).tolist())):
            kept = np.flatnonzero(lengths[going] > time)
            going = going[kept]
            expected, _, state = self.advance(inputs, state[kept], memory(owners[going]))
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
