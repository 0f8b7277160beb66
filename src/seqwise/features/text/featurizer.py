"""The front end for text, in any language."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged
from seqwise.features.featurizer import Featurizer, check_lengths, check_text, hashed_ngrams
from seqwise.features.text.tokenizer import Tokenizer, bounds_in
from seqwise.features.text.vocabulary import HashedVocabulary, Vocabulary, numbered, rows_in_any_case, saved_vocabulary
from seqwise.io.unicode import all_plain

MOST_WORDS = 60_000
MOST_CUES = 30_000

WORD, STEM, ENDING, VECTOR = range(4)  # a token's columns
_VOCABULARIES = ("words", "cues", "vectors")
_ENGLISH = {"the", "and", "you", "my", "it", "this", "not", "what", "n't"}
_LONG_NUMBER = re.compile(r"\d{4}")


@dataclass(frozen=True)
class TextFeaturizer(Featurizer):
    unit = "tokens"
    has_parts = True

    by_character: bool = False
    longest_ngram: int = 2
    ignores_apostrophes: bool = False  # "isnt" is read as "isn't" is
    words: Vocabulary = field(default_factory=HashedVocabulary)
    cues: Vocabulary = field(default_factory=HashedVocabulary)
    vectors: Vocabulary = field(default_factory=HashedVocabulary)

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        """Names, codes and proteins are single words that seldom repeat, so they are read by character."""
        sample = list(map(Tokenizer().split, texts[:: 1 + len(texts) // 2000]))
        tokens = list(chain.from_iterable(sample))
        by_character = len(tokens) < 2.5 * len(sample) and len(set(tokens)) > 0.5 * len(tokens)
        are_characters = sum(map(len, tokens)) < 1.5 * len(tokens)
        longest_ngram = 4 if by_character else 3 if are_characters else 2
        is_english = not _ENGLISH.isdisjoint(map(str.lower, tokens))
        return cls(by_character, longest_ngram, ignores_apostrophes=is_english and not by_character)

    @classmethod
    def from_dict(cls, bundle: Bundle, threads: int | None) -> Self:
        saved = bundle.preprocessor["front_end"]
        text = cls(**saved | {name: saved_vocabulary(saved[name]) for name in _VOCABULARIES})
        bundle.check_rows("reader.words.weight", len(text.words), "words")
        bundle.check_rows("reader.cues.weight", len(text.cues), "cues")
        bundle.check_rows("reader.vectors", len(text.vectors), "vectors")
        return text

    def to_dict(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return values | {name: values[name].hashed().entries for name in _VOCABULARIES}

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(by_character=self.by_character, splits_bare_clitics=self.ignores_apostrophes)

    def count(self, texts: Sequence[str]) -> Counter[str]:
        """How many of the texts have each token."""
        return Counter(chain.from_iterable(map(dict.fromkeys, map(self._tokenizer.split, texts))))

    def extended(self, counts: Counter[str]) -> Self:
        words: Counter[str] = Counter()
        for key, count in zip(self._keys(all_plain(list(counts))), counts.values(), strict=True):
            # One text's card or telephone number teaches nothing, and trying all numbers would find it by its hash.
            if count > 1 or not _LONG_NUMBER.search(key):
                words[key] += count
        cues = Counter(chain(*_cues(list(words))))
        return replace(
            self,
            words=self.words.hashed().extended(words, 1, MOST_WORDS),
            cues=self.cues.hashed().extended(cues, 2, MOST_CUES),
        )

    def checked(self, item: Any, place: str) -> str:
        return check_text(item, place)

    def encode(self, items: Sequence[str]) -> Ragged:
        """Each distinct token is looked at once."""
        texts = list(map(self._tokenizer.split, items))
        distinct, tokens = numbered(chain.from_iterable(texts))
        spellings = all_plain(distinct)
        keys = self._keys(spellings)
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

    def _keys(self, spellings: list[str]) -> list[str]:
        if self.ignores_apostrophes:
            return [word.lower().replace("'", "") for word in spellings]
        return list(map(str.lower, spellings))


def _cues(words: list[str]) -> tuple[list[str], list[str]]:
    """A word's stem and ending carry over to forms of it that were never seen."""
    return [word[:5] for word in words], [" " + word[-3:] for word in words]
