"""A linear model over n-grams. On little data it overfits less than a network does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqwise.data.batches import Ragged, chunk_ranges, starts_of
from seqwise.features.featurizer import Featurizer
from seqwise.kernels.svm import descend

Found = Sequence[tuple[np.ndarray, np.ndarray]]  # hashes, and the input that each is in

MOST_NGRAMS = 400_000
MOST_WEIGHTS = 5_000_000

_WORK = 2e9  # Large problems settle in fewer passes, and get about this many operations.
_BIAS_SCALE = 0.1
_FOLDS = 5


class LinearNgramModel(NamedTuple):
    """An input's scores are the sum of its distinct n-grams' weights over the root of their number, plus a bias."""

    hashes: np.ndarray  # (V,) sorted
    weights: np.ndarray  # (V + 1, K), with the bias last

    @classmethod
    def from_dict(cls, weights: dict[str, np.ndarray]) -> "LinearNgramModel":
        return cls(weights["ngrams.hashes"], weights["ngrams.weights"])

    def arrays(self) -> dict[str, np.ndarray]:
        return {"ngrams.hashes": self.hashes, "ngrams.weights": self.weights}

    def bags(self, found: Found, count: int) -> Ragged:
        """For each of `count` inputs, the rows of its distinct, known n-grams."""
        size = len(self.hashes)
        codes = [np.zeros(0, np.int64)]
        for hashes, segment_ids in found if size else ():
            order = hashes.argsort()  # A search in order stays in the cache.
            rows = self.hashes.searchsorted(hashes[order]).clip(max=size - 1)
            codes.append((segment_ids[order] * size + rows)[self.hashes[rows] == hashes[order]])
        ordered = np.sort(np.concatenate(codes))
        segment_ids, rows = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], max(size, 1))
        return Ragged(rows.astype(np.int32), np.bincount(segment_ids, minlength=count))

    def scores(self, bags: Ragged) -> np.ndarray:
        sums = np.zeros((len(bags.lengths), self.weights.shape[1]), np.float32)
        filled = bags.lengths > 0
        if filled.any():
            sums[filled] = np.add.reduceat(
                self.weights.take(bags.values, 0), starts_of(bags.lengths)[filled], dtype=np.float32
            )
        return sums / np.sqrt(bags.lengths.clip(1), dtype=np.float32)[:, None] + self.weights[-1]


class NgramFitter:
    def __init__(
        self, featurizer: Featurizer, inputs: Ragged, targets: np.ndarray, start: LinearNgramModel | None
    ) -> None:
        """`start` is the path of the model given with `--from`, which the new one departs from as little as it can."""
        self.targets = targets
        starts = starts_of(inputs.lengths)
        chunks = [inputs.take(chunk, starts) for chunk in chunk_ranges(inputs.lengths)]
        hashes = _commonest(featurizer, chunks, min(MOST_NGRAMS, MOST_WEIGHTS // targets.shape[1]))
        hashes = hashes if start is None else np.union1d(hashes, start.hashes)
        self.start = LinearNgramModel(hashes, np.zeros((len(hashes) + 1, targets.shape[1]), np.float32))
        if start is not None:
            rows = np.append(hashes.searchsorted(start.hashes), -1)
            self.start.weights[rows, : start.weights.shape[1]] = start.weights
        bags = [self.start.bags(featurizer.ngrams(chunk), len(chunk.lengths)) for chunk in chunks]
        self.bags = Ragged(*map(np.concatenate, zip(*bags, strict=True)))

    def fit(self, chosen: np.ndarray | None = None) -> LinearNgramModel:
        """From all the examples, or those `chosen`."""
        bags, targets = (self.bags, self.targets) if chosen is None else (self.bags.take(chosen), self.targets[chosen])
        weights = self.start.weights.copy()
        count = len(targets)
        if len(bags.values):
            feature_scale = self._feature_scale(bags, targets)
            ends = np.cumsum(bags.lengths)
            signs = 2 * targets.astype(np.int8) - 1
            duals = np.zeros(targets.shape, np.float32)
            scratch = np.empty((2, targets.shape[1]), np.float32)
            inverse_c = float(np.clip(1.25 * (count / 5000) ** 0.4, 0.25, 2))
            random = np.random.default_rng(0)
            for _ in range(int(np.clip(_WORK / len(bags.values) / (8 + targets.shape[1]), 3, 8))):
                descend(
                    bags.values,
                    ends,
                    signs,
                    random.permutation(count),
                    feature_scale,
                    inverse_c,
                    duals,
                    weights,
                    scratch,
                )
        return LinearNgramModel(self.start.hashes, weights.astype(np.float16))

    def held_out_scores(self, chosen: np.ndarray) -> np.ndarray:
        """The scores of the examples `chosen`, each from a path that learned from the others only."""
        folds = np.empty(len(chosen), int)
        scores = np.zeros((len(chosen), self.targets.shape[1]), np.float32)
        folds[self.targets[chosen].argmax(1).argsort(kind="stable")] = np.arange(len(folds)) % _FOLDS
        for is_held in folds == np.unique(folds)[:, None]:
            scores[is_held] = self.fit(chosen[~is_held]).scores(self.bags.take(chosen[is_held]))
        return scores

    def _feature_scale(self, bags: Ragged, targets: np.ndarray) -> np.ndarray:
        """A weight may grow more if its n-gram is rare, as in TF-IDF, or telling, as in naive Bayes."""
        size = len(self.start.hashes)
        starts = starts_of(bags.lengths)
        seen = np.bincount(bags.values, minlength=size)
        rarity = 1 + np.log((1 + len(targets)) / (1 + seen))
        rarity /= np.average(rarity, weights=seen)
        feature_scale = np.full((size + 1, targets.shape[1]), _BIAS_SCALE, np.float32)
        for label, has in enumerate(targets.T):
            inside = np.bincount(bags.take(np.flatnonzero(has), starts).values, minlength=size)
            share = (inside.sum() + 1) / (seen.sum() + 2)
            telling = np.abs(np.log((inside / share + 2) / ((seen - inside) / (1 - share) + 2)))
            column = (telling + 0.25) * (rarity + 0.5 * telling)
            feature_scale[:-1, label] = column / np.average(column, weights=seen)
        return feature_scale


def _commonest(featurizer: Featurizer, chunks: list[Ragged], most: int) -> np.ndarray:
    """Sorted hashes. Between chunks, only a few times `most` candidates are kept, which bounds memory."""
    hashes = np.zeros(0, np.int64)
    counts = np.zeros(0, int)
    for chunk in chunks:
        new = np.concatenate([hashes[:0], *(found for found, _ in featurizer.ngrams(chunk))])
        hashes, places = np.unique(np.concatenate([hashes, new]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([counts, np.ones(len(new))])).astype(int)
        if len(hashes) > (limit := most if chunk is chunks[-1] else 4 * most):
            kept = np.argpartition(-counts, limit)[:limit]
            hashes = hashes[kept]
            counts = counts[kept]
    return np.sort(hashes)
