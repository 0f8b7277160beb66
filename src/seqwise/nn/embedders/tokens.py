"""Embed tokens by a learned table, which in a model that writes also scores them."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.features.text.vectors import EMBEDDING_SCALE
from seqwise.kernels.simd import LANES
from seqwise.nn.layers import product

_DRAWN = 448  # candidates besides the tokens in a batch
_ROWS_AT_ONCE = 256  # These stay in the cache.
_ABSENT = -1e4  # the bias of a column that is only padding


class TokenEmbedder(nn.Module):
    """A learned vector for each token. In training, its gradient has only the rows that were used."""

    def __init__(self, vocabulary: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.weight = nn.Parameter(EMBEDDING_SCALE * torch.randn(vocabulary, size))

    def forward(self, ids: Tensor) -> Tensor:
        if not self.training:
            return embedding(ids, self.weight)
        rows, inverse = ids.unique(return_inverse=True)
        return embedding(inverse, embedding(rows, self.weight, sparse=True))


class TiedEmbedding(TokenEmbedder):
    """Prediction uses the exact softmax. Training estimates its denominator from a sample of the vocabulary."""

    def __init__(self, counts: np.ndarray, size: int) -> None:
        super().__init__(len(counts), size)
        self.shares = (counts + 0.1) / (counts + 0.1).sum()
        self.bias = nn.Parameter(torch.tensor(np.log(self.shares), dtype=torch.float32))

    def log_probabilities(self, x: Tensor) -> Tensor:
        """(N, E) to (N, V)."""
        return (x @ self.weight.T + self.bias).log_softmax(-1)

    def draw(self, ids: np.ndarray, random: np.random.Generator) -> "Candidates":
        """The tokens in a batch, and a random choice of the others."""
        damped = self.shares**0.5
        drawn = np.minimum(_DRAWN * damped / damped.sum(), 1) if len(damped) > 3 * _DRAWN else np.ones(len(damped))
        is_used = random.random(len(drawn)) < drawn
        is_used[ids] = True
        rows = np.flatnonzero(is_used)
        chances = 1 - (1 - drawn[rows]) * (1 - self.shares[rows]) ** len(ids)  # of being here, one way or the other
        device = self.weight.device
        padding = -len(rows) % LANES
        rows_there = torch.from_numpy(rows).to(device)
        rarity = torch.tensor(-np.log(chances), dtype=torch.float32, device=device)
        weight = nn.functional.pad(embedding(rows_there, self.weight, sparse=True), (0, 0, 0, padding))
        bias = nn.functional.pad(self.bias.index_select(0, rows_there), (0, padding), value=_ABSENT)
        return Candidates(np.cumsum(is_used) - 1, weight, bias, nn.functional.pad(rarity, (0, padding)))


class Candidates(NamedTuple):
    """In the denominator, each candidate counts once for every time that it would have been missed."""

    places: np.ndarray  # (V,) of each token among the C candidates
    weight: Tensor  # (C, E)
    bias: Tensor  # (C,)
    rarity: Tensor  # (C,) minus the log of each one's chance of being a candidate

    def embed(self, ids: np.ndarray) -> Tensor:
        return embedding(self._places(ids), self.weight)

    def loss(self, x: Tensor, targets: np.ndarray, segment_ids: np.ndarray, smoothing: float = 0.0) -> Tensor:
        """The summed cross-entropy of predicting `targets` from `x` (N, E). `segment_ids` give each one's sequence.

        A sequence's own tokens are no random draw, so for it they count once. Counting them more would teach that
        a word is unlikely exactly where it has just been used.
        """
        places = self._places(targets)
        rows = torch.from_numpy(segment_ids).to(x.device)
        weights = self.rarity.repeat(segment_ids.max() + 1, 1)  # (B, C)
        weights[rows, places] = 0
        return _CrossEntropy.apply(product(x, self.weight.T), self.bias, weights, rows, places, smoothing)

    def _places(self, ids: np.ndarray) -> Tensor:
        return torch.from_numpy(self.places[ids]).to(self.weight.device)


class _CrossEntropy(torch.autograd.Function):
    """Turns the scores into their own gradient, in place. PyTorch's would make three more arrays of their size."""

    @staticmethod
    def forward(
        context: Any, scores: Tensor, bias: Tensor, weights: Tensor, rows: Tensor, targets: Tensor, smoothing: float
    ) -> Tensor:
        scores = scores.detach()
        cells = (torch.arange(len(targets), device=targets.device), targets)
        offsets = weights + bias
        for part, own in zip(scores.split(_ROWS_AT_ONCE), rows.split(_ROWS_AT_ONCE), strict=True):
            part += offsets.index_select(0, own)
        chances = torch.softmax(scores, 1, out=scores)[cells]
        scores[cells] -= 1 - smoothing
        context.gradient = scores.sub_((bias > _ABSENT) * smoothing / (bias > _ABSENT).sum()) if smoothing else scores
        return -chances.clamp(min=1e-30).log().sum()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradient = context.gradient.mul_(gradients[0])
        context.gradient = None
        return gradient, gradient.sum(0), None, None, None, None
