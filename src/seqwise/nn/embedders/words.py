"""Embed words by their identity, their spelling and their pretrained vectors."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.features.text.vocabulary import UNKNOWN
from seqwise.nn.layers import drop_rows, dropout

_FEATURE_DROPOUT = 0.2
_RARE_COUNT = 3  # A feature seen this often is kept half as often as a common one.
_SAMPLE_TOKENS = 10_000
_FROZEN_DEVIATION = 0.5
_LEAST_DEVIATION = 1e-4


class FeatureCounts(NamedTuple):
    """How often training sees each row of each vocabulary."""

    words: np.ndarray
    affixes: np.ndarray
    pairs: np.ndarray | None = None


class WordEmbedder(nn.Module):
    """Joins what is learned of a token's spelling and identity to its pretrained vectors.

    With an `affix_size`, spelling has columns of its own. Without one, it is added to the word's embedding.
    `frozen` (N, D) holds the frozen embedder's vectors of the training tokens.
    """

    vectors: Tensor

    def __init__(
        self,
        counts: FeatureCounts,
        vectors: np.ndarray,
        frozen: np.ndarray,
        *,
        word_size: int,
        affix_size: int = 0,
        word_dropout: float,
        vector_dropout: float = 0.0,
        frozen_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.affix_size = affix_size
        self.word_dropout = word_dropout
        self.vector_dropout = vector_dropout
        self.words = FeatureTable(counts.words, word_size)
        spelling_size = affix_size or word_size
        self.affixes = FeatureTable(counts.affixes, spelling_size)
        self.pairs = None if counts.pairs is None else FeatureTable(counts.pairs, spelling_size)
        self.register_buffer("vectors", torch.tensor(vectors, dtype=torch.float16))
        self.frozen_size = frozen.shape[1]
        self.standardise = FrozenVectors(frozen, frozen_dropout) if self.frozen_size else None
        self.size = word_size + affix_size + vectors.shape[1] + self.frozen_size

    def forward(
        self,
        words: Tensor,
        affixes: Tensor,
        vectors: Tensor,
        tokens: Tensor | None = None,
        pairs: Tensor | None = None,
        frozen: Tensor | None = None,
    ) -> Tensor:
        """Return (N, size). The arguments are those of `WordFeatures`; without `tokens`, a row is a token."""

        def by_token(by_word: Tensor) -> Tensor:
            return by_word if tokens is None else functional.embedding(tokens, by_word)

        if self.affix_size:
            spelling = by_token(self.affixes(affixes))
            if self.pairs is not None:
                spelling = spelling + self.pairs(pairs)
            parts = [spelling, by_token(self.words(words))]
        else:
            parts = [by_token(self.words(words) + self.affixes(affixes))]
        if self.vectors.shape[1]:
            pretrained = functional.embedding(vectors, self.vectors).float()
            parts.append(by_token(drop_rows(pretrained, self.vector_dropout, self.training)))
        if self.standardise is not None:
            parts.append(self.standardise(frozen))
        x = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        return drop_rows(x, self.word_dropout, self.training)

    def extra_repr(self) -> str:
        return f"{self.size}, {self.affix_size}, {self.vectors.shape[1]}, {self.frozen_size}"


class FrozenVectors(nn.Module):
    """Brings each channel of a frozen embedder to one scale. Transformers have a few that dwarf the others."""

    mean: Tensor
    scale: Tensor

    def __init__(self, vectors: np.ndarray, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        sample = torch.tensor(vectors[:: 1 + len(vectors) // _SAMPLE_TOKENS]).float()
        deviations = sample.std(0, correction=0)
        self.register_buffer("mean", sample.mean(0))
        self.register_buffer(
            "scale", _FROZEN_DEVIATION / deviations.clamp(deviations.mean() / 2).clamp(_LEAST_DEVIATION)
        )

    def forward(self, vectors: Tensor) -> Tensor:
        return dropout((vectors - self.mean) * self.scale, self.dropout, self.training)


class FeatureTable(nn.Module):
    """Sums the embeddings of each item's features. Unknown features add nothing.

    The gradient is sparse, so a step costs as much with a million rows as with a thousand. Training drops features at
    random, and rare ones most: they then stand in for the unseen features that new text will have.
    """

    drop_rates: Tensor

    def __init__(self, counts: np.ndarray, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.1 * torch.randn(len(counts), size))
        self.weight.data[UNKNOWN] = 0
        keep_rates = (1 - _FEATURE_DROPOUT) * counts / (_RARE_COUNT + counts)
        keep_rates[UNKNOWN] = 0
        self.register_buffer("drop_rates", torch.tensor(1 - keep_rates, dtype=torch.float32), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """Map row numbers (N, F) to the sums of their embeddings (N, D)."""
        if not self.training:
            return self._sum_all(features)
        is_kept = torch.rand(features.shape, device=features.device) >= self.drop_rates[features]
        rows, inverse = features[is_kept].unique(return_inverse=True)
        counts = is_kept.sum(1)
        used = functional.embedding(rows, self.weight, sparse=True)
        starts = counts.cumsum(0) - counts
        return functional.embedding_bag(inverse, used, starts, mode="sum")

    def _sum_all(self, features: Tensor) -> Tensor:
        if features.shape[1] > 2:
            return functional.embedding(features, self.weight).sum(1)
        # ONNX Runtime is slow to sum along so short an axis.
        total = functional.embedding(features[:, 0], self.weight)
        if features.shape[1] == 2:
            total = total + functional.embedding(features[:, 1], self.weight)
        return total
