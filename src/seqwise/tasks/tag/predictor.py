"""From words to spans without PyTorch: the network's scores, then the CRF's best path and its probabilities."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session
from seqwise.core.threads import map_batches
from seqwise.data.batches import positions_in, ranges, sorted_batches, starts_of
from seqwise.decoding.crf import Posterior, best_paths
from seqwise.features.text.affixes import AffixesAndShapes
from seqwise.features.text.tokenizer import Tokenizer
from seqwise.features.text.words import WordFeatures, WordFeaturizer
from seqwise.linear.calibration import Calibration
from seqwise.tasks.tag.scheme import Scheme, Span, States

# The network reads a long text in overlapping windows, which bounds its memory. The CRF still sees the whole.
WINDOW = 512
CONTEXT = 64

_BATCH_TOKENS = 2048
_CRF_NUMBERS = 1 << 18  # The CRF takes larger batches, of about this many scores.


@dataclass(frozen=True)
class Preprocessor:
    tokenizer: Tokenizer
    featurizer: WordFeaturizer
    scheme: Scheme
    labels: list[str]
    shares: list[float]  # how often each label occurred in a training record
    calibration: Calibration = Calibration()

    @cached_property
    def states(self) -> States:
        return States(self.scheme, self.labels)

    def to_dict(self) -> dict[str, Any]:
        return {
            "tokenizer": asdict(self.tokenizer),
            "lexicon": self.featurizer.to_dict(),
            "scheme": asdict(self.scheme),
            "labels": self.labels,
            "shares": self.shares,
            "calibration": self.calibration,
        }

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Preprocessor":
        saved = bundle.preprocessor
        return cls(
            Tokenizer(**saved["tokenizer"]),
            WordFeaturizer.from_dict(saved["lexicon"], AffixesAndShapes(), bundle.weights),
            Scheme(**saved["scheme"]),
            saved["labels"],
            saved.get("shares", []),
            Calibration(*saved["calibration"]),
        )


class Spans(NamedTuple):
    """In order, by their places among the tokens of all the sentences."""

    starts: np.ndarray
    ends: np.ndarray
    labels: list[str]
    confidences: list[float]  # calibrated


class SpanFinder:
    def __init__(self, bundle: Bundle, preprocessor: Preprocessor, threads: int | None) -> None:
        self.states = preprocessor.states
        self.calibration = preprocessor.calibration
        self.threads = threads
        self.session = Session(bundle, "scores")
        self.transitions = np.where(self.states.allowed(), bundle.weights["crf.transitions"], -np.inf)

    def __call__(self, inputs: WordFeatures) -> Spans:
        emissions = self._emissions(inputs)
        starts = starts_of(inputs.lengths)
        size = len(self.states)
        # Each span's is at its start.
        path = np.empty(len(emissions), np.int64)
        chances = np.empty(len(emissions))

        def decode(batch: np.ndarray) -> None:
            rows = ranges(starts[batch], inputs.lengths[batch])
            lengths = inputs.lengths[batch]
            scores = emissions.take(rows, 0)
            path[rows] = best = best_paths(scores, lengths, self.transitions)
            firsts, ends, _ = self.states.decode(best)
            chances[rows[firsts]] = Posterior(scores, lengths, self.transitions).span_probabilities(best, firsts, ends)

        batches = sorted_batches(inputs.lengths, _CRF_NUMBERS // size, max(1, 4 * _CRF_NUMBERS // size**2))
        map_batches(decode, batches, self.threads)
        firsts, ends, labels = self.states.decode(path)
        names = [self.states.labels[label] for label in labels.tolist()]
        return Spans(firsts, ends, names, self.calibration.apply(chances[firsts]).round(6).tolist())

    def by_sentence(self, inputs: WordFeatures) -> list[dict[Span, float]]:
        """Each sentence's spans, with their confidences."""
        spans = self(inputs)
        found = [dict[Span, float]() for _ in inputs.lengths]
        segment_ids = inputs.lengths.cumsum().searchsorted(spans.starts, "right")
        shifts = starts_of(inputs.lengths)[segment_ids]
        own = map(Span, (spans.starts - shifts).tolist(), (spans.ends - shifts).tolist(), spans.labels)
        for owner, span, confidence in zip(segment_ids.tolist(), own, spans.confidences, strict=True):
            found[owner][span] = confidence
        return found

    def _emissions(self, inputs: WordFeatures) -> np.ndarray:
        counts = -(-inputs.lengths // WINDOW)
        offsets = positions_in(counts) * WINDOW
        starts = starts_of(inputs.lengths).repeat(counts) + offsets
        remaining = inputs.lengths.repeat(counts) - offsets
        kept = np.minimum(remaining, WINDOW)
        before = np.minimum(offsets, CONTEXT)
        lengths = before + np.minimum(remaining, WINDOW + CONTEXT)
        emissions = np.empty((len(inputs.tokens), len(self.states)), np.float32)

        def read(batch: np.ndarray) -> None:
            rows = ranges(starts[batch] - before[batch], lengths[batch])
            (scores,) = self.session(*inputs.select(rows, lengths[batch]).graph_inputs())
            middles = ranges(starts_of(lengths[batch]) + before[batch], kept[batch])
            emissions[ranges(starts[batch], kept[batch])] = scores[middles]

        longest = int(lengths.max(initial=0))
        map_batches(read, sorted_batches(lengths, max(_BATCH_TOKENS, 8 * longest), 128), self.threads)
        return emissions
