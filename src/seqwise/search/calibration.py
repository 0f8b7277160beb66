"""Platt scaling: make a confidence of 0.9 mean right nine times in ten."""

from typing import NamedTuple

import numpy as np

_PRIOR = 2.0  # Pulls towards no change, which decides when there are few examples or no mistakes.


class Calibration(NamedTuple):
    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def fit(cls, confidences: np.ndarray, correct: np.ndarray) -> "Calibration":
        """Logistic regression on the log-odds, by Newton's method from a flat start, where it cannot overshoot."""
        inputs = np.stack([_log_odds(confidences), np.ones(len(confidences))], 1)
        weights = np.zeros(2)
        for _ in range(15):
            predicted = _sigmoid(inputs @ weights)
            gradient = inputs.T @ (predicted - correct) + _PRIOR * (weights - cls())
            curvature = (inputs.T * predicted * (1 - predicted)) @ inputs + _PRIOR * np.eye(2)
            weights -= np.linalg.solve(curvature, gradient)
        return cls(*weights.tolist()) if weights[0] > 0 else cls()

    def apply(self, confidences: np.ndarray) -> np.ndarray:
        return _sigmoid(self.slope * _log_odds(confidences) + self.shift)


def calibration_error(confidences: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, over bins of equal width."""
    gaps = np.bincount(np.minimum(confidences * bins, bins - 1).astype(int), confidences - correct)
    return float(np.abs(gaps).sum() / max(len(confidences), 1))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return np.log(clipped / (1 - clipped))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)
