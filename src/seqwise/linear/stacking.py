"""Join the network's scores and the n-gram path's into calibrated probabilities."""

from typing import NamedTuple

import numpy as np

from seqwise.data.labels import Labels
from seqwise.linear.calibration import fit_softmax, log_softmax


class Stacker(NamedTuple):
    """The weights of the views of an input. Fitted on held-out data, they also set how sure the model sounds."""

    network: float = 1.0
    ngrams: float = 0.0
    prior: float = 0.0  # of the labels' log frequencies
    network_trend: float = 0.0  # Ordered labels: of the part of each path's scores that rises or falls with the rating.
    ngram_trend: float = 0.0

    def fitted(self, member_logits: np.ndarray, targets: np.ndarray, labels: Labels, l2: float = 10) -> "Stacker":
        """The weights that suit these examples, without going further from the present ones than they justify."""
        if labels.several:
            member_logits = _yes_or_no(member_logits)
            targets = np.stack([targets, ~targets], -1)
        options = targets.shape[-1]
        weights = fit_softmax(
            member_logits.reshape(-1, options, len(self)), targets.reshape(-1, options), np.array(self), l2
        )
        return Stacker(*weights.tolist())

    def log_probabilities(self, member_logits: np.ndarray, labels: Labels) -> np.ndarray:
        if labels.several:
            return log_softmax(_yes_or_no(member_logits) @ self)[..., 0]
        return log_softmax(member_logits @ self)


def stack_member_logits(network: np.ndarray, ngrams: np.ndarray, labels: Labels) -> np.ndarray:
    """(B, K, 5), in the order of a blend's weights."""
    trend = trend_of(labels)
    prior = np.broadcast_to(labels.log_prior(), network.shape)
    return np.stack([network, ngrams, prior, np.outer(network @ trend, trend), np.outer(ngrams @ trend, trend)], -1)


def trend_of(labels: Labels) -> np.ndarray:
    """(K,) the direction in which ratings rise, if the labels are ordered."""
    if not labels.ratings:
        return np.zeros(len(labels.names))
    trend = np.array(labels.ratings) - np.mean(labels.ratings)
    return trend / np.linalg.norm(trend)


def _yes_or_no(member_logits: np.ndarray) -> np.ndarray:
    return np.stack([member_logits, np.zeros_like(member_logits)], -2)
