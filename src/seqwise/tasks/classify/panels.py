"""What a classifier's report shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.tasks.classify.examples import Example
from seqwise.tasks.classify.explaining import explain
from seqwise.tasks.classify.scorer import Scorer
from seqwise.training.evaluation import MOST_CASES, Cases, Confusion, Mark, Marked, Panel

_LONGEST_SHOWN = 1500  # characters


def panels(examples: Sequence[Example], probabilities: np.ndarray, scorer: Scorer) -> list[Panel]:
    labels = scorer.preparation.labels
    answers, confidences = probabilities.argmax(1), probabilities.max(1)
    predicted = [labels.names[answer] for answer in answers.tolist()]
    # With several labels, an input stands under its first, unless the likeliest is among them.
    pairs = [
        (guess if guess in example.labels else next(iter(example.labels), "(none)"), guess)
        for example, guess in zip(examples, predicted, strict=True)
    ]
    wrong = [
        row for row in (-confidences).argsort(kind="stable").tolist() if predicted[row] not in examples[row].labels
    ]
    shown = wrong[:MOST_CASES]
    rows = [
        {
            "input": cell,
            "true": ", ".join(examples[row].labels),
            "predicted": predicted[row],
            "confidence": confidences[row],
        }
        for row, cell in zip(shown, _inputs([examples[row] for row in shown], answers[shown], scorer), strict=True)
    ]
    note = f"{len(shown)} of {len(wrong):,}. A sure mistake is often a wrong label."
    note += " Orange parts spoke for the prediction, and blue ones against it." * scorer.preparation.front_end.has_parts
    return [
        Confusion.of(pairs, labels.names, "Each input counts once, by its likeliest label." * labels.several),
        Cases("Most confident mistakes", note, rows),
    ]


def _inputs(examples: list[Example], answers: np.ndarray, scorer: Scorer) -> list[Any]:
    front_end = scorer.preparation.front_end
    if not front_end.has_parts or not examples:
        return [example.place_in_file for example in examples]
    texts = [example.input[:_LONGEST_SHOWN] for example in examples]
    cells = []
    for example, text, found in zip(
        examples, texts, explain(scorer, texts, front_end.encode(texts), answers), strict=True
    ):
        scale = max((abs(evidence.weight) for evidence in found), default=0) or 1
        marks = [Mark(one.start, one.end, one.weight / scale) for one in found if abs(one.weight) > 0.15 * scale]
        cells.append(Marked(text + " …" * (text != example.input), marks))
    return cells
