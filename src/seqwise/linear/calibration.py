"""Make a confidence of 0.9 mean right nine times in ten."""

from typing import NamedTuple

import numpy as np

_L2 = 2.0  # the penalty on moving away from the identity
_MAX_NEWTON_STEPS = 25
_LEAST_DECREASE = 1e-6  # Newton's method ends when a step promises less.
_ROUNDING = 1e-9
_LEAST_PROBABILITY = 1e-7


class Calibration(NamedTuple):
    """Platt scaling: a slope and a shift, applied to the log-odds of a confidence."""

    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def fit(cls, confidences: np.ndarray, correct: np.ndarray) -> "Calibration":
        """Fit by logistic regression on the log-odds. A fit that would reverse the ranking gives the identity."""
        identity = cls()
        features = np.zeros((len(confidences), 2, 2))  # (B, right or wrong, slope or shift)
        features[:, 0, 0] = _log_odds(confidences)
        features[:, 0, 1] = 1
        targets = np.stack([correct, 1 - correct], 1)
        slope, shift = fit_softmax(features, targets, np.array(identity), _L2).tolist()
        return cls(slope, shift) if slope > 0 else identity

    def apply(self, confidences: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * _log_odds(confidences) + self.shift)


def fit_softmax(features: np.ndarray, targets: np.ndarray, prior_mean: np.ndarray, l2: float) -> np.ndarray:
    """Return the weights (F,) with which `softmax(features @ weights)` best predicts `targets`, by Newton's method.

    `features` are (B, K, F), and each row of `targets` (B, K) marks the right option, if there is one. The penalty
    `l2 / 2 * |weights - prior_mean|²` decides when there are few examples or no mistakes.
    """
    is_answered = targets.any(1)
    features = features[is_answered]
    targets = targets[is_answered] / targets[is_answered].sum(1, keepdims=True)
    rows = features.reshape(-1, len(prior_mean))

    def cost(weights: np.ndarray) -> float:
        cross_entropy = -(log_softmax(features @ weights) * targets).sum()
        return cross_entropy + l2 / 2 * np.square(weights - prior_mean).sum()

    weights = prior_mean.astype(float)
    cost_now = cost(prior_mean)
    for _ in range(_MAX_NEWTON_STEPS):
        predicted = np.exp(log_softmax(features @ weights))
        means = np.einsum("bk,bkf->bf", predicted, features)
        gradient = (predicted - targets).ravel() @ rows + l2 * (weights - prior_mean)
        hessian = (rows.T * predicted.ravel()) @ rows - means.T @ means + l2 * np.eye(len(prior_mean))
        step = np.linalg.solve(hessian, gradient)
        if not gradient @ step > _LEAST_DECREASE:  # A NaN ends it too.
            break
        cost_after = cost(weights - step)
        while cost_after > cost_now + _ROUNDING:  # Far from the least cost, a full step overshoots.
            step /= 2
            cost_after = cost(weights - step)
        weights = weights - step
        cost_now = cost_after
    return weights


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.log(clipped / (1 - clipped))


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)
