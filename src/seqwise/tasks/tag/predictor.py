"""From words to spans without PyTorch: the network's scores, then the CRF's best path and its probabilities."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.session import Session
from seqwise.core.threads import map_batches
from seqwise.data.batches import Windows, ranges, sorted_batches, starts_of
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
_LEAST_BATCH_WINDOWS = 8  # A batch may exceed the tokens above to hold this many.
_MOST_BATCH_WINDOWS = 128

# The CRF takes larger batches. It has K scores for each token, and K * K for each sentence.
_CRF_EMISSION_SCORES = 1 << 18
_CRF_TRANSITION_SCORES = 1 << 20


@dataclass(frozen=True)
class Preprocessor:
    """Everything besides the weights that a tagger needs."""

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
    def from_bundle(cls, bundle: Bundle, threads: int | None) -> "Preprocessor":
        saved = bundle.preprocessor
        return cls(
            Tokenizer(**saved["tokenizer"]),
            WordFeaturizer.from_dict(saved["lexicon"], AffixesAndShapes(), bundle, threads),
            Scheme(**saved["scheme"]),
            saved["labels"],
            saved.get("shares", []),
            Calibration(*saved["calibration"]),
        )


class Spans(NamedTuple):
    """The spans of many sentences, in order. Positions count through the tokens of all the sentences."""

    starts: np.ndarray
    ends: np.ndarray
    labels: list[str]
    confidences: list[float]  # calibrated


class SpanFinder:
    """Runs the network and the CRF on encoded sentences."""

    def __init__(self, bundle: Bundle, preprocessor: Preprocessor, threads: int | None) -> None:
        self.states = preprocessor.states
        self.calibration = preprocessor.calibration
        self.threads = threads
        self.session = Session(bundle, "scores")
        self.transitions = np.where(self.states.allowed(), bundle.weights["crf.transitions"], -np.inf)

    def __call__(self, inputs: WordFeatures, marginals: np.ndarray | None = None) -> Spans:
        """Return the spans. If `marginals` (N, K) is given, fill it with each token's probability of each state."""
        emissions = self._emissions(inputs)
        sentence_starts = starts_of(inputs.lengths)
        path = np.empty(len(emissions), np.int64)
        probabilities = np.empty(len(emissions))  # Each span's is stored at its first token.

        def decode(batch: np.ndarray) -> None:
            lengths = inputs.lengths[batch]
            rows = ranges(sentence_starts[batch], lengths)
            scores = emissions.take(rows, 0)
            best = best_paths(scores, lengths, self.transitions)
            path[rows] = best
            starts, ends, _ = self.states.decode(best)
            posterior = Posterior(scores, lengths, self.transitions)
            probabilities[rows[starts]] = posterior.span_probabilities(best, starts, ends)
            if marginals is not None:
                marginals[rows] = posterior.marginals

        state_count = len(self.states)
        batch_tokens = _CRF_EMISSION_SCORES // state_count
        batch_sentences = max(1, _CRF_TRANSITION_SCORES // state_count**2)
        map_batches(decode, sorted_batches(inputs.lengths, batch_tokens, batch_sentences), self.threads)

        starts, ends, label_ids = self.states.decode(path)
        labels = [self.states.labels[label_id] for label_id in label_ids.tolist()]
        confidences = self.calibration.apply(probabilities[starts])
        return Spans(starts, ends, labels, confidences.round(6).tolist())

    def by_sentence(self, inputs: WordFeatures, marginals: np.ndarray | None = None) -> list[dict[Span, float]]:
        """Return each sentence's spans, with their confidences. Positions count from the start of the sentence."""
        spans = self(inputs, marginals)
        segment_ids = inputs.lengths.cumsum().searchsorted(spans.starts, "right")
        offsets = starts_of(inputs.lengths)[segment_ids]
        starts = (spans.starts - offsets).tolist()
        ends = (spans.ends - offsets).tolist()
        local_spans = map(Span, starts, ends, spans.labels)
        found: list[dict[Span, float]] = [{} for _ in inputs.lengths]
        for sentence, span, confidence in zip(segment_ids.tolist(), local_spans, spans.confidences, strict=True):
            found[sentence][span] = confidence
        return found

    def _emissions(self, inputs: WordFeatures) -> np.ndarray:
        """Return the network's scores (N, K)."""
        windows = Windows.of(inputs.lengths, WINDOW, CONTEXT)
        emissions = np.empty((len(inputs.tokens), len(self.states)), np.float32)

        def run_network(batch: np.ndarray) -> None:
            features = inputs.select(windows.rows_to_read(batch), windows.read_lengths[batch])
            (scores,) = self.session(*features.graph_inputs())
            windows.store(batch, scores, emissions)

        longest = int(windows.read_lengths.max(initial=0))
        batch_tokens = max(_BATCH_TOKENS, _LEAST_BATCH_WINDOWS * longest)
        map_batches(run_network, sorted_batches(windows.read_lengths, batch_tokens, _MOST_BATCH_WINDOWS), self.threads)
        return emissions
