"""Embed tokens by a learned table, which in a model that generates also scores them."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from seqwise.features.text.vectors import EMBEDDING_SCALE
from seqwise.kernels.simd import LANES
from seqwise.nn.layers import product

_SAMPLE_SIZE = 448  # candidates besides the tokens in a batch
_SMALL_VOCABULARY = 3 * _SAMPLE_SIZE  # Up to this size, every token is a candidate.
_PSEUDOCOUNT = 0.1
_ROWS_AT_ONCE = 256  # These stay in the cache.
_PADDING_BIAS = -1e4  # for a column that is only padding
_LEAST_PROBABILITY = 1e-30  # It keeps the loss finite.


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
        used = embedding(rows, self.weight, sparse=True)
        return embedding(inverse, used)


class TiedEmbedding(TokenEmbedder):
    """An embedding that is also the output layer.

    Prediction uses the exact softmax. Training estimates its denominator from a sample of the vocabulary.
    """

    def __init__(self, counts: np.ndarray, size: int) -> None:
        super().__init__(len(counts), size)
        smoothed = counts + _PSEUDOCOUNT
        self.shares = smoothed / smoothed.sum()
        self.bias = nn.Parameter(torch.tensor(np.log(self.shares), dtype=torch.float32))

    def log_probabilities(self, x: Tensor) -> Tensor:
        """Map predicted embeddings (N, E) to log probabilities (N, V)."""
        return (x @ self.weight.T + self.bias).log_softmax(-1)

    def sample_candidates(self, ids: np.ndarray, random: np.random.Generator) -> "Candidates":
        """Return the candidates for a sampled softmax: the tokens in a batch, and a random choice of the others."""
        sampling_rates = self._sampling_rates()
        is_candidate = random.random(len(sampling_rates)) < sampling_rates
        is_candidate[ids] = True
        candidate_ids = np.flatnonzero(is_candidate)

        # A token is a candidate unless both the sample and the batch miss it.
        not_sampled = 1 - sampling_rates[candidate_ids]
        not_in_batch = (1 - self.shares[candidate_ids]) ** len(ids)
        inclusion_probabilities = 1 - not_sampled * not_in_batch

        device = self.weight.device
        rows = torch.from_numpy(candidate_ids).to(device)
        corrections = torch.tensor(-np.log(inclusion_probabilities), dtype=torch.float32, device=device)
        padding = -len(rows) % LANES
        return Candidates(
            positions=np.cumsum(is_candidate) - 1,
            weight=pad(embedding(rows, self.weight, sparse=True), (0, 0, 0, padding)),
            bias=pad(self.bias.index_select(0, rows), (0, padding), value=_PADDING_BIAS),
            corrections=pad(corrections, (0, padding)),
        )

    def _sampling_rates(self) -> np.ndarray:
        """Return each token's probability (V,) of being sampled, which grows as the square root of its frequency."""
        if len(self.shares) <= _SMALL_VOCABULARY:
            return np.ones(len(self.shares))
        damped = self.shares**0.5
        return np.minimum(_SAMPLE_SIZE * damped / damped.sum(), 1)


class Candidates(NamedTuple):
    """The tokens of a sampled softmax. In the denominator, each is weighted by 1 / its probability of being one."""

    positions: np.ndarray  # (V,) of each token among the C candidates
    weight: Tensor  # (C, E)
    bias: Tensor  # (C,)
    corrections: Tensor  # (C,) minus the log of each one's probability of being a candidate

    def embed(self, ids: np.ndarray) -> Tensor:
        return embedding(self._positions(ids), self.weight)

    def loss(self, x: Tensor, targets: np.ndarray, segment_ids: np.ndarray, smoothing: float = 0.0) -> Tensor:
        """Return the summed cross-entropy of `targets` given `x` (N, E). `segment_ids` give each one's sequence.

        A sequence's own tokens are no random draw, so for it they count once. Counting them more would teach that
        a word is unlikely exactly where it has just been used.
        """
        columns = self._positions(targets)
        sequences = torch.from_numpy(segment_ids).to(x.device)
        corrections = self.corrections.repeat(segment_ids.max() + 1, 1)  # (B, C)
        corrections[sequences, columns] = 0
        scores = product(x, self.weight.T)  # (N, C)
        return _CrossEntropy.apply(scores, self.bias, corrections, sequences, columns, smoothing)

    def _positions(self, ids: np.ndarray) -> Tensor:
        return torch.from_numpy(self.positions[ids]).to(self.weight.device)


class _CrossEntropy(torch.autograd.Function):
    """Turns the scores into their own gradient, in place. PyTorch's would make three more arrays of their size."""

    @staticmethod
    def forward(
        context: Any,
        scores: Tensor,
        bias: Tensor,
        corrections: Tensor,
        segment_ids: Tensor,
        targets: Tensor,
        smoothing: float,
    ) -> Tensor:
        scores = scores.detach()
        offsets = corrections + bias  # (B, C)
        for block, sequences in zip(scores.split(_ROWS_AT_ONCE), segment_ids.split(_ROWS_AT_ONCE), strict=True):
            block += offsets.index_select(0, sequences)
        probabilities = torch.softmax(scores, 1, out=scores)
        target_cells = (torch.arange(len(targets), device=targets.device), targets)
        target_probabilities = probabilities[target_cells]

        # The gradient is the probabilities less the smoothed targets.
        gradient = probabilities
        gradient[target_cells] -= 1 - smoothing
        if smoothing:
            is_token = bias > _PADDING_BIAS
            gradient -= torch.where(is_token, smoothing, 0.0) / is_token.sum()
        context.gradient = gradient
        return -target_probabilities.clamp(min=_LEAST_PROBABILITY).log().sum()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gradient = context.gradient.mul_(gradients[0])
        context.gradient = None
        return gradient, gradient.sum(0), None, None, None, None
