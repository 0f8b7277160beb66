"""Join the network's scores and the linear n-gram model's into calibrated probabilities."""

from typing import NamedTuple

import numpy as np

from seqwise.data.labels import Labels
from seqwise.linear.calibration import fit_softmax, log_softmax


class Stacker(NamedTuple):
    """The weight of each member's logits. Fitted on held-out data, they also calibrate the probabilities."""

    network: float = 1.0
    ngrams: float = 0.0  # with a pretrained encoder, of the n-grams and the probe together
    prior: float = 0.0  # of the labels' log frequencies
    # With ordered labels, the part of each model's scores that rises or falls with the rating is a member too.
    network_trend: float = 0.0
    ngram_trend: float = 0.0

    def fit(self, member_logits: np.ndarray, targets: np.ndarray, labels: Labels, l2: float = 10) -> "Stacker":
        """Return weights fitted to these examples, with an `l2` penalty on their distance from the present ones."""
        weights = fit_softmax(*as_options(member_logits, targets, labels), np.array(self), l2)
        return Stacker(*weights.tolist())

    def log_probabilities(self, member_logits: np.ndarray, labels: Labels) -> np.ndarray:
        if labels.several:
            return log_softmax(_yes_or_no(member_logits) @ self)[..., 0]
        return log_softmax(member_logits @ self)


def stack_member_logits(network: np.ndarray, ngrams: np.ndarray, labels: Labels) -> np.ndarray:
    """Return every member's logits, (B, K, 5), in the order of a Stacker's weights."""
    trend = trend_of(labels)
    prior = np.broadcast_to(labels.log_prior(), network.shape)
    network_trend = np.outer(network @ trend, trend)
    ngram_trend = np.outer(ngrams @ trend, trend)
    return np.stack([network, ngrams, prior, network_trend, ngram_trend], -1)


def as_options(member_logits: np.ndarray, targets: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Return the logits and targets with a row for each choice. With several labels, each is a choice of its own."""
    if not labels.several:
        return member_logits, targets
    members = member_logits.shape[-1]
    return _yes_or_no(member_logits).reshape(-1, 2, members), np.stack([targets, 1 - targets], -1).reshape(-1, 2)


def log_loss(logits: np.ndarray, targets: np.ndarray) -> float:
    return float(-(log_softmax(logits) * targets).sum(-1).mean())


def trend_of(labels: Labels) -> np.ndarray:
    """Return the unit vector (K,) along which ratings rise, or zeros if the labels have no order."""
    if not labels.ratings:
        return np.zeros(len(labels.names))
    trend = np.array(labels.ratings) - np.mean(labels.ratings)
    return trend / np.linalg.norm(trend)


def _yes_or_no(member_logits: np.ndarray) -> np.ndarray:
    """Make each label a choice between two options, of which "no" has the logit 0."""
    return np.stack([member_logits, np.zeros_like(member_logits)], -2)
