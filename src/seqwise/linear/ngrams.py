"""A linear model over n-grams. On little data it overfits less than a network does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqwise.data.batches import Ragged, chunk_ranges, starts_of
from seqwise.data.splits import stratified_folds
from seqwise.features.featurizer import Featurizer
from seqwise.linear.svm import SparseRows, fit_svm

Found = Sequence[tuple[np.ndarray, np.ndarray]]  # hashes, and the input that each is in

MOST_NGRAMS = 400_000
MOST_WEIGHTS = 5_000_000

_BIAS_VARIANCE = 0.1
_CANDIDATES_PER_NGRAM = 4

# Large problems settle in fewer passes, and get about this many operations.
_OPERATIONS = 2e9
_OPERATIONS_PER_ENTRY = 8  # besides one for each label
_MIN_PASSES = 3
_MAX_PASSES = 8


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
        """Return the rows of the distinct, known n-grams of each of `count` inputs."""
        size = len(self.hashes)
        if not size:
            return Ragged(np.zeros(0, np.int32), np.zeros(count, np.int64))
        codes = [np.zeros(0, np.int64)]  # Each is an input and a row in one number, so that one sort finds repeats.
        for hashes, segment_ids in found:
            order = hashes.argsort()  # A search in order stays in the cache.
            rows = self.hashes.searchsorted(hashes[order]).clip(max=size - 1)
            is_known = self.hashes[rows] == hashes[order]
            codes.append((segment_ids[order] * size + rows)[is_known])
        ordered = np.sort(np.concatenate(codes))
        is_first = np.diff(ordered, prepend=-1) > 0
        segment_ids, rows = np.divmod(ordered[is_first], size)
        return Ragged(rows.astype(np.int32), np.bincount(segment_ids, minlength=count))

    def scores(self, bags: Ragged) -> np.ndarray:
        sums = np.zeros((len(bags.lengths), self.weights.shape[1]), np.float32)
        filled = bags.lengths > 0
        if filled.any():
            starts = starts_of(bags.lengths)[filled]
            sums[filled] = np.add.reduceat(self.weights.take(bags.values, 0), starts, dtype=np.float32)
        norms = np.sqrt(bags.lengths.clip(1), dtype=np.float32)
        return sums / norms[:, None] + self.weights[-1]


class NgramFitter:
    """Chooses the n-grams of a training set once, then fits linear models to all or part of that set."""

    def __init__(
        self,
        featurizer: Featurizer,
        inputs: Ragged,
        targets: np.ndarray,
        sample_weight: np.ndarray,
        start: LinearNgramModel | None,
    ) -> None:
        """`start` comes from the model given with `--from`. The new weights stay as near to its as they can."""
        self.targets = targets
        self.sample_weight = sample_weight
        starts = starts_of(inputs.lengths)
        chunks = [inputs.take(chunk, starts) for chunk in chunk_ranges(inputs.lengths)]
        hashes = _commonest(featurizer, chunks, min(MOST_NGRAMS, MOST_WEIGHTS // targets.shape[1]))
        if start is not None:
            hashes = np.union1d(hashes, start.hashes)
        self.start = LinearNgramModel(hashes, np.zeros((len(hashes) + 1, targets.shape[1]), np.float32))
        if start is not None:
            rows = np.append(hashes.searchsorted(start.hashes), -1)
            self.start.weights[rows, : start.weights.shape[1]] = start.weights
        self.bags = Ragged.joined(self.start.bags(featurizer.ngrams(chunk), len(chunk.lengths)) for chunk in chunks)

    def fit(self, chosen: np.ndarray | None = None) -> LinearNgramModel:
        """Return a model fitted to all the examples, or to those `chosen`."""
        bags = self.bags
        targets = self.targets
        sample_weight = self.sample_weight
        if chosen is not None:
            bags = bags.take(chosen)
            targets = targets[chosen]
            sample_weight = sample_weight[chosen]
        weights = self.start.weights
        if len(bags.values):
            count, labels = targets.shape
            affordable_passes = _OPERATIONS / len(bags.values) / (_OPERATIONS_PER_ENTRY + labels)
            weights = fit_svm(
                SparseRows.from_bags(bags, len(self.start.hashes)),
                targets,
                l2=_l2_for(count),
                max_passes=int(np.clip(affordable_passes, _MIN_PASSES, _MAX_PASSES)),
                sample_weight=sample_weight,
                prior_mean=self.start.weights,
                prior_variance=self._prior_variance(bags, targets),
            )
        return LinearNgramModel(self.start.hashes, weights.astype(np.float16))

    def held_out_scores(self, chosen: np.ndarray) -> np.ndarray:
        """Return the scores of the examples `chosen`, by stratified cross-validation among them."""
        folds = stratified_folds(self.targets[chosen].argmax(1))
        scores = np.zeros((len(chosen), self.targets.shape[1]), np.float32)
        for fold in np.unique(folds):
            is_held_out = folds == fold
            model = self.fit(chosen[~is_held_out])
            scores[is_held_out] = model.scores(self.bags.take(chosen[is_held_out]))
        return scores

    def _prior_variance(self, bags: Ragged, targets: np.ndarray) -> np.ndarray:
        """Let a weight grow more if its n-gram is rare, as in TF-IDF, or tells labels apart, as in naive Bayes."""
        size = len(self.start.hashes)
        starts = starts_of(bags.lengths)
        counts = np.bincount(bags.values, minlength=size)
        idf = 1 + np.log((1 + len(targets)) / (1 + counts))
        idf /= np.average(idf, weights=counts)
        variance = np.full((size + 1, targets.shape[1]), _BIAS_VARIANCE, np.float32)
        for label, has_label in enumerate(targets.T):
            inside = np.bincount(bags.take(np.flatnonzero(has_label), starts).values, minlength=size)
            outside = counts - inside
            # The small whole numbers smooth the counts, and the fractions set how the two kinds of evidence mix.
            share = (inside.sum() + 1) / (counts.sum() + 2)
            log_ratio = np.abs(np.log((inside / share + 2) / (outside / (1 - share) + 2)))
            column = (log_ratio + 0.25) * (idf + 0.5 * log_ratio)
            variance[:-1, label] = column / np.average(column, weights=counts)
        return variance


def _l2_for(examples: int) -> float:
    """Return the SVM's penalty. The loss is a sum over examples, so the penalty grows with them, but more slowly."""
    return float(np.clip(1.25 * (examples / 5000) ** 0.4, 0.25, 2))


def _commonest(featurizer: Featurizer, chunks: list[Ragged], most: int) -> np.ndarray:
    """Return the sorted hashes of the commonest n-grams. Candidates are pruned after each chunk, to bound memory."""
    hashes = np.zeros(0, np.int64)
    counts = np.zeros(0, int)
    for chunk in chunks:
        found = [own_hashes for own_hashes, _ in featurizer.ngrams(chunk)]
        joined = np.concatenate([hashes, *found])
        occurrences = np.concatenate([counts, np.ones(len(joined) - len(hashes))])
        hashes, positions = np.unique(joined, return_inverse=True)
        counts = np.bincount(positions, occurrences).astype(int)
        limit = most if chunk is chunks[-1] else _CANDIDATES_PER_NGRAM * most
        if len(hashes) > limit:
            kept = np.argpartition(-counts, limit)[:limit]
            hashes = hashes[kept]
            counts = counts[kept]
    return np.sort(hashes)
