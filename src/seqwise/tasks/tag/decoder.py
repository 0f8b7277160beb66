"""From words to spans: the network's scores, then the CRF's best path and its probabilities."""

import numpy as np

from seqwise.data.batches import ranges, sorted_batches, starts_of
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.session import Session
from seqwise.runtime.threads import map_batches
from seqwise.search.crf import Posterior, best_paths
from seqwise.tasks.tag.features import Inputs
from seqwise.tasks.tag.preparation import Preparation
from seqwise.tasks.tag.scheme import Span

# The network reads a long text in overlapping windows, which bounds its memory. The CRF still sees the whole.
WINDOW, CONTEXT = 512, 64

_BATCH_TOKENS = 2048
_CRF_NUMBERS = 1 << 18  # The CRF takes larger batches, of about this many scores.


class Decoder:
    def __init__(self, bundle: Bundle, preparation: Preparation, threads: int | None) -> None:
        self.states, self.calibration, self.threads = preparation.states, preparation.calibration, threads
        self.session = Session(bundle, "scores")
        self.transitions = np.where(self.states.allowed(), bundle.weights["crf.transitions"], -np.inf)

    def __call__(self, inputs: Inputs) -> list[dict[Span, float]]:
        """Each sentence's spans, with the calibrated probability of each."""
        emissions, starts = self._emissions(inputs), starts_of(inputs.lengths)
        found: list[dict[Span, float]] = [{} for _ in starts]

        def decode(batch: np.ndarray) -> None:
            lengths = inputs.lengths[batch]
            scores = emissions[ranges(starts[batch], lengths)]
            path = best_paths(scores, lengths, self.transitions)
            firsts, ends, labels = self.states.decode(path)
            chances = Posterior(scores, lengths, self.transitions).span_probabilities(path, firsts, ends)
            owners = np.cumsum(lengths).searchsorted(firsts, "right")
            offsets = starts_of(lengths)[owners]
            columns = (
                batch[owners],
                firsts - offsets,
                ends - offsets,
                labels,
                self.calibration.apply(chances).round(6),
            )
            for sentence, start, end, label, chance in zip(*(column.tolist() for column in columns), strict=True):
                found[sentence][Span(start, end, self.states.labels[label])] = chance

        size = len(self.states)
        batches = sorted_batches(inputs.lengths, _CRF_NUMBERS // size, max(1, 4 * _CRF_NUMBERS // size**2))
        map_batches(decode, batches, self.threads)
        return found

    def _emissions(self, inputs: Inputs) -> np.ndarray:
        counts = -(-inputs.lengths // WINDOW)
        offsets = ranges(np.zeros_like(counts), counts) * WINDOW
        starts = starts_of(inputs.lengths).repeat(counts) + offsets
        remaining = inputs.lengths.repeat(counts) - offsets
        kept, before = np.minimum(remaining, WINDOW), np.minimum(offsets, CONTEXT)
        lengths = before + np.minimum(remaining, WINDOW + CONTEXT)
        emissions = np.empty((len(inputs.tokens), len(self.states)), np.float32)

        def read(batch: np.ndarray) -> None:
            (scores,) = self.session(
                *inputs.select(ranges(starts[batch] - before[batch], lengths[batch]), lengths[batch])
            )
            middles = ranges(starts_of(lengths[batch]) + before[batch], kept[batch])
            emissions[ranges(starts[batch], kept[batch])] = scores[middles]

        longest = int(lengths.max(initial=0))
        map_batches(read, sorted_batches(lengths, max(_BATCH_TOKENS, 8 * longest), 128), self.threads)
        return emissions
