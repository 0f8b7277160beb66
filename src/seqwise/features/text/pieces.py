"""A pretrained encoder's own tokenizer, which splits words into pieces, and a table with a vector for each piece."""

import gzip
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from seqwise.data.batches import Ragged, ranges, starts_of
from seqwise.features.text.tokenizer import UNSPACED
from seqwise.io.unicode import whole_characters

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_LARGEST_BYTE = 127
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IS_ATTACHED = re.compile(r"(?i:n['’]t|['’](?:s|re|ve|ll|d|m))$|[,.;:!?]$").match
_ALWAYS_KEPT = {"LATIN"}  # Names and codes bring it into every language.


class Pieces(NamedTuple):
    ids: Ragged  # of each sentence
    firsts: np.ndarray  # (N,) each word's first piece, counted through all the sentences
    counts: np.ndarray  # (N,) how many pieces overlap the word

    def word_means(self, vectors: np.ndarray) -> np.ndarray:
        """Return each word's mean (N, D) of its pieces' vectors. A word that the tokenizer drops gets zeros."""
        sums = np.zeros((len(self.counts), vectors.shape[1]), np.float32)
        has_pieces = self.counts > 0
        sums[has_pieces] = vectors[self.firsts[has_pieces]]
        (long,) = np.nonzero(self.counts > 1)
        if len(long):
            counts = self.counts[long]
            rows = vectors[ranges(self.firsts[long], counts)]
            sums[long] = np.add.reduceat(rows, starts_of(counts), dtype=np.float32) / counts[:, None]
        return sums


@dataclass(frozen=True, eq=False)
class PieceTable:
    """The vectors are stored as bytes, with a scale for each row."""

    tokenizer_file: np.ndarray  # the bytes of tokenizer.json.gz
    rows: np.ndarray  # (V,) each piece's row. Pieces that were cut out share the unknown piece's.
    table: np.ndarray  # (rows, D)
    scales: np.ndarray  # (rows,)

    @classmethod
    def of(cls, tokenizer_json: str, vectors: np.ndarray) -> Self:
        tokenizer_file = np.frombuffer(gzip.compress(tokenizer_json.encode(), mtime=0), np.uint8)
        return cls(tokenizer_file, np.arange(len(vectors), dtype=np.int32), *_as_bytes(vectors))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["tokenizer"], arrays["rows"], arrays["table"], arrays["scales"])

    def arrays(self) -> dict[str, np.ndarray]:
        return {"tokenizer": self.tokenizer_file, "rows": self.rows, "table": self.table, "scales": self.scales}

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(gzip.decompress(self.tokenizer_file.tobytes()))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A "[SEP]" in the user's text is just text.
        return tokenizer

    @cached_property
    def is_cased(self) -> bool:
        """Some tokenizers keep capitals although their vocabulary has none, so this asks the vocabulary."""
        return self.tokenizer.token_to_id("A") is not None

    def vectors(self, ids: np.ndarray) -> np.ndarray:
        rows = self.rows[ids]
        return self.table[rows] * self.scales[rows][..., None]

    def with_vectors(self, vectors: np.ndarray) -> Self:
        """Return a table with another vector in each row."""
        table, scales = _as_bytes(vectors)
        return replace(self, table=table, scales=scales)

    def for_scripts_of(self, texts: Iterable[str], unknown: int) -> Self:
        """Return a table without the pieces of other scripts, which then count as the piece `unknown`."""
        scripts = _ALWAYS_KEPT | _scripts_in(set(chain.from_iterable(texts)))
        spellings = (self.tokenizer.decode([piece]) for piece in range(len(self.rows)))
        is_kept = np.array([spelling.isascii() or _scripts_in(spelling) <= scripts for spelling in spellings])
        old_rows = np.where(is_kept, self.rows, self.rows[unknown])
        kept, rows = np.unique(old_rows, return_inverse=True)
        return replace(self, rows=rows.astype(np.int32), table=self.table[kept], scales=self.scales[kept])

    def split(self, sentences: Sequence[Sequence[str]], *, as_running_text: bool) -> Pieces:
        """Split words into pieces. In running text a piece may span words, as it does Chinese characters."""
        ids: list[int] = []
        lengths = []
        firsts = [np.zeros(0, int)]
        counts = [np.zeros(0, int)]
        for words in sentences:
            if not self.is_cased:
                words = list(map(str.lower, words))
            spaced = _with_spaces(words) if as_running_text else [" " + word for word in words]
            text = whole_characters("".join(spaced))
            encoding = self.tokenizer.encode(text, add_special_tokens=False)
            word_ends = np.fromiter(map(len, spaced), int).cumsum()
            word_starts = word_ends - np.fromiter(map(len, words), int)
            piece_starts, piece_ends = np.array(encoding.offsets, int).reshape(-1, 2).T
            first = piece_ends.searchsorted(word_starts, "right")
            firsts.append(len(ids) + first)
            counts.append(piece_starts.searchsorted(word_ends) - first)
            ids += encoding.ids
            lengths.append(len(encoding))
        return Pieces(
            Ragged(np.array(ids, int), np.array(lengths, int)), np.concatenate(firsts), np.concatenate(counts)
        )


def _with_spaces(words: Sequence[str]) -> list[str]:
    """Return each word with the space that it would have before it in running text."""
    is_by_character = all(len(word) == 1 for word in words) and any(map(_IS_UNSPACED, words))
    if is_by_character:  # Tagged Chinese has its Latin words by letter too.
        return list(words)
    spaced = list(words[:1])
    for before, word in pairwise(words):
        is_joined = _IS_ATTACHED(word) or _IS_UNSPACED(word) or _IS_UNSPACED(before[-1:])
        spaced.append(word if is_joined else " " + word)
    return spaced


def _scripts_in(characters: Iterable[str]) -> set[str]:
    return {_script_of(character) for character in characters if character.isalpha()}


@cache
def _script_of(letter: str) -> str:
    """Return the first word of the letter's name in Unicode, such as LATIN, CJK or CYRILLIC."""
    return unicodedata.name(letter, "").partition(" ")[0]


def _as_bytes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = (np.abs(vectors).max(1) / _LARGEST_BYTE).clip(np.finfo(np.float32).tiny).astype(np.float32)
    return (vectors / scales[:, None]).round().astype(np.int8), scales
