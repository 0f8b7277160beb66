"""The featurizer of tokenised text, which the tagger and the classifier share."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.settings import FrozenVectorSettings
from seqwise.data.batches import CHUNK_SIZE, Ragged, starts_of
from seqwise.features.embedders import (
    FrozenEmbedder,
    embedder_from_dict,
    embedder_to_dict,
    fit_embedder,
)
from seqwise.features.text.affixes import Spelling
from seqwise.features.text.casing import MARK, Case, case_variants, mark_caseless
from seqwise.features.text.vectors import choose_vectors
from seqwise.features.text.vocabulary import (
    UNKNOWN,
    HashedVocabulary,
    Vocabulary,
    numbered,
    rows_in_any_case,
    saved_vocabulary,
)
from seqwise.io.unicode import all_plain

Sentences = Sequence[Sequence[str]]

_LONG_NUMBER = re.compile(r"(?!0+\b)\d{4}")  # Zeros alone are what a tagger makes of any number.
_LEAST_COUNT = 2  # of an affix or a pair of characters, for it to get a row
_LEAST_PAIR_SHARE = 0.2  # of the tokens. In text that has words, one-character neighbours are rare and say little.


class WordFeatures(NamedTuple):
    """These are rows of the vocabularies. They are looked up for the U distinct words, not for all N tokens."""

    words: np.ndarray  # (U, 1)
    affixes: np.ndarray  # (U, kinds)
    vectors: np.ndarray  # (U,)
    tokens: np.ndarray  # (N,) which of the distinct words each token is
    pairs: np.ndarray  # (N, 2) a character with the one before, and with the one after
    lengths: np.ndarray  # (B,)
    frozen: np.ndarray  # (N, D) in float16, from the frozen embedder. Without one, D is 0.

    def select(self, rows: np.ndarray, lengths: np.ndarray, words: np.ndarray | None = None) -> "WordFeatures":
        """Return the tokens at `rows` as a batch of sequences with these `lengths`, or other `words` in their place."""
        if words is None:
            words = self.tokens[rows]
        used, tokens = np.unique(words, return_inverse=True)
        return WordFeatures(
            self.words[used],
            self.affixes[used],
            self.vectors[used],
            tokens,
            self.pairs[rows],
            lengths,
            self.frozen[rows],
        )

    def graph_inputs(self) -> tuple[np.ndarray, ...]:
        """Return the arrays that the tagger's graph takes, in the order of `TagNetwork.forward`."""
        inputs = (self.words, self.affixes, self.vectors, self.tokens, self.pairs, self.lengths)
        has_frozen_embedder = self.frozen.shape[1] > 0
        return (*inputs, self.frozen.astype(np.float32)) if has_frozen_embedder else inputs


@dataclass(frozen=True)
class WordFeaturizer:
    """Looks each token up as a word, by its affixes, with its neighbours, and among pretrained vectors."""

    spelling: Spelling
    words: Vocabulary = field(default_factory=HashedVocabulary)
    affixes: Vocabulary = field(default_factory=HashedVocabulary)
    pairs: Vocabulary = field(default_factory=HashedVocabulary)
    vectors: Vocabulary = field(default_factory=HashedVocabulary)
    case: Case = "kept"
    embedder: FrozenEmbedder | None = None

    @property
    def frozen_size(self) -> int:
        return 0 if self.embedder is None else self.embedder.size

    @property
    def is_contextual(self) -> bool:
        return self.embedder is not None and self.embedder.is_contextual

    @property
    def chunk_size(self) -> int:
        """How many characters to predict on at once. An encoder's vectors take far more memory than ids."""
        return CHUNK_SIZE // 5 if self.is_contextual else CHUNK_SIZE

    def fit(self, sentences: Sentences) -> Self:
        """Return a featurizer that also knows the words of these sentences. Known words keep their rows."""
        text = self._distinct_words(sentences)
        word_counts = _totals(text.keys, np.bincount(text.tokens).tolist())
        for word, count in list(word_counts.items()):
            # One record's card or telephone number teaches nothing, and trying all numbers would find it by its hash.
            if count == 1 and _LONG_NUMBER.search(word):
                del word_counts[word]
        affix_counts = self._affix_counts(text, word_counts)
        pair_counts = self._pair_counts(text)
        return replace(
            self,
            words=self.words.hashed().extended(word_counts, 1, self.spelling.most_words),
            affixes=self.affixes.hashed().extended(affix_counts, _LEAST_COUNT, self.spelling.most_affixes),
            pairs=self.pairs.hashed().extended(pair_counts, _LEAST_COUNT, self.spelling.most_words),
        )

    def with_pretrained(self, sentences: Sentences, settings: FrozenVectorSettings) -> tuple[Self, np.ndarray]:
        """Return a featurizer with the embedder or the file that `--vectors` names, and the file's table (V, D)."""
        no_table = np.zeros((1, 0), np.float32)
        if settings.vectors is None:
            return self, no_table
        if embedder := fit_embedder(sentences, settings):
            return replace(self, embedder=embedder), no_table
        counts = Counter(chain.from_iterable(sentences))
        vocabulary, table = choose_vectors(counts, settings.vectors, settings.vector_words)
        return replace(self, vectors=vocabulary), table

    def encode(self, sentences: Sentences) -> WordFeatures:
        return self._features(self._distinct_words(sentences))

    def encode_with_case_variants(self, sentences: Sentences) -> tuple[WordFeatures, np.ndarray]:
        """Return features whose words include each one's other cases, and (variants, U) each word's index in each."""
        text = self._distinct_words(sentences)
        # The words as written are the first variant, so they keep their indices.
        variants = _DistinctWords(case_variants(text.written, self.case), self.spelling)
        words, affixes, vectors = self._look_up(variants)
        features = self._features(text)._replace(words=words, affixes=affixes, vectors=vectors)
        return features, variants.tokens.reshape(-1, len(text.written))

    def frozen_without_case(self, sentences: Sentences) -> np.ndarray | None:
        """Return the frozen vectors (N, D) of the sentences in lower case, if those differ from the usual ones."""
        if self.embedder is None or not self.embedder.is_cased or self.case != "marked":
            return None
        return self.embedder.encode([list(map(str.lower, words)) for words in sentences])

    def to_dict(self) -> dict[str, Any]:
        saved: dict[str, Any] = {
            "words": self.words.hashed().entries,
            "cues": self.affixes.hashed().entries,
            "vectors": self.vectors.hashed().entries,
        }
        if self.spelling.has_pairs:
            saved["pairs"] = self.pairs.hashed().entries
        if self.case != "kept":
            saved["case"] = self.case
        if self.embedder is not None:
            saved["embedder"] = embedder_to_dict(self.embedder)
        return saved

    def summary(self) -> dict[str, Any]:
        """Return what `info` says of the frozen embedder."""
        return {} if self.embedder is None else self.embedder.summary()

    def add_to(self, bundle: Bundle) -> None:
        """Add the frozen embedder's weights and graphs to a model."""
        if self.embedder is not None:
            self.embedder.add_to(bundle)

    @classmethod
    def from_dict(cls, saved: dict[str, Any], spelling: Spelling, bundle: Bundle, threads: int | None) -> Self:
        return cls(
            spelling,
            words=saved_vocabulary(saved["words"]),
            affixes=saved_vocabulary(saved["cues"]),
            pairs=saved_vocabulary(saved.get("pairs", [])),
            vectors=saved_vocabulary(saved["vectors"]),
            case=saved.get("case", "kept"),
            embedder=embedder_from_dict(saved["embedder"], bundle, threads) if "embedder" in saved else None,
        )

    def _distinct_words(self, sentences: Sentences) -> "_DistinctWords":
        return _DistinctWords(mark_caseless(sentences, self.case), self.spelling)

    def _affix_counts(self, text: "_DistinctWords", known: Counter[str]) -> Counter[str]:
        """Count the distinct words that have each affix, in the letter case where most do."""
        if self.case == "kept":
            keys = list(known)
            return Counter(chain(*self.spelling.affixes(keys, keys)))
        counts: Counter[str] = Counter()
        for words in case_variants(text.normalised, self.case):
            counts |= Counter(chain(*self.spelling.affixes(words, text.keys)))
        return counts

    def _pair_counts(self, text: "_DistinctWords") -> Counter[str]:
        if not self.spelling.has_pairs:
            return Counter()
        pairs, indices = text.character_pairs()
        counts = np.bincount(indices[:, 0] + 1)[1:].tolist()  # The first bin is for tokens that end no pair.
        if sum(counts) <= _LEAST_PAIR_SHARE * len(text.tokens):
            return Counter()
        return _totals(pairs, counts)

    def _features(self, text: "_DistinctWords") -> WordFeatures:
        count = len(text.tokens)
        if self.pairs.entries:
            strings, indices = text.character_pairs()
            pair_rows = np.append(self.pairs.lookup(strings), UNKNOWN)  # The index -1 finds the UNKNOWN.
            pairs = pair_rows[indices]
        else:
            pairs = np.full((count, 2), UNKNOWN)
        words, affixes, vectors = self._look_up(text)
        return WordFeatures(words, affixes, vectors, text.tokens, pairs, text.lengths, self._frozen(text))

    def _frozen(self, text: "_DistinctWords") -> np.ndarray:
        """Return the frozen vectors (N, D). The embedder gets lower case wherever case is not to count."""
        if self.embedder is None:
            return np.zeros((len(text.tokens), 0), np.float16)
        distinct = text.unmarked if self.spelling.has_case else list(map(str.lower, text.unmarked))
        if not self.embedder.is_contextual:
            return self.embedder.encode([distinct]).take(text.tokens, 0)
        sentences = Ragged(np.array(distinct, object)[text.tokens], text.lengths).split()
        return self.embedder.encode([words.tolist() for words in sentences])

    def _look_up(self, text: "_DistinctWords") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        words = self.words.lookup(text.keys)[:, None]
        affixes_by_kind = self.spelling.affixes(text.normalised, text.keys)
        affixes = np.stack([self.affixes.lookup(strings) for strings in affixes_by_kind], 1)
        vectors = rows_in_any_case(self.vectors, text.unmarked)
        return words, affixes, vectors


class _DistinctWords:
    """Holds sentences as their distinct words, and which of those each token is."""

    def __init__(self, sentences: Sentences, spelling: Spelling) -> None:
        self.written, self.tokens = numbered(chain.from_iterable(sentences))
        self.lengths = np.fromiter(map(len, sentences), np.int64)
        self.normalised = all_plain(self.written)
        self.unmarked = list(map(str.removeprefix, self.normalised, repeat(MARK)))
        self.keys = spelling.keys(self.unmarked)

    def character_pairs(self) -> tuple[list[str], np.ndarray]:
        """Return the distinct pairs of neighbouring one-character tokens, and (N, 2) indices into them, or -1."""
        is_character = np.array([len(key) == 1 for key in self.keys], bool)[self.tokens]
        ends_pair = is_character & np.roll(is_character, 1)
        sentence_starts = starts_of(self.lengths)[self.lengths > 0]
        ends_pair[sentence_starts] = False
        codes = np.roll(self.tokens, 1) * len(self.keys) + self.tokens  # one number for a token and the one before
        distinct, inverse = np.unique(codes[ends_pair], return_inverse=True)
        with_previous = np.full(len(self.tokens), -1)
        with_previous[ends_pair] = inverse
        with_next = np.roll(with_previous, -1)
        firsts, seconds = np.divmod(distinct, len(self.keys))
        pairs = [self.keys[a] + self.keys[b] for a, b in zip(firsts.tolist(), seconds.tolist(), strict=True)]
        return pairs, np.stack([with_previous, with_next], 1)


def _totals(strings: Iterable[str], counts: Iterable[int]) -> Counter[str]:
    """Add up the counts of equal strings."""
    totals: Counter[str] = Counter()
    for string, count in zip(strings, counts, strict=True):
        totals[string] += count
    return totals
