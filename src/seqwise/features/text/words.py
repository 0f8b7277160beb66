"""What the network sees of a text: row numbers for its words, their spelling, and their neighbours."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from seqwise.data.batches import starts_of
from seqwise.features.text.casing import MARK, Case, forms_of, marked
from seqwise.features.text.vocabulary import (
    UNKNOWN,
    HashedVocabulary,
    Vocabulary,
    numbered,
    rows_in_any_case,
    saved_vocabulary,
)
from seqwise.io.unicode import all_plain

MOST_ENTRIES = 200_000  # in each vocabulary

_DIGITS = re.compile(r"\d")
_VOCABULARIES = ("words", "cues", "pairs", "vectors")
_REPEATED = re.compile(r"(.)(?=\1)")


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        kinds = {"Lu": "X", "Ll": "x", "Lo": "o", "Nd": "0"}
        return self.setdefault(code, kinds.get(unicodedata.category(character), character))


_SHAPES = _Shapes()


def cues_of(words: Sequence[str], keys: list[str]) -> list[list[str]]:
    """Clues in each word's spelling, which carry over to words never seen. The first character says which kind."""
    shapes = _all_at_once(lambda text: text.translate(_SHAPES), words)
    return [
        ["1" + word[:1] for word in words],
        *([kind + key[:size] for key in keys] for kind, size in (("2", 2), ("3", 3), ("4", 4))),
        *([kind + key[-size:] for key in keys] for kind, size in (("a", 1), ("b", 2), ("c", 3), ("d", 4))),
        ["s" + shape[:6] for shape in shapes],
        ["S" + shape for shape in _all_at_once(lambda text: _REPEATED.sub("", text), shapes)],
    ]


def _all_at_once(change: Callable[[str], str], words: Sequence[str]) -> list[str]:
    """One call on the joined words is several times faster than a call for each."""
    return change("\n".join(words)).split("\n") if words else []


class Features(NamedTuple):
    """The network's inputs. Spelling is looked at once for each of the U distinct words, not for all N tokens."""

    words: np.ndarray  # (U, 1)
    cues: np.ndarray  # (U, cues)
    vectors: np.ndarray  # (U,)
    tokens: np.ndarray  # (N,) which of the distinct words
    pairs: np.ndarray  # (N, 2) a character with the one before, and with the one after
    lengths: np.ndarray  # (B,)

    def select(self, rows: np.ndarray, lengths: np.ndarray, words: np.ndarray | None = None) -> "Features":
        """A batch of these tokens, as sequences of these lengths. Other `words` may be put in their places."""
        used, tokens = np.unique(self.tokens[rows] if words is None else words, return_inverse=True)
        return Features(self.words[used], self.cues[used], self.vectors[used], tokens, self.pairs[rows], lengths)


class _Text:
    """Sentences as their distinct words."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        self.distinct, self.tokens = numbered(chain.from_iterable(sentences))
        self.lengths = np.fromiter(map(len, sentences), np.int64)
        self.words = all_plain(self.distinct)
        self.spellings = list(map(str.removeprefix, self.words, repeat(MARK)))
        self.keys = _all_at_once(lambda text: _DIGITS.sub("0", text.lower()), self.spellings)

    def pairs(self) -> tuple[list[str], np.ndarray]:
        """The distinct pairs of neighbouring one-character tokens, and (N, 2) indices into them, or -1."""
        is_character = np.array([len(key) == 1 for key in self.keys], bool)[self.tokens]
        joined = is_character & np.roll(is_character, 1)
        joined[starts_of(self.lengths)[self.lengths > 0]] = False
        codes, inverse = np.unique(
            (np.roll(self.tokens, 1) * len(self.keys) + self.tokens)[joined], return_inverse=True
        )
        before = np.full(len(self.tokens), -1)
        before[joined] = inverse
        firsts, seconds = (part.tolist() for part in np.divmod(codes, len(self.keys)))
        strings = [self.keys[first] + self.keys[second] for first, second in zip(firsts, seconds, strict=True)]
        return strings, np.stack([before, np.roll(before, -1)], 1)


@dataclass(frozen=True)
class Lexicon:
    words: Vocabulary = field(default_factory=HashedVocabulary)
    cues: Vocabulary = field(default_factory=HashedVocabulary)
    pairs: Vocabulary = field(default_factory=HashedVocabulary)
    vectors: Vocabulary = field(default_factory=HashedVocabulary)
    case: Case = "kept"

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Lexicon":
        vocabularies = {name: saved_vocabulary(saved[name]) for name in _VOCABULARIES}
        return cls(**vocabularies, case=saved.get("case", "kept"))

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name).hashed().entries for name in _VOCABULARIES} | {"case": self.case}

    def extended(self, sentences: Sequence[Sequence[str]]) -> "Lexicon":
        text = _Text(marked(sentences, self.case))
        counts = np.bincount(text.tokens).tolist()
        pairs, places = text.pairs()
        pair_counts = np.bincount(places[:, 0] + 1)[1:].tolist()
        # In text that has words, one-character neighbours are rare and say little.
        has_pairs = sum(pair_counts) > 0.2 * len(text.tokens)
        cue_counts: Counter[str] = Counter()
        for words in forms_of(text.words, self.case):
            cue_counts |= Counter(chain(*cues_of(words, text.keys)))
        return replace(
            self,
            words=self.words.hashed().extended(_totals(text.keys, counts), 1, MOST_ENTRIES),
            cues=self.cues.hashed().extended(cue_counts, 2, MOST_ENTRIES),
            pairs=self.pairs.hashed().extended(_totals(pairs, pair_counts), 2, MOST_ENTRIES)
            if has_pairs
            else self.pairs,
        )

    def encode(self, sentences: Sequence[Sequence[str]]) -> Features:
        return self._features(_Text(marked(sentences, self.case)))

    def encode_every_form(self, sentences: Sequence[Sequence[str]]) -> tuple[Features, np.ndarray]:
        """The sentences' features, with other forms among their words; and (forms, U) each word's index in each."""
        text = _Text(marked(sentences, self.case))
        every = self._features(_Text(forms_of(text.distinct, self.case)))  # The first keep their indices.
        features = self._features(text)._replace(words=every.words, cues=every.cues, vectors=every.vectors)
        return features, every.tokens.reshape(-1, len(text.distinct))

    def _features(self, text: _Text) -> Features:
        pairs, places = text.pairs()
        return Features(
            self.words.lookup(text.keys)[:, None],
            np.stack([self.cues.lookup(cues) for cues in cues_of(text.words, text.keys)], 1),
            rows_in_any_case(self.vectors, text.spellings),
            text.tokens,
            np.append(self.pairs.lookup(pairs), UNKNOWN)[places],
            text.lengths,
        )


def _totals(strings: Iterable[str], counts: Iterable[int]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for string, count in zip(strings, counts, strict=True):
        totals[string] += count
    return totals
