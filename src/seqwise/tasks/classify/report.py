"""What a classifier's report shows."""

from collections.abc import Sequence
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from seqwise.core.evaluation import MOST_CASES, NO_LABEL, Cases, Confusion, Mark, Marked, Section
from seqwise.data.examples import Example
from seqwise.tasks.classify.predictor import Scorer, explain
from seqwise.tasks.classify.scoring import are_right

_LONGEST_SHOWN = 1500  # characters


def sections(examples: Sequence[Example], probabilities: np.ndarray, scorer: Scorer) -> list[Section]:
    labels = scorer.preprocessor.labels
    answers = probabilities.argmax(1)
    confidences = probabilities.max(1)
    predicted = [list(compress(labels.names, chosen)) for chosen in labels.chosen(probabilities).tolist()]
    pairs = [
        pair for example, guesses in zip(examples, predicted, strict=True) for pair in _pairs(example.labels, guesses)
    ]
    if labels.several:  # A set of labels is as sure as its surest slip.
        confidences = np.abs(probabilities - labels.targets(examples)).max(1)
    order = (-confidences).argsort(kind="stable")
    wrong = order[~are_right(examples, probabilities, labels)[order]]
    shown = wrong[:MOST_CASES].tolist()
    rows = [
        {
            "input": cell,
            "true": ", ".join(examples[row].labels),
            "predicted": ", ".join(predicted[row]),
            "confidence": confidences[row],
        }
        for row, cell in zip(shown, _inputs([examples[row] for row in shown], answers[shown], scorer), strict=True)
    ]
    note = f"{len(shown)} of {len(wrong):,}. A sure mistake is often a wrong label."
    if scorer.preprocessor.featurizer.has_parts:
        note += " Orange parts spoke for the likeliest label, and blue ones against it."
    return [Confusion.of(pairs, labels.names), Cases("Most confident mistakes", note, rows)]


def _pairs(true: Sequence[str], predicted: Sequence[str]) -> list[tuple[str, str]]:
    """Labels that agree pair with themselves, and the rest with each other."""
    missed = [x for x in true if x not in predicted]
    extra = [x for x in predicted if x not in true]
    return [(x, x) for x in true if x in predicted] + list(zip_longest(missed, extra, fillvalue=NO_LABEL))


def _inputs(examples: list[Example], answers: np.ndarray, scorer: Scorer) -> list[Any]:
    featurizer = scorer.preprocessor.featurizer
    if not featurizer.has_parts or not examples:
        return [example.place_in_file for example in examples]
    texts = [example.input[:_LONGEST_SHOWN] for example in examples]
    cells = []
    for example, text, found in zip(
        examples, texts, explain(scorer, texts, featurizer.encode(texts), answers), strict=True
    ):
        scale = max((abs(evidence.weight) for evidence in found), default=0) or 1
        marks = [Mark(one.start, one.end, one.weight / scale) for one in found if abs(one.weight) > 0.15 * scale]
        cells.append(Marked(text + " …" * (text != example.input), marks))
    return cells
