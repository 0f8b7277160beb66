"""The front end for text, in any language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.spelling import all_plain, plain, rows_in_any_case
from seqwise.data.tokenizer import Tokenizer, bounds_in
from seqwise.data.vocabulary import Vocabulary, numbered
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.classify.front_end import FrontEnd, check_lengths, check_text
from seqwise.tasks.classify.ngrams import hashed_ngrams

MOST_WORDS, MOST_CUES = 60_000, 30_000

WORD, STEM, ENDING, VECTOR = range(4)  # a token's columns


@dataclass(frozen=True)
class Text(FrontEnd):
    unit = "tokens"
    has_parts = True

    by_character: bool = False
    longest_ngram: int = 2
    words: Vocabulary = field(default_factory=Vocabulary)
    cues: Vocabulary = field(default_factory=Vocabulary)
    vectors: Vocabulary = field(default_factory=Vocabulary)

    @classmethod
    def suiting(cls, texts: Sequence[str]) -> Self:
        """Names, codes and proteins are single words that seldom repeat, so they are read by character."""
        sample = list(map(Tokenizer().split, texts[:: 1 + len(texts) // 2000]))
        tokens = list(chain.from_iterable(sample))
        by_character = len(tokens) < 2.5 * len(sample) and len(set(tokens)) > 0.5 * len(tokens)
        are_characters = sum(map(len, tokens)) < 1.5 * len(tokens)
        return cls(by_character, 4 if by_character else 3 if are_characters else 2)

    @classmethod
    def restored(cls, bundle: Bundle, threads: int | None) -> Self:
        saved = bundle.preparation["front_end"]
        words, cues, vectors = (Vocabulary(saved[name]) for name in ("words", "cues", "vectors"))
        return cls(saved["by_character"], saved["longest_ngram"], words, cues, vectors)

    def saved(self) -> dict[str, Any]:
        return {name: getattr(value := getattr(self, name), "entries", value) for name in self.__dataclass_fields__}

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(by_character=self.by_character)

    def count(self, texts: Sequence[str]) -> Counter[str]:
        return Counter(chain.from_iterable(map(self._tokenizer.split, texts)))

    def extended(self, counts: Counter[str]) -> Self:
        words: Counter[str] = Counter()
        for token, count in counts.items():
            words[plain(token).lower()] += count
        cues = Counter(chain(*_cues(list(words))))
        return replace(
            self, words=self.words.extended(words, 1, MOST_WORDS), cues=self.cues.extended(cues, 2, MOST_CUES)
        )

    def checked(self, item: Any, place: str) -> str:
        return check_text(item, place)

    def encode(self, items: Sequence[str]) -> Ragged:
        """Each distinct token is looked at once."""
        texts = list(map(self._tokenizer.split, items))
        distinct, tokens = numbered(chain.from_iterable(texts))
        spellings = all_plain(distinct)
        keys = list(map(str.lower, spellings))
        columns = [
            self.words.lookup(keys),
            *map(self.cues.lookup, _cues(keys)),
            rows_in_any_case(self.vectors, spellings),
        ]
        rows = np.stack(columns, 1, dtype=np.int32).take(tokens, 0)
        return check_lengths(Ragged(rows, np.fromiter(map(len, texts), np.int64)), self.unit)

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        words, stems = (Ragged(batch.values[:, column], batch.lengths) for column in (WORD, STEM))
        return [*hashed_ngrams(words, range(1, self.longest_ngram + 1)), *hashed_ngrams(stems, [1], salt=1)]

    def parts(self, item: str) -> list[tuple[int, int]]:
        starts, ends = bounds_in(item, self._tokenizer.split(item))
        return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _cues(words: list[str]) -> tuple[list[str], list[str]]:
    """A word's stem and ending carry over to forms of it that were never seen."""
    return [word[:5] for word in words], [" " + word[-3:] for word in words]
