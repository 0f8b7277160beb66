"""Score predicted spans against true ones. A span counts only with its exact edges and label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.metrics.classification import calibration_error, rates
from seqwise.tasks.tag.scheme import Scheme, Span
from seqwise.tasks.tag.sentences import Sentence

Found = dict[Span, float]  # a sentence's predicted spans, in order, with their confidences


def confidences_and_hits(truth: Sequence[Sentence], found: Sequence[Found]) -> tuple[np.ndarray, np.ndarray]:
    true_spans = (set(sentence.spans) for sentence in truth)
    hits = [span in true for true, spans in zip(true_spans, found, strict=True) for span in spans]
    return np.array([confidence for spans in found for confidence in spans.values()]), np.array(hits, bool)


def score(truth: Sequence[Sentence], found: Sequence[Found], scheme: Scheme) -> dict[str, Any]:
    confidences, hits = confidences_and_hits(truth, found)
    predicted = [span.label for spans in found for span in spans]
    guesses = Counter(predicted)
    correct = Counter(label for label, hit in zip(predicted, hits.tolist(), strict=True) if hit)
    support = Counter(span.label for sentence in truth for span in sentence.spans)
    support.update(label for sentence in truth for label in sentence.unreachable)
    agreeing = sum(
        sum(map(str.__eq__, scheme.tags(sentence.spans, len(sentence.words)), scheme.tags(spans, len(sentence.words))))
        for sentence, spans in zip(truth, found, strict=True)
    )
    return {
        **rates(correct.total(), guesses.total(), support.total()),
        "accuracy": agreeing / sum(len(sentence.words) for sentence in truth),
        "calibration_error": calibration_error(confidences, hits),
        "per_label": {
            label: rates(correct[label], guesses[label], support[label]) | {"support": support[label]}
            for label in sorted(support | guesses)
        },
    }
