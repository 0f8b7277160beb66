"""From words to spans: the network's scores, then the CRF's best path and its probabilities."""

from typing import NamedTuple

import numpy as np

from seqwise.data.batches import places_in, ranges, sorted_batches, starts_of
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.session import Session
from seqwise.runtime.threads import map_batches
from seqwise.search.crf import Posterior, best_paths
from seqwise.tasks.tag.features import Features
from seqwise.tasks.tag.preparation import Preparation
from seqwise.tasks.tag.scheme import Span

# The network reads a long text in overlapping windows, which bounds its memory. The CRF still sees the whole.
WINDOW, CONTEXT = 512, 64

_BATCH_TOKENS = 2048
_CRF_NUMBERS = 1 << 18  # The CRF takes larger batches, of about this many scores.


class Spans(NamedTuple):
    """In order, by their places among the tokens of all the sentences."""

    starts: np.ndarray
    ends: np.ndarray
    labels: list[str]
    confidences: list[float]  # calibrated


class SpanFinder:
    def __init__(self, bundle: Bundle, preparation: Preparation, threads: int | None) -> None:
        self.states, self.calibration, self.threads = preparation.states, preparation.calibration, threads
        self.session = Session(bundle, "scores")
        self.transitions = np.where(self.states.allowed(), bundle.weights["crf.transitions"], -np.inf)

    def __call__(self, inputs: Features) -> Spans:
        emissions, starts, size = self._emissions(inputs), starts_of(inputs.lengths), len(self.states)
        path, chances = np.empty(len(emissions), np.int64), np.empty(len(emissions))  # Each span's is at its start.

        def decode(batch: np.ndarray) -> None:
            rows, lengths = ranges(starts[batch], inputs.lengths[batch]), inputs.lengths[batch]
            scores = emissions.take(rows, 0)
            path[rows] = best = best_paths(scores, lengths, self.transitions)
            firsts, ends, _ = self.states.decode(best)
            chances[rows[firsts]] = Posterior(scores, lengths, self.transitions).span_probabilities(best, firsts, ends)

        batches = sorted_batches(inputs.lengths, _CRF_NUMBERS // size, max(1, 4 * _CRF_NUMBERS // size**2))
        map_batches(decode, batches, self.threads)
        firsts, ends, labels = self.states.decode(path)
        names = [self.states.labels[label] for label in labels.tolist()]
        return Spans(firsts, ends, names, self.calibration.apply(chances[firsts]).round(6).tolist())

    def by_sentence(self, inputs: Features) -> list[dict[Span, float]]:
        """Each sentence's spans, with their confidences."""
        spans, found = self(inputs), [dict[Span, float]() for _ in inputs.lengths]
        owners = inputs.lengths.cumsum().searchsorted(spans.starts, "right")
        shifts = starts_of(inputs.lengths)[owners]
        own = map(Span, (spans.starts - shifts).tolist(), (spans.ends - shifts).tolist(), spans.labels)
        for owner, span, confidence in zip(owners.tolist(), own, spans.confidences, strict=True):
            found[owner][span] = confidence
        return found

    def _emissions(self, inputs: Features) -> np.ndarray:
        counts = -(-inputs.lengths // WINDOW)
        offsets = places_in(counts) * WINDOW
        starts = starts_of(inputs.lengths).repeat(counts) + offsets
        remaining = inputs.lengths.repeat(counts) - offsets
        kept, before = np.minimum(remaining, WINDOW), np.minimum(offsets, CONTEXT)
        lengths = before + np.minimum(remaining, WINDOW + CONTEXT)
        emissions = np.empty((len(inputs.tokens), len(self.states)), np.float32)

        def read(batch: np.ndarray) -> None:
            rows = ranges(starts[batch] - before[batch], lengths[batch])
            (scores,) = self.session(*inputs.select(rows, lengths[batch]))
            middles = ranges(starts_of(lengths[batch]) + before[batch], kept[batch])
            emissions[ranges(starts[batch], kept[batch])] = scores[middles]

        longest = int(lengths.max(initial=0))
        map_batches(read, sorted_batches(lengths, max(_BATCH_TOKENS, 8 * longest), 128), self.threads)
        return emissions
