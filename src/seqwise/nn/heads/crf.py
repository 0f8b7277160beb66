"""The CRF's trainable transitions and its loss. The algorithms are in `seqwise.decoding.crf`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqwise.data.batches import starts_of
from seqwise.decoding.crf import Posterior

_EDGE = -1  # the last state, which stands before and after each sequence


class CRF(nn.Module):
    def __init__(self, allowed: np.ndarray) -> None:
        """`allowed` (K + 1, K + 1) says which transitions may occur. The last state is the edge of a sequence."""
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(allowed.shape))
        self.allowed = allowed

    def loss(self, emissions: Tensor, lengths: np.ndarray, states: np.ndarray, smoothing: float = 0.0) -> Tensor:
        """Return the summed negative log-probability of the true `states`.

        Label smoothing shapes the gradient only: it pulls each token's own scores towards a uniform distribution.
        """
        loss = _NegativeLogLikelihood.apply(emissions, self.transitions, self.allowed, lengths, states)
        penalty = emissions.log_softmax(1).sum() * (-smoothing / emissions.shape[1])
        return loss + (penalty - penalty.detach())


class _NegativeLogLikelihood(torch.autograd.Function):
    """Computes `log Z - score(states)`, whose gradient is the expected counts less the observed counts."""

    @staticmethod
    def forward(
        context: Any,
        emissions: Tensor,
        transitions: Tensor,
        allowed: np.ndarray,
        lengths: np.ndarray,
        states: np.ndarray,
    ) -> Tensor:
        emission_scores = emissions.numpy(force=True)  # (N, K)
        transition_scores = transitions.numpy(force=True)  # (K + 1, K + 1)
        with np.errstate(all="ignore"):  # The training loop deals with a loss that is not finite.
            posterior = Posterior(emission_scores, lengths, np.where(allowed, transition_scores, -np.inf))
            log_z, d_transitions = posterior.log_partition_and_transition_counts()

        path = np.insert(states, starts_of(lengths), _EDGE)
        path = np.append(path, _EDGE)
        true_emissions = (np.arange(len(states)), states)
        true_transitions = (path[:-1], path[1:])

        d_emissions = posterior.marginals
        d_emissions[true_emissions] -= 1
        np.subtract.at(d_transitions, true_transitions, 1)
        context.d_emissions = emissions.new_tensor(d_emissions)
        context.d_transitions = transitions.new_tensor(d_transitions)
        loss = log_z - emission_scores[true_emissions].sum() - transition_scores[true_transitions].sum()
        return emissions.new_tensor(loss)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (d_loss,) = gradients
        return d_loss * context.d_emissions, d_loss * context.d_transitions, None, None, None
