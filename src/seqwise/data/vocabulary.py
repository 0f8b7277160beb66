"""Strings and their row numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count, repeat

import numpy as np

UNKNOWN = 0
END = 1  # In a model that writes, the token that ends a sequence. It is also the first input of each.


class Vocabulary:
    """Row 0 stands for everything unknown. It has no spelling, so no text can be mistaken for it."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = list(entries)
        self.rows = dict(zip(self.entries, range(1, len(self.entries) + 1), strict=True))

    def __len__(self) -> int:
        return len(self.entries) + 1

    def lookup(self, strings: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.rows.get, strings, repeat(UNKNOWN)), np.int64)

    def extended(self, counts: Counter[str], min_count: int, most: int) -> "Vocabulary":
        """Add the commonest new strings. Existing rows keep their numbers, and so their weights."""
        new = [entry for entry, seen in counts.most_common() if seen >= min_count and entry not in self.rows]
        return Vocabulary(self.entries + new[:most])


def numbered(strings: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """The distinct strings in the order that they come, and which of them each string is."""
    numbers = defaultdict[str, int](count().__next__)
    places = np.fromiter(map(numbers.__getitem__, strings), np.int64)
    return list(numbers), places
