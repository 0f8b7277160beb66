"""Score predicted probabilities against true labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.data.labels import ClassifyExample, Labels, hard_labels, label_counts
from seqwise.metrics.classification import area_under_curve, calibration_error, rates

_LEAST_PROBABILITY = 1e-9  # It keeps the log loss finite.


def score(examples: Sequence[ClassifyExample], probabilities: np.ndarray, labels: Labels) -> dict[str, Any]:
    """Return the metrics of `probabilities` (B, K). An example whose label the model lacks counts as a mistake."""
    targets = labels.targets(examples)
    predictions = labels.chosen(probabilities)
    support = label_counts(examples)
    predicted = _count_labels(predictions, labels)
    correct = _count_labels(targets & predictions, labels)
    is_right = are_right(examples, probabilities, labels)

    per_label = {}
    for name in dict.fromkeys([*labels.names, *sorted(support)]):
        if support[name] or predicted[name]:
            per_label[name] = rates(correct[name], predicted[name], support[name]) | {"support": support[name]}
    f1_scores = [row["f1"] for row in per_label.values()]
    scores = {"accuracy": is_right.mean(), "macro_f1": np.mean(f1_scores) if f1_scores else 1}

    if labels.several:
        scores["micro_f1"] = rates(correct.total(), predicted.total(), support.total())["f1"]
        true_probabilities = np.where(targets, probabilities, 1 - probabilities)
        is_top_right = targets[np.arange(len(targets)), probabilities.argmax(1)]
    else:
        true_probabilities = (probabilities * targets).sum(1, keepdims=True)
        is_top_right = is_right

    is_known = targets.any(1)
    if labels.ratings and is_known.any():
        rating_errors = (probabilities - targets)[is_known] @ labels.ratings
        scores["mae"] = np.abs(rating_errors).mean()

    is_binary = len(labels.names) == 2 and not labels.several
    has_every_label = targets.any(0).all()
    if is_binary and has_every_label:
        is_negative, is_positive = targets.T
        scores["auc"] = area_under_curve(probabilities[is_positive, 1], probabilities[is_negative, 1])

    scores["log_loss"] = -np.log(true_probabilities.clip(_LEAST_PROBABILITY)).sum(1).mean()
    scores["calibration_error"] = calibration_error(probabilities.max(1), is_top_right)
    return {name: float(value) for name, value in scores.items()} | {"per_label": per_label}


def are_right(examples: Sequence[ClassifyExample], probabilities: np.ndarray, labels: Labels) -> np.ndarray:
    """Return whether each example (B,) is classified correctly. With several labels, all of them must be."""
    targets = labels.targets(examples)
    predictions = labels.chosen(probabilities)
    if not labels.several:
        return (targets & predictions).any(1)
    label_counts = [len(hard_labels(example)) for example in examples]
    are_all_known = targets.sum(1) == label_counts
    return (targets == predictions).all(1) & are_all_known


def _count_labels(is_set: np.ndarray, labels: Labels) -> Counter[str]:
    """Count the true values in each label's column of `is_set` (B, K)."""
    return Counter(dict(zip(labels.names, is_set.sum(0).tolist(), strict=True)))
