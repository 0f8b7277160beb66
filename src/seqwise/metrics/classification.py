"""Scores for labels and spans, and for the confidence in them."""

import numpy as np


def area_under_curve(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Return the ROC AUC: the probability that a positive outscores a negative, with half for a tie."""
    ordered = np.sort(negatives)
    below = ordered.searchsorted(positives)
    below_or_tied = ordered.searchsorted(positives, "right")
    return float((below + below_or_tied).mean() / 2 / len(ordered))


def rates(correct: int, guesses: int, support: int) -> dict[str, float]:
    return {
        "f1": 2 * correct / max(guesses + support, 1),
        "precision": correct / max(guesses, 1),
        "recall": correct / max(support, 1),
    }


def calibration_error(confidences: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """Return the expected calibration error: the mean gap between confidence and accuracy, in equally wide bins."""
    bin_ids = np.minimum(confidences * bins, bins - 1).astype(int)
    gaps = np.bincount(bin_ids, confidences - correct)
    return float(np.abs(gaps).sum() / max(len(confidences), 1))
