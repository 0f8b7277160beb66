"""Which parts of a text counted: leave each out in turn, and see how the answer's odds move."""

from dataclasses import dataclass

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.tasks.classify.scorer import Scorer

_PASSAGES_AT_ONCE = 32


@dataclass
class Evidence:
    start: int
    end: int
    text: str
    weight: float  # how much it adds to the log odds of the predicted label


def explain(scorer: Scorer, texts: list[str], inputs: Ragged, answers: np.ndarray) -> list[list[Evidence]]:
    front_end = scorer.preparation.front_end
    passages, counts = inputs.cut(front_end.passage)
    parts, asked = passages.split(), answers.repeat(counts)
    weights = [np.zeros(0)]
    for first in range(0, len(asked), _PASSAGES_AT_ONCE):
        chosen = slice(first, first + _PASSAGES_AT_ONCE)
        trials = [[part, *(front_end.without(part, at) for at in range(len(part)))] for part in parts[chosen]]
        sizes = np.array(list(map(len, trials)))
        scores = scorer.log_probabilities(Ragged.of([trial for group in trials for trial in group]))
        chances = scores[np.arange(len(scores)), asked[chosen].repeat(sizes)].clip(max=-1e-12)
        weights += [odds[0] - odds[1:] for odds in Ragged(chances - np.log(-np.expm1(chances)), sizes).split()]
    return [
        [Evidence(a, b, text[a:b], weight) for (a, b), weight in zip(front_end.parts(text), own.tolist(), strict=True)]
        for text, own in zip(texts, Ragged(np.concatenate(weights).round(4), inputs.lengths).split(), strict=True)
    ]
