"""`--from`: learn from new text without losing what earlier vectors knew."""

import logging

import numpy as np

from seqwise.data.corpus import Corpus
from seqwise.tasks.embed.space import Space

_EVIDENCE = 1000  # A word seen this often in the new text moves half of the way to its new vector.

log = logging.getLogger(__name__)


class Inheritance:
    def __init__(self, parent: Space, corpus: Corpus) -> None:
        self.parent, self.corpus = parent, corpus
        rows = np.array([-1 if (row := parent.find(word)) is None else row for word in corpus.words])
        self._is_known, self._rows = rows >= 0, rows[rows >= 0]
        log.info("%s of these words start from their earlier vectors.", f"{len(self._rows):,}")

    def start(self, table: np.ndarray, share: float) -> None:
        known = np.flatnonzero(self._is_known)
        table[known, : self.parent.matrix.shape[1]] = share * self.parent.matrix[self._rows]

    def merge(self, trained: np.ndarray) -> Space:
        """The earlier words in their order, then the new ones.

        Training drifts the whole space, so the new vectors are first mapped back onto the earlier ones.
        """
        old, counts = self.parent.matrix[self._rows], self.corpus.counts[self._is_known, None]
        inputs = np.pad(trained.astype(float), ((0, 0), (0, 1)), constant_values=1)
        known, unchanged = inputs[self._is_known], np.eye(inputs.shape[1], trained.shape[1])
        # Ridge regression, which leaves alone the directions that too few shared words speak of.
        gram = known.T @ known
        ridge = (1e-3 * gram.diagonal().mean() + 1e-9) * np.eye(len(gram))
        mapped = inputs @ (unchanged + np.linalg.solve(gram + ridge, known.T @ (old - known @ unchanged)))
        matrix = np.concatenate([self.parent.matrix, mapped[~self._is_known]], dtype=np.float32)
        matrix[self._rows] = old + counts / (counts + _EVIDENCE) * (mapped[self._is_known] - old)
        new = [word for word, is_known in zip(self.corpus.words, self._is_known, strict=True) if not is_known]
        return Space(self.parent.words + new, matrix)
