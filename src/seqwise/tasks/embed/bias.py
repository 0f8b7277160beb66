"""Measure bias along an axis, and remove it by Bolukbasi and others' hard debiasing."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from seqwise.errors import InputError
from seqwise.tasks.embed.axis import Association, Axis, Pair
from seqwise.tasks.embed.space import Space, unit

FREQUENT = 20_000  # Only words this frequent are listed as skewed, or serve as the classifier's neutral examples.

_LISTED = 10


class Bias:
    """An axis in one space. The direction and the definitional words are fixed here, so before and after compare."""

    def __init__(self, space: Space, axis: Axis) -> None:
        self.space = space
        self.axis = axis
        defining = self._pair_rows(axis.pairs)
        if not len(defining):
            raise InputError(
                f"No defining pair, such as {'/'.join(axis.pairs[0]) if axis.pairs else 'she/he'}, has two different "
                "vectors. Give pairs in the vectors' language with --pair."
            )
        self.direction = _principal_direction(space.directions[defining[:, 0]] - space.directions[defining[:, 1]])
        self._equalised = self._pair_rows([*axis.pairs, *axis.equalise])
        seeds = np.union1d(self._equalised, self._rows(chain(*axis.pairs, *axis.equalise, axis.definitional)))
        self.is_definitional = _classify(space.directions, seeds)
        self.is_definitional[self._rows(axis.neutral)] = False
        self.is_definitional[seeds] = True

    def measure(self, matrix: np.ndarray | None = None) -> dict[str, Any]:
        """The bias of the space, or of another `matrix` for the same words."""
        axis = self.axis
        words = self.space.words
        directions = self.space.directions if matrix is None else unit(matrix)
        leanings = directions @ self.direction
        frequent = np.flatnonzero(~self.is_definitional[:FREQUENT])
        neutral = np.unique(self._rows(axis.neutral)) if axis.neutral else frequent
        if not len(neutral):
            raise InputError("None of the words to measure has a vector. Give others with --words.")
        order = neutral[np.argsort(-leanings[neutral], kind="stable")]
        first, second = (words[row] for row in self._equalised[0])
        listed = chain(*axis.pairs, axis.neutral, *chain(*axis.associations.values()))
        return {
            "direct_bias": float(np.abs(leanings[neutral]).mean(dtype=float)),
            "words_measured": len(neutral),
            "weat": {name: self._effect_size(directions, test) for name, test in axis.associations.items()},
            "most_skewed": {
                pole: {
                    words[row]: round(float(leanings[row]), 4) for row in rows[:_LISTED] if sign * leanings[row] > 1e-4
                }
                for pole, rows, sign in ((first, order, 1), (second, order[::-1], -1))
            },
            "missing": sorted({word for word in listed if self.space.find(word) is None}),
        }

    def removed(self) -> np.ndarray:
        """The vectors after neutralising and equalising. Each keeps its length; a pair shares its mean length."""
        vectors = self.space.directions
        g = self.direction
        lengths = np.linalg.norm(self.space.matrix, axis=1, keepdims=True)
        result = np.where(self.is_definitional[:, None], vectors, unit(vectors - np.outer(vectors @ g, g)))
        done: set[int] = set()
        for pair in self._equalised.tolist():
            if done.isdisjoint(pair):  # A word can mirror only one other.
                done.update(pair)
                middle = vectors[pair].mean(0)
                middle -= (middle @ g) * g
                side = 1 if (vectors[pair[0]] - vectors[pair[1]]) @ g >= 0 else -1
                offset = side * np.sqrt(max(0, 1 - middle @ middle)) * g
                result[pair] = (middle + offset, middle - offset)
                lengths[pair] = lengths[pair].mean()
        return result * lengths

    def _effect_size(self, directions: np.ndarray, test: Association) -> float | None:
        """WEAT: how differently the two sets of targets lean between the attributes, in standard deviations."""
        x, y, a, b = (directions[self._rows(words)].astype(float) for words in test)
        if not (len(x) and len(y) and len(a) and len(b)):
            return None
        leanings = np.concatenate([x, y]) @ (a.mean(0) - b.mean(0))
        spread = leanings.std(ddof=1)
        # After debiasing, only rounding may be left, and that is no effect.
        return float((leanings[: len(x)].mean() - leanings[len(x) :].mean()) / spread) if spread > 1e-6 else 0.0

    def _rows(self, words: Iterable[str]) -> np.ndarray:
        return np.array([row for row in map(self.space.find, words) if row is not None], np.int64)

    def _pair_rows(self, pairs: Sequence[Pair]) -> np.ndarray:
        """(pairs, 2). Where the vectors keep case, She/He and SHE/HE are pairs too."""
        rows = self.space.rows
        matrix = self.space.matrix
        found = dict.fromkeys(tuple(map(self.space.find, pair)) for pair in pairs)
        for pair in pairs:
            found.update(dict.fromkeys(tuple(rows.get(case(w)) for w in pair) for case in (str.title, str.upper)))
        return np.array([p for p in found if None not in p and (matrix[p[0]] != matrix[p[1]]).any()], np.int64)


def _principal_direction(differences: np.ndarray) -> np.ndarray:
    """The first principal component of the pairs, each centred on its own middle. It points to the first words."""
    direction = np.linalg.svd(differences, full_matrices=False)[2][0]
    return direction if differences.sum(0) @ direction >= 0 else -direction


def _classify(vectors: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The words that a linear support-vector machine takes to be like the seeds.

    It learns the seeds against frequent words, by Newton's method on the squared hinge loss. Few seeds get more
    weight each, or they would be drowned.
    """
    rows = np.union1d(seeds, np.arange(min(len(vectors), FREQUENT)))
    inputs = np.pad(vectors[rows].astype(float), ((0, 0), (0, 1)), constant_values=1)
    signs = np.where(np.isin(rows, seeds), 1.0, -1.0)
    importance = np.where(signs > 0, max(1, len(rows) / len(seeds) ** 2 / 2), 1)
    weights = np.zeros(inputs.shape[1])
    for _ in range(20):
        weighted = inputs.T * importance * (signs * (inputs @ weights) < 1)
        weights = np.linalg.solve(weighted @ inputs + 0.5 * np.eye(len(weights)), weighted @ signs)
    return vectors @ weights[:-1].astype(np.float32) + weights[-1] > 0
