"""What a classifier's report shows."""

from collections.abc import Sequence
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from seqwise.core.evaluation import MOST_CASES, NO_LABEL, Confusion, ExampleTable, Highlight, HighlightedText, Section
from seqwise.data.labels import ClassifyExample, hard_labels
from seqwise.tasks.classify.predictor import Scorer, explain
from seqwise.tasks.classify.scoring import are_right

_LONGEST_SHOWN = 1500  # characters
_FAINTEST_MARK = 0.15  # as a share of the strongest evidence in a text


def sections(examples: Sequence[ClassifyExample], probabilities: np.ndarray, scorer: Scorer) -> list[Section]:
    """Return the confusion matrix and the most confident mistakes."""
    labels = scorer.preprocessor.labels
    answers = probabilities.argmax(1)
    confidences = probabilities.max(1)
    predicted = [list(compress(labels.names, chosen)) for chosen in labels.chosen(probabilities).tolist()]
    pairs = []
    for example, predicted_labels in zip(examples, predicted, strict=True):
        pairs += _confusion_pairs(hard_labels(example), predicted_labels)
    if labels.several:  # With several labels, the confidence is that of the most confident wrong one.
        confidences = np.abs(probabilities - labels.targets(examples)).max(1)
    order = (-confidences).argsort(kind="stable")
    is_wrong = ~are_right(examples, probabilities, labels)
    wrong = order[is_wrong[order]]
    shown = wrong[:MOST_CASES].tolist()
    input_cells = _input_cells([examples[row] for row in shown], answers[shown], scorer)
    rows = [
        {
            "input": cell,
            "true": ", ".join(hard_labels(examples[row])),
            "predicted": ", ".join(predicted[row]),
            "confidence": confidences[row],
        }
        for row, cell in zip(shown, input_cells, strict=True)
    ]
    note = f"{len(shown)} of {len(wrong):,}. A sure mistake is often a wrong label."
    if scorer.preprocessor.featurizer.has_parts:
        note += " Orange parts spoke for the likeliest label, and blue ones against it."
    return [Confusion.of(pairs, labels.names), ExampleTable("Most confident mistakes", note, rows)]


def _confusion_pairs(true: Sequence[str], predicted: Sequence[str]) -> list[tuple[str, str]]:
    """Pair the labels that agree with themselves, and the rest with each other."""
    agreed = [(label, label) for label in true if label in predicted]
    missed = [label for label in true if label not in predicted]
    extra = [label for label in predicted if label not in true]
    return agreed + list(zip_longest(missed, extra, fillvalue=NO_LABEL))


def _input_cells(examples: list[ClassifyExample], answers: np.ndarray, scorer: Scorer) -> list[Any]:
    """Return each text marked with the evidence for its answer. Other inputs are given by their place in the file."""
    featurizer = scorer.preprocessor.featurizer
    if not featurizer.has_parts or not examples:
        return [example.place_in_file for example in examples]
    texts = [example.input[:_LONGEST_SHOWN] for example in examples]
    explanations = explain(scorer, texts, answers)
    cells = []
    for example, text, evidence in zip(examples, texts, explanations, strict=True):
        strongest = max((abs(part.weight) for part in evidence), default=0) or 1
        strong_parts = [part for part in evidence if abs(part.weight) > _FAINTEST_MARK * strongest]
        marks = [Highlight(part.start, part.end, part.weight / strongest) for part in strong_parts]
        is_cut = text != example.input
        cells.append(HighlightedText(f"{text} …" if is_cut else text, marks))
    return cells
