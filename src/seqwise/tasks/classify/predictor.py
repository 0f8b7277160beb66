"""From inputs to a classifier's probabilities and explanations, without PyTorch."""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session
from seqwise.core.threads import map_batches
from seqwise.data.batches import Ragged, chunks_of, sorted_batches, starts_of
from seqwise.data.labels import Labels
from seqwise.features.audio.featurizer import AudioFeaturizer
from seqwise.features.dna import DnaFeaturizer
from seqwise.features.featurizer import Featurizer
from seqwise.features.series import SeriesFeaturizer
from seqwise.features.text.featurizer import TextFeaturizer
from seqwise.features.video import VideoFeaturizer
from seqwise.linear.ngrams import LinearNgramModel
from seqwise.linear.probe import Probe
from seqwise.linear.stacking import Stacker, stack_member_logits

FEATURIZERS: dict[str, type[Featurizer]] = {
    "text": TextFeaturizer,
    "dna": DnaFeaturizer,
    "series": SeriesFeaturizer,
    "audio": AudioFeaturizer,
    "video": VideoFeaturizer,
}

PIECE_STEPS = 256  # The network reads a longer input in pieces of at most this many steps, and pools over them all.

# A batch is one call of the network. A group is what a thread takes on at once.
_BATCH_STEPS = 2048
_BATCH_PIECES = 256
_GROUP_STEPS = 16 * _BATCH_STEPS
_LEAST_GROUPS = 8  # Where there is enough input, it is shared out so that several threads have work.

_PASSAGES_AT_ONCE = 32
_HIGHEST_LOG_PROBABILITY = -1e-12  # Certainty would have infinite odds.


@dataclass(frozen=True)
class Preprocessor:
    """Everything besides the weights that a classifier needs."""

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
    def from_bundle(cls, bundle: Bundle, threads: int | None) -> "Preprocessor":
        saved = bundle.preprocessor
        featurizer = FEATURIZERS[saved["kind"]].from_dict(saved["front_end"], bundle, threads)
        return cls(saved["kind"], featurizer, Labels(**saved["labels"]), saved["columns"], Stacker(*saved["blend"]))


class Scorer:
    """Runs the network and the linear model on encoded inputs, and stacks their logits."""

    def __init__(self, bundle: Bundle, preprocessor: Preprocessor, threads: int | None) -> None:
        self.preprocessor = preprocessor
        self.threads = threads
        self.summarise = Session(bundle, "summarise")
        self.decide = Session(bundle, "decide")
        self.ngrams = LinearNgramModel.from_dict(bundle.weights)
        self.probe = Probe.from_dict(bundle.weights)

    def log_probabilities(self, inputs: Ragged) -> np.ndarray:
        """Return the calibrated log probabilities (B, K)."""
        return self.preprocessor.stacker.log_probabilities(self.member_logits(inputs), self.preprocessor.labels)

    def member_logits(self, inputs: Ragged) -> np.ndarray:
        """Return the stacker's input (B, K, 5). An empty input has only the labels' frequencies to go by."""
        labels = self.preprocessor.labels
        starts = starts_of(inputs.lengths)
        network_logits = np.zeros((len(starts), len(labels.names)))
        linear_logits = np.zeros_like(network_logits)

        def score(indices: np.ndarray) -> None:
            group = inputs.take(indices, starts)
            network_logits[indices] = self.decide(self._pooled(group))[0]
            linear_logits[indices] = self._linear_logits(group)

        group_steps = int(np.clip(len(inputs.values) // _LEAST_GROUPS, _BATCH_STEPS, _GROUP_STEPS))
        map_batches(score, sorted_batches(inputs.lengths, group_steps, group_steps), self.threads)
        return stack_member_logits(network_logits, linear_logits, labels)

    def _linear_logits(self, inputs: Ragged) -> np.ndarray:
        featurizer = self.preprocessor.featurizer
        scores = self.ngrams.scores(self.ngrams.bags(featurizer.ngrams(inputs), len(inputs.lengths)))
        if self.probe is None:
            return scores
        return self.probe.join(featurizer.sentence_vectors(inputs), scores)

    def _pooled(self, inputs: Ragged) -> np.ndarray:
        """Return the encoder's outputs (B, 2H), max-pooled over all the pieces of each input."""
        steps, sequences_per_input = self.preprocessor.featurizer.steps(inputs)
        pieces, pieces_per_sequence = steps.cut(PIECE_STEPS)
        starts = starts_of(pieces.lengths)
        batches = sorted_batches(pieces.lengths, _BATCH_STEPS, _BATCH_PIECES)
        pooled = np.concatenate([self.summarise(*pieces.take(batch, starts))[0] for batch in batches])
        original_order = np.concatenate(batches).argsort()
        pooled = pooled[original_order]
        if len(pieces.lengths) <= len(inputs.lengths):  # Each input is one piece.
            return pooled
        first_pieces = starts_of(pieces_per_sequence)[::sequences_per_input]
        return np.maximum.reduceat(pooled, first_pieces)


@dataclass
class Evidence:
    """A part of a text, and its effect on the prediction."""

    start: int
    end: int
    text: str
    weight: float  # how much it adds to the log odds of the predicted label


def explain(scorer: Scorer, texts: list[str], answers: np.ndarray) -> list[list[Evidence]]:
    """Weigh each part of each text by leaving it out. `answers` (B,) are the numbers of the labels to explain."""
    featurizer = scorer.preprocessor.featurizer
    passages = (
        (variants, answer)
        for text, answer in zip(texts, answers, strict=True)
        for variants in featurizer.leaving_one_out(text)
    )
    batches = chunks_of(passages, _PASSAGES_AT_ONCE)
    weights = chain.from_iterable(_falls_in_log_odds(scorer, batch) for batch in batches)
    return [
        [Evidence(start, end, text[start:end], next(weights)) for start, end in featurizer.parts(text)]
        for text in texts
    ]


def _falls_in_log_odds(scorer: Scorer, passages: list[tuple[Ragged, int]]) -> list[float]:
    """Return how far the log odds of each passage's label fall without each of its parts."""
    variants, labels = zip(*passages, strict=True)
    variant_counts = np.array([len(own.lengths) for own in variants])
    by_label = scorer.log_probabilities(Ragged.joined(variants))  # (variants, K)
    log_probabilities = by_label[np.arange(len(by_label)), np.repeat(labels, variant_counts)]
    log_probabilities = log_probabilities.clip(max=_HIGHEST_LOG_PROBABILITY)
    log_odds = log_probabilities - np.log(-np.expm1(log_probabilities))
    # The first variant of each passage is the whole of it.
    falls = [odds[0] - odds[1:] for odds in Ragged(log_odds, variant_counts).split()]
    return np.concatenate(falls).round(4).tolist()
