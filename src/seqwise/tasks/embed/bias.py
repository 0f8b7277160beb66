"""Measure bias along an axis, and remove it by Bolukbasi and others' hard debiasing."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from seqwise.errors import InputError
from seqwise.linear.svm import SparseRows, fit_svm
from seqwise.tasks.embed.axis import Association, Axis, Pair
from seqwise.tasks.embed.space import VectorSpace, unit

FREQUENT = 20_000  # Only words this frequent are listed as skewed, or serve as the classifier's neutral examples.

_LISTED = 10
_LEAST_LISTED = 1e-4  # A smaller projection would be printed as zero.
_ROUNDING = 1e-6

_SVM_L2 = 0.5  # C = 1
_SVM_TOLERANCE = 1e-3
_SVM_MAX_PASSES = 5000  # Most are over a few hundred support vectors.


class Bias:
    """An axis in one space. The direction and the definitional words are fixed here, so before and after compare."""

    def __init__(self, space: VectorSpace, axis: Axis) -> None:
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
        """Return the bias of the space, or of another `matrix` for the same words."""
        axis = self.axis
        words = self.space.words
        directions = self.space.directions if matrix is None else unit(matrix)
        projections = directions @ self.direction
        frequent = np.flatnonzero(~self.is_definitional[:FREQUENT])
        neutral = np.unique(self._rows(axis.neutral)) if axis.neutral else frequent
        if not len(neutral):
            raise InputError("None of the words to measure has a vector. Give others with --words.")
        order = neutral[np.argsort(-projections[neutral], kind="stable")]
        first, second = (words[row] for row in self._equalised[0])

        def most_skewed(rows: np.ndarray, sign: int) -> dict[str, float]:
            skewed = [row for row in rows[:_LISTED] if sign * projections[row] > _LEAST_LISTED]
            return {words[row]: round(float(projections[row]), 4) for row in skewed}

        listed = chain(*axis.pairs, axis.neutral, *chain(*axis.associations.values()))
        return {
            "direct_bias": float(np.abs(projections[neutral]).mean(dtype=float)),
            "words_measured": len(neutral),
            "weat": {name: self._effect_size(directions, test) for name, test in axis.associations.items()},
            "most_skewed": {first: most_skewed(order, 1), second: most_skewed(order[::-1], -1)},
            "missing": sorted({word for word in listed if self.space.find(word) is None}),
        }

    def removed(self) -> np.ndarray:
        """Return the vectors, neutralised and equalised. Each keeps its length; a pair shares its mean length."""
        vectors = self.space.directions
        g = self.direction
        lengths = np.linalg.norm(self.space.matrix, axis=1, keepdims=True)
        neutralised = unit(vectors - np.outer(vectors @ g, g))
        result = np.where(self.is_definitional[:, None], vectors, neutralised)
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
        """Return WEAT's effect size: how the two sets of targets differ in association, in standard deviations."""
        x, y, a, b = (directions[self._rows(words)].astype(float) for words in test)
        if not (len(x) and len(y) and len(a) and len(b)):
            return None
        associations = np.concatenate([x, y]) @ (a.mean(0) - b.mean(0))
        difference = associations[: len(x)].mean() - associations[len(x) :].mean()
        spread = associations.std(ddof=1)
        # After debiasing, only rounding may be left, and that is no effect.
        return float(difference / spread) if spread > _ROUNDING else 0.0

    def _rows(self, words: Iterable[str]) -> np.ndarray:
        return np.array([row for row in map(self.space.find, words) if row is not None], np.int64)

    def _pair_rows(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Return the rows (pairs, 2) of the pairs that have two different vectors."""
        space = self.space
        candidates = [(space.find(first), space.find(second)) for first, second in pairs]
        for first, second in pairs:  # Where the vectors keep case, She/He and SHE/HE are pairs too.
            for recase in (str.title, str.upper):
                candidates.append((space.rows.get(recase(first)), space.rows.get(recase(second))))
        found = []
        for first_row, second_row in dict.fromkeys(candidates):
            if first_row is None or second_row is None:
                continue
            if (space.matrix[first_row] != space.matrix[second_row]).any():
                found.append((first_row, second_row))
        return np.array(found, np.int64)


def _principal_direction(differences: np.ndarray) -> np.ndarray:
    """Return the first principal component of the pairs, each centred on its middle. It points to the first words."""
    direction = np.linalg.svd(differences, full_matrices=False).Vh[0]
    return direction if differences.sum(0) @ direction >= 0 else -direction


def _classify(vectors: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Mark the words that a linear support-vector machine, trained on seeds against frequent words, takes for seeds."""
    rows = np.union1d(seeds, np.arange(min(len(vectors), FREQUENT)))
    is_seed = np.isin(rows, seeds)
    seed_weight = max(1, len(rows) / len(seeds) ** 2 / 2)  # Without it, a few seeds would count for nothing.
    weights = fit_svm(
        SparseRows.from_dense(vectors[rows]),
        is_seed[:, None],
        l2=_SVM_L2,
        max_passes=_SVM_MAX_PASSES,
        tolerance=_SVM_TOLERANCE,
        sample_weight=np.where(is_seed, seed_weight, 1),
    )[:, 0]
    return vectors @ weights[:-1] + weights[-1] > 0
