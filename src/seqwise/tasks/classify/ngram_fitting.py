"""Fit the n-gram path. The problem is convex, so it is solved once, before the network trains."""

import numpy as np

from seqwise.data.batches import Ragged, chunk_ranges, starts_of
from seqwise.kernels.svm import descend
from seqwise.tasks.classify.front_end import FrontEnd
from seqwise.tasks.classify.ngrams import NgramPath

MOST_NGRAMS, MOST_WEIGHTS = 400_000, 5_000_000

_WORK = 2e9  # Large problems settle in fewer passes, and get about this many operations.
_BIAS_FREEDOM = 0.1
_FOLDS = 5


class NgramFitter:
    def __init__(self, front_end: FrontEnd, inputs: Ragged, targets: np.ndarray, start: NgramPath | None) -> None:
        """`start` is the path of the model given with `--from`, which the new one departs from as little as it can."""
        self.targets, starts = targets, starts_of(inputs.lengths)
        chunks = [inputs.take(chunk, starts) for chunk in chunk_ranges(inputs.lengths)]
        hashes = _commonest(front_end, chunks, min(MOST_NGRAMS, MOST_WEIGHTS // targets.shape[1]))
        hashes = hashes if start is None else np.union1d(hashes, start.hashes)
        self.start = NgramPath(hashes, np.zeros((len(hashes) + 1, targets.shape[1]), np.float32))
        if start is not None:
            rows = np.append(hashes.searchsorted(start.hashes), -1)
            self.start.weights[rows, : start.weights.shape[1]] = start.weights
        bags = [self.start.bags(front_end.ngrams(chunk), len(chunk.lengths)) for chunk in chunks]
        self.bags = Ragged(*map(np.concatenate, zip(*bags, strict=True)))

    def fit(self, chosen: np.ndarray | None = None) -> NgramPath:
        """From all the examples, or those `chosen`."""
        bags, targets = (self.bags, self.targets) if chosen is None else (self.bags.take(chosen), self.targets[chosen])
        weights, count = self.start.weights.copy(), len(targets)
        if len(bags.values):
            freedom = self._freedom(bags, targets)
            ends, signs = np.cumsum(bags.lengths), 2 * targets.astype(np.int8) - 1
            duals, scratch = np.zeros(targets.shape, np.float32), np.empty((2, targets.shape[1]), np.float32)
            slack, random = float(np.clip(1.25 * (count / 5000) ** 0.4, 0.25, 2)), np.random.default_rng(0)
            for _ in range(int(np.clip(_WORK / len(bags.values) / (8 + targets.shape[1]), 3, 8))):
                descend(bags.values, ends, signs, random.permutation(count), freedom, slack, duals, weights, scratch)
        return NgramPath(self.start.hashes, weights.astype(np.float16))

    def held_out_scores(self, chosen: np.ndarray) -> np.ndarray:
        """The scores of the examples `chosen`, each from a path that learned from the others only."""
        folds, scores = np.empty(len(chosen), int), np.zeros((len(chosen), self.targets.shape[1]), np.float32)
        folds[self.targets[chosen].argmax(1).argsort(kind="stable")] = np.arange(len(folds)) % _FOLDS
        for is_held in folds == np.unique(folds)[:, None]:
            scores[is_held] = self.fit(chosen[~is_held]).scores(self.bags.take(chosen[is_held]))
        return scores

    def _freedom(self, bags: Ragged, targets: np.ndarray) -> np.ndarray:
        """A weight may grow more if its n-gram is rare, as in TF-IDF, or telling, as in naive Bayes."""
        size, starts = len(self.start.hashes), starts_of(bags.lengths)
        seen = np.bincount(bags.values, minlength=size)
        rarity = 1 + np.log((1 + len(targets)) / (1 + seen))
        rarity /= np.average(rarity, weights=seen)
        freedom = np.full((size + 1, targets.shape[1]), _BIAS_FREEDOM, np.float32)
        for label, has in enumerate(targets.T):
            inside = np.bincount(bags.take(np.flatnonzero(has), starts).values, minlength=size)
            share = (inside.sum() + 1) / (seen.sum() + 2)
            telling = np.abs(np.log((inside / share + 2) / ((seen - inside) / (1 - share) + 2)))
            column = (telling + 0.25) * (rarity + 0.5 * telling)
            freedom[:-1, label] = column / np.average(column, weights=seen)
        return freedom


def _commonest(front_end: FrontEnd, chunks: list[Ragged], most: int) -> np.ndarray:
    """Sorted hashes. Between chunks, only a few times `most` candidates are kept, which bounds memory."""
    hashes, counts = np.zeros(0, np.int64), np.zeros(0, int)
    for chunk in chunks:
        new = np.concatenate([hashes[:0], *(found for found, _ in front_end.ngrams(chunk))])
        hashes, places = np.unique(np.concatenate([hashes, new]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([counts, np.ones(len(new))])).astype(int)
        if len(hashes) > (limit := most if chunk is chunks[-1] else 4 * most):
            kept = np.argpartition(-counts, limit)[:limit]
            hashes, counts = hashes[kept], counts[kept]
    return np.sort(hashes)
