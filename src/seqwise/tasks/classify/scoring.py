"""Score predicted probabilities against true labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.data.examples import Example
from seqwise.data.labels import Labels
from seqwise.metrics.classification import area_under_curve, calibration_error, rates


def score(examples: Sequence[Example], probabilities: np.ndarray, labels: Labels) -> dict[str, Any]:
    """An example whose label the model lacks counts as a mistake."""
    targets = labels.targets(examples)
    chosen = labels.chosen(probabilities)
    support = Counter(label for example in examples for label in example.labels)
    is_known = targets.any(1)
    is_right = are_right(examples, probabilities, labels)
    correct, guesses = (
        Counter(dict(zip(labels.names, cells.sum(0).tolist(), strict=True))) for cells in (targets & chosen, chosen)
    )
    per_label = {
        name: rates(correct[name], guesses[name], support[name]) | {"support": support[name]}
        for name in dict.fromkeys([*labels.names, *sorted(support)])
        if support[name] or guesses[name]
    }
    scores = {"accuracy": is_right.mean(), "macro_f1": np.mean([row["f1"] for row in per_label.values()] or [1])}
    if labels.several:
        scores["micro_f1"] = rates(correct.total(), guesses.total(), support.total())["f1"]
        given = np.where(targets, probabilities, 1 - probabilities)
        confidences = probabilities.max(1)
        hits = targets[np.arange(len(targets)), probabilities.argmax(1)]
    else:
        given = (probabilities * targets).sum(1, keepdims=True)
        confidences = probabilities.max(1)
        hits = is_right
    if labels.ratings and is_known.any():
        scores["mae"] = np.abs((probabilities - targets)[is_known] @ labels.ratings).mean()
    if len(labels.names) == 2 and not labels.several and targets.any(0).all():
        scores["auc"] = area_under_curve(probabilities[targets[:, 1], 1], probabilities[targets[:, 0], 1])
    scores["log_loss"] = -np.log(given.clip(1e-9)).sum(1).mean()
    scores["calibration_error"] = calibration_error(confidences, hits)
    return {name: float(value) for name, value in scores.items()} | {"per_label": per_label}


def are_right(examples: Sequence[Example], probabilities: np.ndarray, labels: Labels) -> np.ndarray:
    targets = labels.targets(examples)
    chosen = labels.chosen(probabilities)
    if not labels.several:
        return (targets & chosen).any(1)
    return (targets == chosen).all(1) & (targets.sum(1) == [len(example.labels) for example in examples])
