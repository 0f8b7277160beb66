"""From inputs to a classifier's probabilities and explanations, without PyTorch."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session
from seqwise.core.threads import map_batches
from seqwise.data.batches import Ragged, sorted_batches, starts_of
from seqwise.data.labels import Labels
from seqwise.features.audio.featurizer import AudioFeaturizer
from seqwise.features.dna import DnaFeaturizer
from seqwise.features.featurizer import Featurizer
from seqwise.features.series import SeriesFeaturizer
from seqwise.features.text.featurizer import TextFeaturizer
from seqwise.features.video import VideoFeaturizer
from seqwise.linear.ngrams import LinearNgramModel
from seqwise.linear.stacking import Stacker, stack_member_logits

FEATURIZERS: dict[str, type[Featurizer]] = {
    "text": TextFeaturizer,
    "dna": DnaFeaturizer,
    "series": SeriesFeaturizer,
    "audio": AudioFeaturizer,
    "video": VideoFeaturizer,
}

PIECE = 256  # The network reads a longer input in pieces of at most this many steps, and pools over them all.

_BATCH_STEPS = 2048
_GROUP_STEPS = 16 * _BATCH_STEPS  # what a thread takes on at once

_PASSAGES_AT_ONCE = 32


@dataclass(frozen=True)
class Preprocessor:
    kind: str
    featurizer: Featurizer
    labels: Labels
    columns: dict[str, Any]  # the names of those that training read
    stacker: Stacker = Stacker()

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "front_end": self.featurizer.to_dict(),
            "labels": asdict(self.labels),
            "columns": self.columns,
            "blend": self.stacker,
        }

    @classmethod
    def from_dict(cls, bundle: Bundle, threads: int | None) -> "Preprocessor":
        saved = bundle.preprocessor
        featurizer = FEATURIZERS[saved["kind"]].from_dict(saved["front_end"], bundle, threads)
        return cls(saved["kind"], featurizer, Labels(**saved["labels"]), saved["columns"], Stacker(*saved["blend"]))


class Scorer:
    def __init__(self, bundle: Bundle, preprocessor: Preprocessor, threads: int | None) -> None:
        self.preprocessor = preprocessor
        self.threads = threads
        self.summarise = Session(bundle, "summarise")
        self.decide = Session(bundle, "decide")
        self.ngrams = LinearNgramModel.from_dict(bundle.weights)

    def log_probabilities(self, inputs: Ragged) -> np.ndarray:
        return self.preprocessor.stacker.log_probabilities(self.member_logits(inputs), self.preprocessor.labels)

    def member_logits(self, inputs: Ragged) -> np.ndarray:
        """(B, K, 5). An empty input has only the labels' frequencies to go by."""
        labels = self.preprocessor.labels
        starts = starts_of(inputs.lengths)
        network, ngrams = np.zeros((2, len(starts), len(labels.names)))

        def score(group: np.ndarray) -> None:
            batch = inputs.take(group, starts)
            network[group] = self.decide(self._summaries(batch))[0]
            ngrams[group] = self.ngrams.scores(self.ngrams.bags(self.preprocessor.featurizer.ngrams(batch), len(group)))

        size = int(np.clip(len(inputs.values) // 8, _BATCH_STEPS, _GROUP_STEPS))
        map_batches(score, sorted_batches(inputs.lengths, size, size), self.threads)
        return stack_member_logits(network, ngrams, labels)

    def _summaries(self, batch: Ragged) -> np.ndarray:
        steps, copies = self.preprocessor.featurizer.steps(batch)
        pieces, counts = steps.cut(PIECE)
        starts = starts_of(pieces.lengths)
        batches = sorted_batches(pieces.lengths, _BATCH_STEPS, 256)
        summaries = np.concatenate([self.summarise(*pieces.take(chosen, starts))[0] for chosen in batches])
        summaries = summaries[np.concatenate(batches).argsort()]
        is_cut = len(starts) > len(batch.lengths)
        return np.maximum.reduceat(summaries, starts_of(counts)[::copies]) if is_cut else summaries


@dataclass
class Evidence:
    start: int
    end: int
    text: str
    weight: float  # how much it adds to the log odds of the predicted label


def explain(scorer: Scorer, texts: list[str], inputs: Ragged, answers: np.ndarray) -> list[list[Evidence]]:
    featurizer = scorer.preprocessor.featurizer
    passages, counts = inputs.cut(featurizer.passage)
    parts = passages.split()
    asked = answers.repeat(counts)
    weights = [np.zeros(0)]
    for first in range(0, len(asked), _PASSAGES_AT_ONCE):
        chosen = slice(first, first + _PASSAGES_AT_ONCE)
        trials = [[part, *(featurizer.without(part, at) for at in range(len(part)))] for part in parts[chosen]]
        sizes = np.array(list(map(len, trials)))
        scores = scorer.log_probabilities(Ragged.of([trial for group in trials for trial in group]))
        chances = scores[np.arange(len(scores)), asked[chosen].repeat(sizes)].clip(max=-1e-12)
        weights += [odds[0] - odds[1:] for odds in Ragged(chances - np.log(-np.expm1(chances)), sizes).split()]
    return [
        [Evidence(a, b, text[a:b], weight) for (a, b), weight in zip(featurizer.parts(text), own.tolist(), strict=True)]
        for text, own in zip(texts, Ragged(np.concatenate(weights).round(4), inputs.lengths).split(), strict=True)
    ]
