"""The CRF's trainable transitions and its loss. The algorithms are in `seqwise.decoding.crf`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqwise.data.batches import starts_of
from seqwise.decoding.crf import Posterior


class CRF(nn.Module):
    def __init__(self, allowed: np.ndarray) -> None:
        """`allowed` (K + 1, K + 1) says which moves may occur. The last state is the edge of a sequence."""
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(allowed.shape))
        self.allowed = allowed

    def loss(self, emissions: Tensor, lengths: np.ndarray, states: np.ndarray, smoothing: float = 0.0) -> Tensor:
        """The summed negative log-probability of the true `states`.

        Label smoothing shapes the gradient only: it pulls each token's own scores towards even chances.
        """
        loss = _NegativeLogLikelihood.apply(emissions, self.transitions, self.allowed, lengths, states)
        penalty = emissions.log_softmax(1).sum() * (-smoothing / emissions.shape[1])
        return loss + (penalty - penalty.detach())


class _NegativeLogLikelihood(torch.autograd.Function):
    """`log Z - score(states)`. Its gradient is how often the model expects each thing, less how often it occurs."""

    @staticmethod
    def forward(
        context: Any,
        emissions: Tensor,
        transitions: Tensor,
        allowed: np.ndarray,
        lengths: np.ndarray,
        states: np.ndarray,
    ) -> Tensor:
        scores = emissions.numpy(force=True)
        moves = transitions.numpy(force=True)
        with np.errstate(all="ignore"):  # The training loop deals with a loss that is not finite.
            posterior = Posterior(scores, lengths, np.where(allowed, moves, -np.inf))
            log_z, d_moves = posterior.log_partition_and_transition_counts()
        tokens = np.arange(len(states))
        path = np.append(np.insert(states, starts_of(lengths), -1), -1)
        d_scores = posterior.marginals
        d_scores[tokens, states] -= 1
        np.subtract.at(d_moves, (path[:-1], path[1:]), 1)
        context.gradients = emissions.new_tensor(d_scores), transitions.new_tensor(d_moves)
        return emissions.new_tensor(log_z - scores[tokens, states].sum() - moves[path[:-1], path[1:]].sum())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradients[0] * gradient for gradient in context.gradients), None, None, None
