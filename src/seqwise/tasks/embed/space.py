"""Words as points: lookup, nearest neighbours and analogies."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqwise.errors import InputError


class Neighbour(NamedTuple):
    word: str
    similarity: float


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale to length 1 along the last axis. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None], 1e-30)


class Space:
    def __init__(self, words: list[str], matrix: np.ndarray) -> None:
        if matrix.ndim != 2 or len(matrix) != len(words):
            raise ValueError(f"there are {len(words)} words, but vectors of shape {matrix.shape}")
        self.words = words
        self.matrix = matrix

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def rows_in_any_case(self) -> dict[str, int]:
        """By upper-case spelling. Of several forms, the first, which is the most frequent, counts."""
        return dict(zip(map(str.upper, reversed(self.words)), reversed(range(len(self.words))), strict=True))

    @cached_property
    def _other_forms(self) -> dict[int, list[int]]:
        others = defaultdict(list)
        for row in sorted(set(range(len(self.words))).difference(self.rows_in_any_case.values())):
            others[self.rows_in_any_case[self.words[row].upper()]].append(row)
        return others

    def forms(self, row: int) -> list[int]:
        """The rows of a word in every letter case."""
        first = self.rows_in_any_case[self.words[row].upper()]
        return [first, *self._other_forms.get(first, ())]

    @cached_property
    def directions(self) -> np.ndarray:
        return unit(self.matrix)

    def find(self, word: str) -> int | None:
        """The row of the word as spelled, or else in another case or Unicode form, or with underscores for spaces."""
        row = self.rows.get(word)
        if row is None:
            loose = unicodedata.normalize("NFKC", word).upper()
            spellings = (word.upper(), loose, loose.replace(" ", "_"))
            row = next((self.rows_in_any_case[s] for s in spellings if s in self.rows_in_any_case), None)
        return row

    def row(self, word: str) -> int:
        if (row := self.find(word)) is None:
            near = difflib.get_close_matches(word.lower(), self.words[:200_000], 5, 0.7 if len(word) > 3 else 0.5)
            remedy = f"Near spellings: {', '.join(near)}." if near else "No word is spelled much like it."
            raise InputError(f"There is no vector for {word!r}. {remedy}")
        return row

    def nearest(self, plus: Sequence[str], minus: Sequence[str], count: int) -> list[Neighbour]:
        """The words closest, by cosine, to a sum and difference of unit vectors. Its own words are left out."""
        if count < 1:
            raise InputError(f"-n is {count}. Ask for at least one word.")
        added = list(map(self.row, plus))
        taken = list(map(self.row, minus))
        similarities = self.directions @ unit(self.directions[added].sum(0) - self.directions[taken].sum(0))
        # An analogy's words must not come back in another case, which `eval` would not accept either.
        similarities[[form for row in added + taken for form in self.forms(row)] if taken else added] = -np.inf
        count = min(count, len(similarities))
        best = np.flatnonzero((similarities >= np.partition(similarities, -count)[-count]) & (similarities > -np.inf))
        best = best[np.argsort(-similarities[best], kind="stable")[:count]]
        return [Neighbour(self.words[row], round(float(similarities[row]), 6)) for row in best]
