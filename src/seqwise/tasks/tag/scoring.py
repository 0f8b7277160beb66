"""Score predicted spans against true ones. A span counts only with its exact edges and label."""

import operator
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from seqwise.metrics.classification import calibration_error, rates
from seqwise.tasks.tag.scheme import Scheme, Span
from seqwise.tasks.tag.sentences import Sentence

Found = dict[Span, float]  # a sentence's predicted spans, in order, with their confidences


def confidences_and_hits(truth: Sequence[Sentence], found: Sequence[Found]) -> tuple[np.ndarray, np.ndarray]:
    """Return each predicted span's confidence, and whether it is a true span."""
    confidences: list[float] = []
    hits: list[bool] = []
    for sentence, spans in zip(truth, found, strict=True):
        true_spans = set(sentence.spans)
        confidences += spans.values()
        hits += [span in true_spans for span in spans]
    return np.array(confidences), np.array(hits, bool)


def score(truth: Sequence[Sentence], found: Sequence[Found], scheme: Scheme) -> dict[str, Any]:
    """Return the spans' precision, recall and F1, in all and for each label, and the accuracy of the tags."""
    confidences, hits = confidences_and_hits(truth, found)
    predicted_labels = [span.label for spans in found for span in spans]
    predicted = Counter(predicted_labels)
    correct = Counter(compress(predicted_labels, hits.tolist()))
    support = Counter(span.label for sentence in truth for span in sentence.spans)
    support.update(label for sentence in truth for label in sentence.unreachable)

    per_label = {}
    for label in sorted(support | predicted):
        per_label[label] = rates(correct[label], predicted[label], support[label]) | {"support": support[label]}
    return {
        **rates(correct.total(), predicted.total(), support.total()),
        "accuracy": _tag_accuracy(truth, found, scheme),
        "calibration_error": calibration_error(confidences, hits),
        "per_label": per_label,
    }


def _tag_accuracy(truth: Sequence[Sentence], found: Sequence[Found], scheme: Scheme) -> float:
    correct = 0
    total = 0
    for sentence, spans in zip(truth, found, strict=True):
        length = len(sentence.words)
        true_tags = scheme.tags(sentence.spans, length)
        predicted_tags = scheme.tags(spans, length)
        correct += sum(map(operator.eq, true_tags, predicted_tags))
        total += length
    return correct / total
