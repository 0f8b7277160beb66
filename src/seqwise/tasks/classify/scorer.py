"""From encoded inputs to the scores of both paths, without PyTorch."""

import numpy as np

from seqwise.data.batches import Ragged, sorted_batches, starts_of
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.session import Session
from seqwise.runtime.threads import map_batches
from seqwise.tasks.classify.blend import views_of
from seqwise.tasks.classify.ngrams import NgramPath
from seqwise.tasks.classify.preparation import Preparation

PIECE = 256  # The network reads a longer input in pieces of at most this many steps, and pools over them all.

_BATCH_STEPS = 2048
_GROUP_STEPS = 16 * _BATCH_STEPS  # what a thread takes on at once


class Scorer:
    def __init__(self, bundle: Bundle, preparation: Preparation, threads: int | None) -> None:
        self.preparation, self.threads = preparation, threads
        self.summarise, self.decide = Session(bundle, "summarise"), Session(bundle, "decide")
        self.ngrams = NgramPath.restored(bundle.weights)

    def log_probabilities(self, inputs: Ragged) -> np.ndarray:
        return self.preparation.blend.log_probabilities(self.views(inputs), self.preparation.labels)

    def views(self, inputs: Ragged) -> np.ndarray:
        """(B, K, 5). An empty input has only the labels' frequencies to go by."""
        labels, starts = self.preparation.labels, starts_of(inputs.lengths)
        network, ngrams = np.zeros((2, len(starts), len(labels.names)))

        def score(group: np.ndarray) -> None:
            batch = inputs.take(group, starts)
            network[group] = self.decide(self._summaries(batch))[0]
            ngrams[group] = self.ngrams.scores(self.ngrams.bags(self.preparation.front_end.ngrams(batch), len(group)))

        size = int(np.clip(len(inputs.values) // 8, _BATCH_STEPS, _GROUP_STEPS))
        map_batches(score, sorted_batches(inputs.lengths, size, size), self.threads)
        return views_of(network, ngrams, labels)

    def _summaries(self, batch: Ragged) -> np.ndarray:
        steps, copies = self.preparation.front_end.steps(batch)
        pieces, counts = steps.cut(PIECE)
        starts, batches = starts_of(pieces.lengths), sorted_batches(pieces.lengths, _BATCH_STEPS, 256)
        summaries = np.concatenate([self.summarise(*pieces.take(chosen, starts))[0] for chosen in batches])
        summaries = summaries[np.concatenate(batches).argsort()]
        is_cut = len(starts) > len(batch.lengths)
        return np.maximum.reduceat(summaries, starts_of(counts)[::copies]) if is_cut else summaries
