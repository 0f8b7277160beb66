"""Tell ratings from class numbers. 0 to 4 may be stars, or five topics."""

import re

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.io.tables.cells import name_key

_WHOLE_NUMBER = re.compile(r"[-+]?\d+([.,]0+)?")  # A data frame writes 4.0 in a column that has a gap.
_RATING_WORDS = {"rating", "ratings", "star", "stars", "score", "grade", "评分", "星级", "打分"}
# Texts with distant labels must differ this many times as much as those with neighbouring labels.
# Among thousands of draws of topics from three public sets, the ratio stayed under 1.85. On SST-5 it is 4.
_DISTANCE_RATIO = 2.0
_STANDARD_ERRORS = 1.3
_SHUFFLES = 100
_MOST_TEXTS = 5000


def are_ratings(names: list[str], values: list[float], column: str, words: Ragged, labels: np.ndarray) -> bool:
    """Return whether the labels' spelling, their column's name or the texts show that the labels are ordered."""
    are_whole_numbers = all(map(_WHOLE_NUMBER.fullmatch, names))  # unlike "4 stars" or "3.5"
    is_centred = min(values) == -max(values)
    is_rating_column = not _RATING_WORDS.isdisjoint(name_key(column).split("_"))
    if not are_whole_numbers or is_centred or is_rating_column:
        return True
    rank_of_label = np.argsort(values).argsort()
    return _texts_are_ordered(words, rank_of_label[labels])


def _texts_are_ordered(words: Ragged, ranks: np.ndarray) -> bool:
    """Test by permutation whether texts with distant labels differ far more than those with neighbouring labels."""
    random = np.random.default_rng(0)
    sample = random.permutation(len(ranks))[:_MOST_TEXTS]
    label_count = ranks.max() + 1
    ranks = ranks[sample]
    if np.bincount(ranks, minlength=label_count).min() < 2:
        return False
    vectors = _TfIdf(words.take(sample))
    gaps = np.abs(np.arange(label_count)[:, None] - np.arange(label_count))  # (K, K)
    are_distant = gaps >= max(2, label_count / 2)
    are_neighbours = gaps == 1

    def excess_distance(ranks: np.ndarray) -> float:
        distances = vectors.distances_between_classes(ranks)
        return distances[are_distant].mean() - _DISTANCE_RATIO * distances[are_neighbours].mean()

    standard_error = np.std([excess_distance(random.permutation(ranks)) for _ in range(_SHUFFLES)])
    return bool(excess_distance(ranks) > _STANDARD_ERRORS * standard_error)


class _TfIdf:
    """Holds each text as a sparse vector of length 1, in coordinate format. A word counts once in a text."""

    def __init__(self, words: Ragged) -> None:
        self.width = int(words.values.max()) + 1
        cells = np.unique(words.segment_ids() * self.width + words.values)
        self.rows, self.columns = np.divmod(cells, self.width)
        document_counts = np.bincount(self.columns)
        idf = 1 + np.log((1 + len(words.lengths)) / (1 + document_counts))
        weights = idf[self.columns]
        norms = np.sqrt(np.bincount(self.rows, weights**2))
        self.values = weights / norms[self.rows]

    def distances_between_classes(self, classes: np.ndarray) -> np.ndarray:
        """Return the squared distances (K, K) between the classes' means.

        No text is paired with itself, so small classes add no bias.
        """
        counts = np.bincount(classes)
        cells = classes[self.rows] * self.width + self.columns
        sums = np.bincount(cells, self.values, len(counts) * self.width).reshape(len(counts), -1)  # (K, V)
        self_pairs = np.diag(counts)  # Each also has a dot product of 1.
        pair_counts = np.outer(counts, counts) - self_pairs
        similarity = (sums @ sums.T - self_pairs) / pair_counts
        within_class = similarity.diagonal()
        return within_class[:, None] + within_class - 2 * similarity
