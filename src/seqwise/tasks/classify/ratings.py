"""Tell ratings from class numbers. 0 to 4 may be stars, or five topics."""

import re

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.io.tables.cells import name_key

_WHOLE_NUMBER = re.compile(r"[-+]?\d+([.,]0+)?")  # A data frame writes 4.0 in a column that has a gap.
_RATING_WORDS = {"rating", "ratings", "star", "stars", "score", "grade", "评分", "星级", "打分"}
# Among thousands of draws of topics from three public sets, the ratio stayed under 1.85. On SST-5 it is 4.
_RATIO = 2.0
_STANDARD_ERRORS = 1.3
_SHUFFLES = 100
_MOST_TEXTS = 5000


def are_ratings(names: list[str], values: list[float], column: str, words: Ragged, labels: np.ndarray) -> bool:
    """Whether the labels' spelling, their column's name or the texts themselves show that the labels are ordered."""
    are_whole_numbers = all(map(_WHOLE_NUMBER.fullmatch, names))  # unlike "4 stars" or "3.5"
    is_centred = min(values) == -max(values)
    if not are_whole_numbers or is_centred or not _RATING_WORDS.isdisjoint(name_key(column).split("_")):
        return True
    return _lie_on_a_line(words, np.argsort(values).argsort()[labels])


def _lie_on_a_line(words: Ragged, ranks: np.ndarray) -> bool:
    """Whether texts with distant labels differ more than twice as much as those with neighbouring labels."""
    random = np.random.default_rng(0)
    chosen = random.permutation(len(ranks))[:_MOST_TEXTS]
    size = ranks.max() + 1
    ranks = ranks[chosen]
    if np.bincount(ranks, minlength=size).min() < 2:
        return False
    vectors = _TfIdf(words.take(chosen))
    gaps = np.abs(np.arange(size)[:, None] - np.arange(size))
    is_far = gaps >= max(2, size / 2)

    def excess(ranks: np.ndarray) -> float:
        distances = vectors.distances_between_classes(ranks)
        return distances[is_far].mean() - _RATIO * distances[gaps == 1].mean()

    by_chance = [excess(random.permutation(ranks)) for _ in range(_SHUFFLES)]
    return bool(excess(ranks) > _STANDARD_ERRORS * np.std(by_chance))


class _TfIdf:
    """Each text as a sparse vector of length 1."""

    def __init__(self, words: Ragged) -> None:
        self.width = int(words.values.max()) + 1
        self.rows, self.columns = np.divmod(np.unique(words.segment_ids() * self.width + words.values), self.width)
        rarity = 1 + np.log((1 + len(words.lengths)) / (1 + np.bincount(self.columns)))
        weights = rarity[self.columns]
        self.values = weights / np.sqrt(np.bincount(self.rows, weights**2))[self.rows]

    def distances_between_classes(self, classes: np.ndarray) -> np.ndarray:
        """(K, K) squared distances between the means. No text is paired with itself, so small classes add no bias."""
        counts = np.bincount(classes)
        cells = classes[self.rows] * self.width + self.columns
        sums = np.bincount(cells, self.values, len(counts) * self.width).reshape(len(counts), -1)
        similarity = (sums @ sums.T - np.diag(counts)) / (np.outer(counts, counts) - np.diag(counts))
        return similarity.diagonal()[:, None] + similarity.diagonal() - 2 * similarity
