"""The featurizer of whole texts, in any language: a tokenizer, and a row of features for each token."""

from collections.abc import Iterator, Sequence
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

WORD, STEM, ENDING, VECTOR, FROZEN = range(5)  # The columns of a step. A frozen embedder's vector fills the rest.

_ENCODED_PASSAGE_LENGTH = 32  # The encoder reads a passage once for each of its words.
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
    def fit(cls, texts: Sequence[str], *, needs_words: bool = False) -> Self:
        """Choose how to split such texts. The featurizer knows no words until `with_words_of` is called."""
        step = 1 + len(texts) // _SAMPLE_TEXTS
        sample = list(map(Tokenizer().split, texts[::step]))
        tokens = list(chain.from_iterable(sample))
        # Names, codes and proteins are single words that seldom repeat, so they are read by character.
        are_single_words = len(tokens) < _SINGLE_WORD_TOKENS * len(sample)
        seldom_repeat = len(set(tokens)) > _SELDOM_REPEATED_SHARE * len(tokens)
        are_single_characters = sum(map(len, tokens)) < _SINGLE_CHARACTER_LENGTH * len(tokens)
        by_character = are_single_words and seldom_repeat and not needs_words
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
        words = WordFeaturizer.from_dict(saved, StemsAndEndings(ignores_apostrophes), bundle, threads)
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

    @property
    def chunk_size(self) -> int:
        return self.words.chunk_size

    def summary(self) -> dict[str, Any]:
        return self.words.summary()

    def add_to(self, bundle: Bundle) -> None:
        self.words.add_to(bundle)

    def check(self, item: Any, place: str) -> str:
        return check_text(item, place)

    def encode(self, items: Sequence[str]) -> Ragged:
        return self._encode(self.split(items))

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        ids = batch.values[:, :FROZEN]
        if not self.words.frozen_size:
            return Ragged(ids, batch.lengths), 1
        steps = np.concatenate([ids, frozen_in(batch).values], 1, dtype=np.float32)  # float32 holds the ids exactly.
        return Ragged(steps, batch.lengths), 1

    def sentence_vectors(self, batch: Ragged) -> np.ndarray:
        if not self.words.is_contextual:
            return super().sentence_vectors(batch)
        sums = np.array([words.sum(0, dtype=np.float32) for words in frozen_in(batch).split()])
        return sums / batch.lengths.clip(1)[:, None].astype(np.float32)

    def leaving_one_out(self, item: str) -> Iterator[Ragged]:
        if not self.words.is_contextual:
            yield from super().leaving_one_out(item)
            return
        # Every other word's vector tells of the word that is left out, so the encoder must read the rest anew.
        (words,) = self.split([item])
        passages, _ = Ragged.of([np.array(words, object)]).cut(_ENCODED_PASSAGE_LENGTH)
        for passage in passages.split():
            variants = [passage, *(np.delete(passage, position) for position in range(len(passage)))]
            yield self._encode([variant.tolist() for variant in variants])

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        word_ngrams = hashed_ngrams(ids_in(batch, WORD), range(1, self.longest_ngram + 1))
        stems = hashed_ngrams(ids_in(batch, STEM), [1], salt=1)
        return word_ngrams + stems

    def parts(self, item: str) -> list[tuple[int, int]]:
        starts, ends = bounds_in(item, self._tokenizer.split(item))
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def _encode(self, sentences: Sentences) -> Ragged:
        """Return a row for each token: its ids, then the bytes of its frozen vector. One array is easy to batch."""
        check_lengths(np.fromiter(map(len, sentences), np.int64), self.unit)
        features = self.words.encode(sentences)
        by_word = np.column_stack([features.words, features.affixes, features.vectors]).astype(np.int32)
        rows = by_word.take(features.tokens, 0)
        if self.words.frozen_size:
            rows = np.concatenate([rows, features.frozen.view(np.int32)], 1)
        return Ragged(rows, features.lengths)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(by_character=self.by_character, splits_bare_clitics=self.ignores_apostrophes)


def ids_in(encoded: Ragged, column: int) -> Ragged:
    """Return one column of encoded texts."""
    return Ragged(encoded.values[:, column], encoded.lengths)


def frozen_in(encoded: Ragged) -> Ragged:
    """Return the frozen vectors (N, D) of encoded texts."""
    return Ragged(encoded.values[:, FROZEN:].view(np.float16), encoded.lengths)
