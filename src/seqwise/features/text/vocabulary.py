"""Vocabularies, which give each known string a row number."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np

UNKNOWN = 0
END = 1  # In a model that generates, the token that ends a sequence. It is also the first input of each.


class Vocabulary:
    """Row 0 stands for everything unknown. It has no spelling, so no text can be mistaken for it."""

    def __init__(self, entries: Iterable[Any] = ()) -> None:
        self.entries = list(entries)
        # Going backwards lets the first of two equal hashes keep its row.
        rows_backwards = range(len(self.entries), 0, -1)
        self.rows = dict(zip(reversed(self.entries), rows_backwards, strict=True))

    def __len__(self) -> int:
        return len(self.entries) + 1

    def lookup(self, strings: Iterable[str]) -> np.ndarray:
        return self._rows_of(strings)

    def extended(self, counts: Counter[str], min_count: int, most: int) -> "Vocabulary":
        """Add the commonest new strings. Existing rows keep their numbers, and so their weights."""
        new = [entry for entry, seen in counts.items() if seen >= min_count and entry not in self.rows]
        # In the order of their first use, rare entries would spell out the text that they came from.
        new.sort(key=lambda entry: (-counts[entry], entry))
        return type(self)(self.entries + new[:most])

    def hashed(self) -> "HashedVocabulary":
        return HashedVocabulary(_hashes(self.entries))

    def _rows_of(self, entries: Iterable[Any]) -> np.ndarray:
        return np.fromiter(map(self.rows.get, entries, repeat(UNKNOWN)), np.int64)


class HashedVocabulary(Vocabulary):
    """Keeps the CRC-32 of each string and not the string, so that no training text can be read in the model."""

    def lookup(self, strings: Iterable[str]) -> np.ndarray:
        if not self.entries:  # All are unknown, so hashing them would be wasted.
            return self._rows_of(strings)
        return self._rows_of(_hashes(strings))

    def extended(self, counts: Counter[str], min_count: int, most: int) -> Vocabulary:
        by_hash: Counter[Any] = Counter(dict(zip(_hashes(counts), counts.values(), strict=True)))
        return super().extended(by_hash, min_count, most)

    def hashed(self) -> "HashedVocabulary":
        return self


def saved_vocabulary(entries: list[Any]) -> Vocabulary:
    """Return the vocabulary that a model saved. Models of format 1 hold strings, where later ones hold hashes."""
    has_strings = bool(entries) and isinstance(entries[0], str)
    return Vocabulary(entries) if has_strings else HashedVocabulary(entries)


def rows_in_any_case(vocabulary: Vocabulary, words: Sequence[str]) -> np.ndarray:
    """Return the row of each word's own spelling, or else of its lower-case or capitalised form."""
    rows = vocabulary.lookup(words)
    if not vocabulary.entries:
        return rows
    for respell in (str.lower, str.title):
        missing = np.flatnonzero(rows == UNKNOWN)
        rows[missing] = vocabulary.lookup(respell(words[index]) for index in missing.tolist())
    return rows


def numbered(strings: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """Return the distinct strings in the order that they come, and which of them each string is."""
    numbers = defaultdict[str, int](count().__next__)  # A new string gets the next number.
    indices = np.fromiter(map(numbers.__getitem__, strings), np.int64)
    return list(numbers), indices


def _hashes(strings: Iterable[str]) -> Iterable[int]:
    """Return each string's CRC-32. One call encodes all the strings faster than a call for each."""
    strings = list(strings)
    encoded = "\n".join(strings).encode(errors="surrogatepass").split(b"\n")
    if len(encoded) != len(strings):  # There are none, or one holds a line feed.
        encoded = [string.encode(errors="surrogatepass") for string in strings]
    return map(zlib.crc32, encoded)
