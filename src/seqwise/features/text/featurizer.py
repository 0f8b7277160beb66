"""The featurizer of whole texts, in any language: a tokenizer, and a row of features for each token."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.settings import FrozenVectorSettings
from seqwise.data.batches import Ragged
from seqwise.features.featurizer import Featurizer, check_lengths, check_text, hashed_ngrams
from seqwise.features.text.affixes import StemsAndEndings
from seqwise.features.text.tokenizer import Tokenizer, bounds_in
from seqwise.features.text.words import Sentences, WordFeaturizer

WORD, STEM, ENDING, VECTOR, FROZEN = range(5)  # A token's columns. A frozen embedder's vector fills the rest.

_SAMPLE_TEXTS = 2000
_SINGLE_WORD_TOKENS = 2.5  # Texts with fewer tokens than this, on average, are single words.
_SELDOM_REPEATED_SHARE = 0.5  # Tokens seldom repeat if more than this share of them are distinct.
_SINGLE_CHARACTER_LENGTH = 1.5  # Tokens that are shorter than this, on average, are mostly single characters.
_ENGLISH = {"the", "and", "you", "my", "it", "this", "not", "what", "n't"}


@dataclass(frozen=True)
class TextFeaturizer(Featurizer):
    unit = "tokens"
    has_parts = True

    words: WordFeaturizer
    by_character: bool
    longest_ngram: int
    ignores_apostrophes: bool  # "isnt" is read as "isn't" is

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        """Choose how to split such texts. The featurizer knows no words until `with_words_of` is called."""
        step = 1 + len(texts) // _SAMPLE_TEXTS
        sample = list(map(Tokenizer().split, texts[::step]))
        tokens = list(chain.from_iterable(sample))
        # Names, codes and proteins are single words that seldom repeat, so they are read by character.
        are_single_words = len(tokens) < _SINGLE_WORD_TOKENS * len(sample)
        seldom_repeat = len(set(tokens)) > _SELDOM_REPEATED_SHARE * len(tokens)
        are_single_characters = sum(map(len, tokens)) < _SINGLE_CHARACTER_LENGTH * len(tokens)
        by_character = are_single_words and seldom_repeat
        if by_character:
            longest_ngram = 4
        elif are_single_characters:  # as in Chinese
            longest_ngram = 3
        else:
            longest_ngram = 2
        is_english = not _ENGLISH.isdisjoint(map(str.lower, tokens))
        ignores_apostrophes = is_english and not by_character
        words = WordFeaturizer(StemsAndEndings(ignores_apostrophes))
        return cls(words, by_character, longest_ngram, ignores_apostrophes)

    def split(self, texts: Sequence[str]) -> Sentences:
        return list(map(self._tokenizer.split, texts))

    def with_words_of(self, sentences: Sentences) -> Self:
        """Return a featurizer that also knows the words of these sentences."""
        once_each = [list(dict.fromkeys(words)) for words in sentences]  # A word counts once for a text that has it.
        return replace(self, words=self.words.fit(once_each))

    def with_pretrained(self, sentences: Sentences, settings: FrozenVectorSettings) -> tuple[Self, np.ndarray]:
        """Return a featurizer with what the settings ask for, and the table of `--vectors`."""
        words, table = self.words.with_pretrained(sentences, settings)
        return replace(self, words=words), table

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        ignores_apostrophes = saved.get("ignores_apostrophes", False)
        words = WordFeaturizer.from_dict(saved, StemsAndEndings(ignores_apostrophes), bundle.weights)
        bundle.check_rows("reader.words.weight", len(words.words), "words")
        bundle.check_rows("reader.cues.weight", len(words.affixes), "affixes")
        bundle.check_rows("reader.vectors", len(words.vectors), "vectors")
        return cls(words, saved["by_character"], saved["longest_ngram"], ignores_apostrophes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "by_character": self.by_character,
            "longest_ngram": self.longest_ngram,
            "ignores_apostrophes": self.ignores_apostrophes,
            **self.words.to_dict(),
        }

    def arrays(self) -> dict[str, np.ndarray]:
        return self.words.arrays()

    def check(self, item: Any, place: str) -> str:
        return check_text(item, place)

    def encode(self, items: Sequence[str]) -> Ragged:
        features = self.words.encode(self.split(items))
        by_word = np.column_stack([features.words, features.affixes, features.vectors]).astype(np.int32)
        rows = by_word.take(features.tokens, 0)
        if self.words.frozen_size:  # One array is easy to cut and to batch, and float32 holds these ids exactly.
            rows = np.concatenate([rows, features.frozen], 1, dtype=np.float32)
        return check_lengths(Ragged(rows, features.lengths), self.unit)

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        word_ngrams = hashed_ngrams(ids_in(batch, WORD), range(1, self.longest_ngram + 1))
        stems = hashed_ngrams(ids_in(batch, STEM), [1], salt=1)
        return word_ngrams + stems

    def parts(self, item: str) -> list[tuple[int, int]]:
        starts, ends = bounds_in(item, self._tokenizer.split(item))
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(by_character=self.by_character, splits_bare_clitics=self.ignores_apostrophes)


def ids_in(encoded: Ragged, column: int) -> Ragged:
    """Return one column of encoded texts, as whole numbers."""
    return Ragged(encoded.values[:, column].astype(np.int32, copy=False), encoded.lengths)
