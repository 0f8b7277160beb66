"""Attention: a weighted mean of an encoder's memory, with weights that a query chooses."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.nn.layers import Dense

_ADDITIVE_SIZE = 64


class Memory(NamedTuple):
    """Each input's memory, once, and how R queries are laid out against it."""

    values: Tensor  # (B, S, H), followed by the additive keys if there are any
    mask: Tensor  # (B, S) false in the padding
    rows: Tensor  # (B, K) each input's queries
    cells: Tensor  # (R,) each query's place among those


class Attention(nn.Module):
    def __init__(self, kind: str, size: int) -> None:
        super().__init__()
        self.kind, self.size = kind, size
        if kind != "none":
            self.query = Dense(size, size if kind == "dot" else _ADDITIVE_SIZE)
        if kind == "additive":
            self.key, self.energy = Dense(size, _ADDITIVE_SIZE), nn.Parameter(0.3 * torch.randn(_ADDITIVE_SIZE))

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
