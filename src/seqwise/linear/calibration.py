"""Make a confidence of 0.9 mean right nine times in ten."""

from typing import NamedTuple

import numpy as np

_L2 = 2.0


class Calibration(NamedTuple):
    """Platt scaling."""

    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def fit(cls, confidences: np.ndarray, correct: np.ndarray) -> "Calibration":
        """Logistic regression on the log-odds."""
        member_logits = np.zeros((len(confidences), 2, 2))
        member_logits[:, 0] = np.stack([_log_odds(confidences), np.ones(len(confidences))], 1)
        weights = fit_softmax(member_logits, np.stack([correct, 1 - correct], 1), np.array(cls()), _L2)
        return cls(*weights.tolist()) if weights[0] > 0 else cls()

    def apply(self, confidences: np.ndarray) -> np.ndarray:
        return _sigmoid(self.slope * _log_odds(confidences) + self.shift)


def fit_softmax(member_logits: np.ndarray, targets: np.ndarray, usual: np.ndarray, l2: float) -> np.ndarray:
    """The weights (F,) with which `softmax(views @ weights)` best predicts `targets`, by Newton's method.

    `member_logits` are (B, K, F), and each row of `targets` (B, K) marks the right option, if there is one. `l2`
    pulls the weights towards the `usual` ones, which decides when there are few examples or no mistakes.
    """
    is_answered = targets.any(1)
    member_logits = member_logits[is_answered]
    targets = targets[is_answered] / targets[is_answered].sum(1, keepdims=True)
    rows = member_logits.reshape(-1, len(usual))

    def cost(weights: np.ndarray) -> float:
        return -(log_softmax(member_logits @ weights) * targets).sum() + l2 / 2 * np.square(weights - usual).sum()

    weights = usual.astype(float)
    least = cost(usual)
    for _ in range(25):
        predicted = np.exp(log_softmax(member_logits @ weights))
        means = np.einsum("bk,bkf->bf", predicted, member_logits)
        gradient = (predicted - targets).ravel() @ rows + l2 * (weights - usual)
        curvature = (rows.T * predicted.ravel()) @ rows - means.T @ means + l2 * np.eye(len(usual))
        step = np.linalg.solve(curvature, gradient)
        if not gradient @ step > 1e-6:
            break
        while (reached := cost(weights - step)) > least + 1e-9:  # Far from the least cost, a full step overshoots.
            step /= 2
        weights = weights - step
        least = reached
    return weights


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return np.log(clipped / (1 - clipped))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)
