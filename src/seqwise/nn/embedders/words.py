"""Embed words by their identity, their spelling and their pretrained vectors."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.features.text.vocabulary import UNKNOWN

_FEATURE_DROPOUT = 0.2
_RARITY = 3  # A feature seen this often is shown half as much as a common one.


class FeatureTable(nn.Module):
    """Sums the embeddings of each item's features. Unknown features add nothing.

    The gradient is sparse, so a step costs as much with a million rows as with a thousand. Training hides features at
    random, and rare ones most: they then stand in for the unseen features that new text will have.
    """

    hiding: Tensor

    def __init__(self, counts: np.ndarray, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.1 * torch.randn(len(counts), size))
        self.weight.data[UNKNOWN] = 0
        hiding = 1 - (1 - _FEATURE_DROPOUT) * counts / (_RARITY + counts)
        hiding[UNKNOWN] = 1
        self.register_buffer("hiding", torch.tensor(hiding, dtype=torch.float32), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """(N, F) row numbers to (N, D)."""
        if not self.training:
            if features.shape[1] > 2:
                return functional.embedding(features, self.weight).sum(1)
            # ONNX Runtime is slow to sum along so short an axis.
            return reduce(
                torch.add, (functional.embedding(features[:, at], self.weight) for at in range(features.shape[1]))
            )
        shown = torch.rand(features.shape, device=features.device) >= self.hiding[features]
        rows, places = features[shown].unique(return_inverse=True)
        counts = shown.sum(1)
        used = functional.embedding(rows, self.weight, sparse=True)
        return functional.embedding_bag(places, used, counts.cumsum(0) - counts, mode="sum")
