"""Words as points: lookup, nearest neighbours and analogies."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqwise.errors import InputError

_SUGGESTIONS = 5
_SUGGESTED_FROM = 200_000  # the most frequent words, since difflib is slow


class Neighbour(NamedTuple):
    word: str
    similarity: float


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale to length 1 along the last axis. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None], 1e-30)


class VectorSpace:
    """Words, most frequent first, and their vectors."""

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
        """The row of each upper-case spelling. Of several forms, the first, which is the most frequent, counts."""
        return dict(zip(map(str.upper, reversed(self.words)), reversed(range(len(self.words))), strict=True))

    @cached_property
    def _other_forms(self) -> dict[int, list[int]]:
        others = defaultdict(list)
        later_forms = set(range(len(self.words))).difference(self.rows_in_any_case.values())
        for row in sorted(later_forms):
            others[self.rows_in_any_case[self.words[row].upper()]].append(row)
        return others

    def forms(self, row: int) -> list[int]:
        """Return the rows of a word in every letter case."""
        first = self.rows_in_any_case[self.words[row].upper()]
        return [first, *self._other_forms.get(first, ())]

    @cached_property
    def directions(self) -> np.ndarray:
        return unit(self.matrix)

    def find(self, word: str) -> int | None:
        """Return the word's row as spelled, or else in another case or Unicode form, or with underscores for spaces."""
        if word in self.rows:
            return self.rows[word]
        normalised = unicodedata.normalize("NFKC", word).upper()
        for spelling in (word.upper(), normalised, normalised.replace(" ", "_")):
            if spelling in self.rows_in_any_case:
                return self.rows_in_any_case[spelling]
        return None

    def row(self, word: str) -> int:
        """Return the row that `find` gives, or raise an error that suggests near spellings."""
        row = self.find(word)
        if row is None:
            cutoff = 0.7 if len(word) > 3 else 0.5  # One wrong letter is much of a short word.
            near = difflib.get_close_matches(word.lower(), self.words[:_SUGGESTED_FROM], _SUGGESTIONS, cutoff)
            remedy = f"Near spellings: {', '.join(near)}." if near else "No word is spelled much like it."
            raise InputError(f"There is no vector for {word!r}. {remedy}")
        return row

    def nearest(self, plus: Sequence[str], minus: Sequence[str], count: int) -> list[Neighbour]:
        """Return the words closest, by cosine, to a sum and difference of unit vectors, without the words given."""
        if count < 1:
            raise InputError(f"-n is {count}. Ask for at least one word.")
        added = list(map(self.row, plus))
        subtracted = list(map(self.row, minus))
        query = unit(self.directions[added].sum(0) - self.directions[subtracted].sum(0))
        similarities = self.directions @ query
        excluded = added
        if subtracted:  # An analogy's words must not come back in another case, which `eval` would not accept either.
            excluded = [form for row in added + subtracted for form in self.forms(row)]
        similarities[excluded] = -np.inf
        count = min(count, len(similarities))
        lowest = np.partition(similarities, -count)[-count]
        best = np.flatnonzero((similarities >= lowest) & (similarities > -np.inf))
        best = best[np.argsort(-similarities[best], kind="stable")[:count]]
        return [Neighbour(self.words[row], round(float(similarities[row]), 6)) for row in best]
