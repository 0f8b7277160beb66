"""Split text into words, subwords or characters in a way that can be undone, for models that also write text."""

import io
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
from seqwise.features.text.tokenizer import UNSPACED, Tokenizer
from seqwise.features.text.vocabulary import END, Vocabulary

Unit = Literal["word", "subword", "char"]

END_TOKEN = ""  # No text can be mistaken for it.

UNKNOWN_WORD = "<unk>"  # what tokenised corpora call the words that their makers left out
_GLUE = "\n"  # on the side of a word where no space goes; a line never holds one
# SentencePiece's mark for a space, and our stand-in for that mark itself
_SPACE = "▁"
_ESCAPED_SPACE = "\U0010fffd"
_UNSPACED = re.compile(f"[{UNSPACED}\uff00-\uffef]")
_TYPED_WORDS = Tokenizer(joins_hyphens=True)
_WORDS = Tokenizer(joins_hyphens=True, joins_clitics=True)

log = logging.getLogger(__name__)


def warn_of_unknown(tokens: Iterable[str]) -> None:
    if unknown := list(dict.fromkeys(tokens)):
        log.warning("The model does not know these: %s", " ".join(unknown[:20]) + " ..." * (len(unknown) > 20))


def is_tokenized(lines: Sequence[str]) -> bool:
    """Whether white space already separates words from each other and from punctuation."""
    text = " ".join(lines)[:1_000_000]
    chunks = text.count(" ") + 1
    marks = (
        len(re.findall(r"\w[,!?;:](?!\S)", text))
        + sum(bool(re.search(r"\w{4}\.\s*$", line)) for line in lines[:1000]) / 2
    )
    return marks <= 0.002 * chunks and len(_UNSPACED.findall(text)) <= 3 * chunks


@dataclass(frozen=True)
class ReversibleTokenizer:
    unit: Unit
    tokenized: bool = False  # Words are whatever white space separates.
    subwords: bytes = b""  # a SentencePiece model
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary([END_TOKEN]))

    @classmethod
    def learned(cls, unit: Unit, lines: Sequence[str], size: int, threads: int | None) -> Self:
        """A way to split text like these lines, so far with no vocabulary. `size` is the number of subwords."""
        if unit != "subword":
            return cls(unit, unit == "word" and is_tokenized(lines))
        from sentencepiece import SentencePieceTrainer

        pieces = [
            line[at : at + 1000].replace(_SPACE, _ESCAPED_SPACE) for line in lines for at in range(0, len(line), 1000)
        ]
        SentencePieceTrainer.train(
            sentence_iterator=iter([*pieces, "a"]),
            model_writer=(model := io.BytesIO()),
            model_type="bpe",
            vocab_size=max(size, len(set("".join(pieces))) + 100),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            bos_id=-1,
            eos_id=-1,
            num_threads=threads or 2,
            minloglevel=2,
        )
        return cls(unit, subwords=_without_private_pieces(model.getvalue(), lines))

    def to_dict(self) -> tuple[dict[str, Any], np.ndarray]:
        """What goes in a model's manifest, and what goes among its arrays."""
        facts = {"unit": self.unit, "tokenized": self.tokenized, "tokens": self.vocabulary.entries}
        return facts, np.frombuffer(self.subwords, np.uint8)

    @classmethod
    def from_dict(cls, facts: dict[str, Any], subwords: np.ndarray) -> Self:
        return cls(facts["unit"], facts["tokenized"], subwords.tobytes(), Vocabulary(facts["tokens"]))

    def knowing(self, counts: Counter[str], most: int) -> Self:
        """With the commonest new tokens added to the vocabulary."""
        if self.unit == "subword":  # All are kept, with their characters, which an unknown piece falls back on.
            counts = counts + Counter(sorted(set("".join(counts))))
            most = len(counts)
        return replace(self, vocabulary=self.vocabulary.extended(counts, 1, most))

    def split(self, lines: Sequence[str]) -> list[Sequence[str]]:
        if self.unit == "char":
            return list(lines)
        if self.unit == "word":
            return list(map(self._tokenized_words if self.tokenized else _glued_words, lines))
        escaped = [line.replace(_SPACE, _ESCAPED_SPACE) for line in lines]
        return [self._spelled_out(pieces) for pieces in self._processor.encode(escaped, out_type=str, num_threads=1)]

    def encode(self, lines: Sequence[Sequence[str]]) -> Ragged:
        """Lines that have been split, each with an END after it."""
        lengths = np.fromiter(map(len, lines), np.int64)
        ids = np.insert(self.vocabulary.lookup(chain.from_iterable(lines)), np.cumsum(lengths), END)
        return Ragged(ids, lengths + 1)

    def token(self, row: int) -> str:
        return self.vocabulary.entries[row - 1]

    def spell(self, token: str, previous: str = END_TOKEN) -> str:
        """The text that `token` adds after `previous`."""
        if self.unit == "char":
            return token
        if self.unit == "subword":
            text = token.replace(_SPACE, " ").replace(_ESCAPED_SPACE, _SPACE)
            return text if previous else text.removeprefix(" ")
        is_glued = previous.endswith(_GLUE) or token.startswith(_GLUE)
        is_unspaced = not self.tokenized and (_UNSPACED.match(token) or _UNSPACED.match(previous[-1:]))
        return " " * bool(token and previous and not (is_glued or is_unspaced)) + token.strip(_GLUE)

    def whole_words(self) -> list[str]:
        """Return the word that each entry of the vocabulary is, or an empty string if it can only be part of one."""
        words = []
        for token in self.vocabulary.entries:
            is_word = self.unit == "word" or token.startswith(_SPACE) or _UNSPACED.match(token)
            words.append(self.spell(token).strip() if is_word else "")
        return words

    def spellings(self, tokens: Sequence[str]) -> list[str]:
        return list(map(self.spell, tokens, chain([END_TOKEN], tokens)))

    def words_in(self, tokens: Sequence[str]) -> tuple[list[str], list[list[int]]]:
        """The words that they spell, and the places of each one's tokens. A Chinese character is a word."""
        words = [""]
        places = [list[int]()]
        is_open = False
        for place, piece in enumerate(self.spellings(tokens)):
            if words[-1] and (piece[:1].isspace() or not is_open or _UNSPACED.match(piece)):
                words.append("")
                places.append([])
            if piece.strip():
                words[-1] += piece.strip()
                places[-1].append(place)
            is_open = not (_UNSPACED.match(piece[-1:]) or piece[-1:].isspace())
        return (words, places) if words[-1] else (words[:-1], places[:-1])

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(self.spellings([self.token(row) for row in ids]))

    def _tokenized_words(self, line: str) -> list[str]:
        """Text that is typed has capitals and attached punctuation, which a tokenised corpus may lack."""
        known = self.vocabulary.rows
        words = line.split()
        if len(known) <= 1 or all(map(known.__contains__, words)):
            return words
        pieces = []
        for word in words:
            is_whole = word in known or word.lower() in known or word == UNKNOWN_WORD
            pieces += [word] if is_whole else _TYPED_WORDS.split(word)
        return [piece.lower() if piece not in known and piece.lower() in known else piece for piece in pieces]

    @cached_property
    def _processor(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=self.subwords)

    @cached_property
    def _pieces(self) -> frozenset[str]:
        """Those that a line may be split into: once there is a vocabulary, only the ones in it."""
        if len(self.vocabulary) > 2:
            return frozenset(self.vocabulary.entries)
        return frozenset(self._processor.id_to_piece(list(range(1, len(self._processor)))))

    def _spelled_out(self, pieces: list[str]) -> list[str]:
        """An unknown piece becomes its characters, each of which may be known."""
        if self._pieces.issuperset(pieces):
            return pieces
        return [part for piece in pieces for part in ([piece] if piece in self._pieces else piece)]


def _without_private_pieces(subwords: bytes, lines: Sequence[str]) -> bytes:
    """Where few words repeat, SentencePiece makes a piece of every word, even of a password that one line has."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(subwords)
    text = "".join(f" {line}\n" for line in lines).replace(_SPACE, _ESCAPED_SPACE).replace(" ", _SPACE)

    def is_shared(piece: str) -> bool:
        first = text.find(piece)
        return first >= 0 and text.find(piece, text.index("\n", first)) >= 0

    for index, entry in reversed(list(enumerate(model.pieces))):
        if entry.type == entry.NORMAL and len(entry.piece) > 1 and not is_shared(entry.piece):
            del model.pieces[index]
    return model.SerializeToString()


def _glued_words(line: str) -> list[str]:
    """`(so),` is three tokens around its word, and they remember the side on which they touch it."""
    tokens = []
    for chunk in line.split():
        if chunk.isascii() and chunk.isalnum():
            tokens.append(chunk)
            continue
        pieces = _WORDS.split(chunk)
        core = next((index for index, piece in enumerate(pieces) if piece[0].isalnum()), 0)
        for index, piece in enumerate(pieces):
            is_free = index == core or _UNSPACED.match(piece) or (index > core and _UNSPACED.match(pieces[index - 1]))
            tokens.append(piece if is_free else piece + _GLUE if index < core else _GLUE + piece)
    return tokens
