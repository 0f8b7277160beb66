"""Split text into words, subwords or characters in a way that can be undone, for models that also generate text."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.features.text.subwords import SPACE, escape_space_marks, restore_spaces, train_subwords
from seqwise.features.text.tokenizer import UNSPACED, Tokenizer
from seqwise.features.text.vocabulary import END, Vocabulary

Unit = Literal["word", "subword", "char"]

END_TOKEN = ""  # No text can be mistaken for it.

UNKNOWN_WORD = "<unk>"  # what tokenised corpora call the words that their makers left out
_GLUE = "\n"  # on the side of a word where no space goes; a line never holds one
_UNSPACED = re.compile(f"[{UNSPACED}\uff00-\uffef]")
_TYPED_WORDS = Tokenizer(joins_hyphens=True)
_WORDS = Tokenizer(joins_hyphens=True, joins_clitics=True)
_MOST_LISTED = 20  # unknown tokens in a warning

_SAMPLE_CHARACTERS = 1_000_000
_SAMPLE_LINES = 1000
# For each word between spaces, tokenised text has at most this many
_MOST_ATTACHED_MARKS = 0.002  # punctuation marks that touch a word,
_MOST_UNSPACED = 3  # and characters of a script without spaces.

log = logging.getLogger(__name__)


def warn_of_unknown(tokens: Iterable[str]) -> None:
    unknown = list(dict.fromkeys(tokens))
    if not unknown:
        return
    listed = " ".join(unknown[:_MOST_LISTED])
    if len(unknown) > _MOST_LISTED:
        listed += " ..."
    log.warning("The model does not know these: %s", listed)


def is_tokenized(lines: Sequence[str]) -> bool:
    """Return whether white space already separates words from each other and from punctuation."""
    text = " ".join(lines)[:_SAMPLE_CHARACTERS]
    words = text.count(" ") + 1
    attached_marks = len(re.findall(r"\w[,!?;:](?!\S)", text))
    # A full stop may belong to an abbreviation, so it counts only after a long word that ends a line, and only half.
    attached_stops = sum(1 for line in lines[:_SAMPLE_LINES] if re.search(r"\w{4}\.\s*$", line))
    if attached_marks + attached_stops / 2 > _MOST_ATTACHED_MARKS * words:
        return False
    return len(_UNSPACED.findall(text)) <= _MOST_UNSPACED * words


@dataclass(frozen=True)
class ReversibleTokenizer:
    unit: Unit
    tokenized: bool = False  # Words are whatever white space separates.
    subwords: bytes = b""  # a SentencePiece model
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary([END_TOKEN]))

    @classmethod
    def fit(cls, unit: Unit, lines: Sequence[str], size: int, threads: int | None) -> Self:
        """Return a tokenizer for text like these lines, so far with no vocabulary. `size` is the number of subwords."""
        if unit == "subword":
            return cls(unit, subwords=train_subwords(lines, size, threads))
        if unit == "word":
            return cls(unit, tokenized=is_tokenized(lines))
        return cls(unit)

    def to_dict(self) -> tuple[dict[str, Any], np.ndarray]:
        """Return what goes in a model's manifest, and what goes among its arrays."""
        saved = {"unit": self.unit, "tokenized": self.tokenized, "tokens": self.vocabulary.entries}
        return saved, np.frombuffer(self.subwords, np.uint8)

    @classmethod
    def from_dict(cls, saved: dict[str, Any], subwords: np.ndarray) -> Self:
        return cls(saved["unit"], saved["tokenized"], subwords.tobytes(), Vocabulary(saved["tokens"]))

    def extended(self, counts: Counter[str], most: int) -> Self:
        """Return a tokenizer whose vocabulary also has the `most` commonest new tokens."""
        if self.unit == "subword":  # All are kept, with their characters, which an unknown piece falls back on.
            characters = sorted(set("".join(counts)))
            counts = counts + Counter(characters)
            most = len(counts)
        return replace(self, vocabulary=self.vocabulary.extended(counts, 1, most))

    def split(self, lines: Sequence[str]) -> list[Sequence[str]]:
        if self.unit == "char":
            return list(lines)
        if self.unit == "word":
            split_line = self._tokenized_words if self.tokenized else _glued_words
            return list(map(split_line, lines))
        escaped = list(map(escape_space_marks, lines))
        split_lines = self._processor.encode(escaped, out_type=str, num_threads=1)
        return [self._with_character_fallback(pieces) for pieces in split_lines]

    def encode(self, lines: Sequence[Sequence[str]]) -> Ragged:
        """Return the ids of lines that have been split, each with an END after it."""
        lengths = np.fromiter(map(len, lines), np.int64)
        ids = self.vocabulary.lookup(chain.from_iterable(lines))
        with_ends = np.insert(ids, np.cumsum(lengths), END)
        return Ragged(with_ends, lengths + 1)

    def token(self, row: int) -> str:
        return self.vocabulary.entries[row - 1]

    def spell(self, token: str, previous: str = END_TOKEN) -> str:
        """Return the text that `token` adds after `previous`."""
        if self.unit == "char":
            return token
        if self.unit == "subword":
            text = restore_spaces(token)
            return text if previous else text.removeprefix(" ")
        text = token.strip(_GLUE)
        if not token or not previous:
            return text
        if previous.endswith(_GLUE) or token.startswith(_GLUE):
            return text
        if not self.tokenized and (_UNSPACED.match(token) or _UNSPACED.match(previous[-1])):
            return text
        return " " + text

    def whole_words(self) -> list[str]:
        """Return the word that each entry of the vocabulary is, or an empty string if it can only be part of one."""
        words = []
        for token in self.vocabulary.entries:
            is_word = self.unit == "word" or token.startswith(SPACE) or _UNSPACED.match(token)
            words.append(self.spell(token).strip() if is_word else "")
        return words

    def spellings(self, tokens: Sequence[str]) -> list[str]:
        """Return the text that each token adds to those before it."""
        previous_tokens = chain([END_TOKEN], tokens)
        return list(map(self.spell, tokens, previous_tokens))

    def words_in(self, tokens: Sequence[str]) -> tuple[list[str], list[list[int]]]:
        """Return the words that the tokens spell, and the positions of each word's tokens.

        A Chinese character is a word.
        """
        words: list[str] = []
        positions: list[list[int]] = []
        is_in_word = False
        for position, piece in enumerate(self.spellings(tokens)):
            if piece[:1].isspace() or _UNSPACED.match(piece):
                is_in_word = False
            if text := piece.strip():
                if not is_in_word:
                    words.append("")
                    positions.append([])
                    is_in_word = True
                words[-1] += text
                positions[-1].append(position)
            if piece[-1:].isspace() or _UNSPACED.match(piece[-1:]):
                is_in_word = False
        return words, positions

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(self.spellings([self.token(row) for row in ids]))

    def _tokenized_words(self, line: str) -> list[str]:
        """Split at white space. Typed text may also have capitals and attached punctuation, which the corpus lacked."""
        known = self.vocabulary.rows
        words = line.split()
        has_vocabulary = len(known) > 1  # The END_TOKEN is always there.
        if not has_vocabulary or all(map(known.__contains__, words)):
            return words
        pieces = []
        for word in words:
            if word in known or word.lower() in known or word == UNKNOWN_WORD:
                pieces.append(word)
            else:
                pieces += _TYPED_WORDS.split(word)
        for index, piece in enumerate(pieces):
            if piece not in known and piece.lower() in known:
                pieces[index] = piece.lower()
        return pieces

    @cached_property
    def _processor(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=self.subwords)

    @cached_property
    def _pieces(self) -> frozenset[str]:
        """Return the pieces that a line may be split into: once there is a vocabulary, only the ones in it."""
        has_vocabulary = len(self.vocabulary.entries) > 1  # The END_TOKEN is always there.
        if has_vocabulary:
            return frozenset(self.vocabulary.entries)
        ids = list(range(1, len(self._processor)))  # 0 is SentencePiece's unknown piece.
        return frozenset(self._processor.id_to_piece(ids))

    def _with_character_fallback(self, pieces: list[str]) -> list[str]:
        """Replace each unknown piece with its characters, each of which may be known."""
        known = self._pieces
        if known.issuperset(pieces):
            return pieces
        tokens = []
        for piece in pieces:
            if piece in known:
                tokens.append(piece)
            else:
                tokens += list(piece)
        return tokens


def _glued_words(line: str) -> list[str]:
    """Split a line into words and punctuation. In `(so),` each sign records the side on which it touches the word."""
    tokens = []
    for chunk in line.split():
        if chunk.isascii() and chunk.isalnum():
            tokens.append(chunk)
            continue
        pieces = _WORDS.split(chunk)
        word_index = _index_of_first_word(pieces)
        for index, piece in enumerate(pieces):
            if index == word_index or _UNSPACED.match(piece):
                tokens.append(piece)
            elif index < word_index:
                tokens.append(piece + _GLUE)
            elif _UNSPACED.match(pieces[index - 1]):  # No space follows such a character anyway.
                tokens.append(piece)
            else:
                tokens.append(_GLUE + piece)
    return tokens


def _index_of_first_word(pieces: list[str]) -> int:
    """Return the index of the first piece that starts with a letter or a digit, or 0 if none does."""
    for index, piece in enumerate(pieces):
        if piece[0].isalnum():
            return index
    return 0
