"""Strings and their row numbers."""

from collections import Counter
from collections.abc import Iterable
from itertools import repeat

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
        new = [entry for entry, count in counts.most_common() if count >= min_count and entry not in self.rows]
        return Vocabulary(self.entries + new[:most])
