"""Scores for labels and spans, and for the confidence in them."""

import numpy as np


def area_under_curve(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The chance that a positive outscores a negative, with half for a tie."""
    ordered = np.sort(negatives)
    return float((ordered.searchsorted(positives) + ordered.searchsorted(positives, "right")).mean() / 2 / len(ordered))


def rates(correct: int, guesses: int, support: int) -> dict[str, float]:
    return {
        "f1": 2 * correct / max(guesses + support, 1),
        "precision": correct / max(guesses, 1),
        "recall": correct / max(support, 1),
    }


def calibration_error(confidences: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, over bins of equal width."""
    gaps = np.bincount(np.minimum(confidences * bins, bins - 1).astype(int), confidences - correct)
    return float(np.abs(gaps).sum() / max(len(confidences), 1))
