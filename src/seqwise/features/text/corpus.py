"""Encode running text of any size as word numbers on disk. Memory follows the vocabulary, not the text."""

import contextlib
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.batches import chunks
from seqwise.data.disk_array import DiskArray
from seqwise.data.documents import documents
from seqwise.data.folders import files_under
from seqwise.errors import InputError
from seqwise.features.text.rare_tokens import TokenPositions
from seqwise.features.text.vocabulary import numbered
from seqwise.features.text.word_rules import WordRules, is_segmented
from seqwise.io.sources import is_list
from seqwise.io.tables.cells import as_text
from seqwise.io.text import open_text
from seqwise.kernels import words as kernel
from seqwise.kernels.words import LINE_END, WordTable

BLOCK = 1 << 20  # characters at a time, and so the longest word
MOST_DISTINCT = 1 << 26

_MIN_COUNT = 2  # by default
_LARGE_TEXT = 500_000  # words
_MIN_COUNT_IN_LARGE_TEXT = 5
_DROPPED = LINE_END - 1  # the rank of a word that is not kept

_UNSEEN = 255  # the kind of a character that has not been classified yet
_ASCII = 128  # characters
_FIRST_CJK = 0x2E80
_CJK_ONE_IN = 500  # characters. With fewer, a block is not checked for spaces between Chinese words.
_FIRST_CAPACITY = 1 << 12  # words


@dataclass(frozen=True)
class Corpus:
    words: list[str]  # the most frequent first
    counts: np.ndarray
    text: DiskArray  # word numbers, with LINE_END between lines; rare words are left out
    tokens: int  # before rare words were left out
    min_count: int
    has_neighbours: bool  # Some line has two words.
    checksum: int
    rules: WordRules


def blocks_of_files(
    paths: list[Path], encoding: str | None, column: str | None, group_column: str | None = None
) -> Iterator[str]:
    """Yield the text of files and folders, in blocks of at most BLOCK characters."""
    for path in paths:
        if path.is_dir() and not files_under(path):
            raise InputError(f"{path}: the folder has no files. Put the text in it, or name another.")
    for document in documents(paths, encoding, column, group_column, "train"):
        if isinstance(document, Path):
            with open_text(document, encoding) as text:
                while block := text.read(BLOCK):
                    yield block
            yield "\n"
        else:
            yield from blocks_of_sentences(document.cells())


def blocks_of_sentences(sentences: Iterable[Any]) -> Iterator[str]:
    """Yield sentences in blocks. Each is a line, or a list of words. A space inside a word becomes an underscore."""
    for chunk in chunks(map(_as_line, sentences)):
        text = "\n".join(chunk) + "\n"
        for start in range(0, len(text), BLOCK):
            yield text[start : start + BLOCK]


def _as_line(sentence: Any) -> str:
    if is_list(sentence):
        return " ".join("_".join(str(word).split()) for word in sentence)
    # A cell is one record, so a word that several of its lines have is still private to it.
    return as_text(sentence).replace("\n", " ")


@contextlib.contextmanager
def encode_corpus(blocks: Iterable[str], rules: WordRules, min_count: int | None) -> Iterator[Corpus]:
    """Read the text once, numbering words as they come, and then replace those numbers with ranks by frequency.

    Without a `min_count`, a word must be in two lines, and in a large text it must occur five times.
    """
    with DiskArray(np.int32) as text:
        with DiskArray(np.int32) as unranked:
            scanner = _Scanner(rules)
            for block in blocks:
                for numbers in scanner.scan(block):
                    unranked.append(numbers)
            tokens = int(scanner.table.counts.sum())
            default_min_count = _MIN_COUNT_IN_LARGE_TEXT if tokens >= _LARGE_TEXT else _MIN_COUNT
            least_count = min_count or default_min_count
            words, counts, ranks = scanner.vocabulary(least_count, unranked if min_count is None else None)
            checksum, has_neighbours = _write_ranks(unranked, ranks, text)
        rules = scanner.rules
        del scanner, ranks  # They would otherwise stay in memory while the caller trains.
        yield Corpus(words, counts, text, tokens, least_count, has_neighbours, checksum, rules)


def _write_ranks(unranked: DiskArray, ranks: np.ndarray, text: DiskArray) -> tuple[int, bool]:
    """Append the kept words' ranks to `text`. Return their checksum, and whether some line has two words."""
    checksum = 0
    has_neighbours = False
    for start in range(0, len(unranked), BLOCK):
        numbers = ranks.take(unranked.read(start, BLOCK))
        numbers = numbers[numbers != _DROPPED]
        checksum = zlib.crc32(numbers.data, checksum)
        if not has_neighbours:
            is_word = numbers != LINE_END
            has_neighbours = bool((is_word[1:] & is_word[:-1]).any())
        text.append(numbers)
    return checksum, has_neighbours


def _in_several_lines(unranked: DiskArray, word_ids: np.ndarray) -> np.ndarray:
    """Return, for each word, whether several lines have it. `word_ids` gives the word of each number in `unranked`."""
    word_count = word_ids.max(initial=-1) + 1
    word_ids = np.append(word_ids, word_count)  # LINE_END is -1, so it finds this extra id.
    spread = TokenPositions()
    for start in range(0, len(unranked), BLOCK):
        numbers = unranked.read(start, BLOCK)
        spread.add(word_ids.take(numbers), numbers == LINE_END)
    return spread.is_shared()[:word_count]


class _Scanner:
    """Numbers and counts the distinct spellings in a text, block by block."""

    def __init__(self, rules: WordRules) -> None:
        self.rules = rules
        self.table = WordTable(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int32))
        self._known = 0  # spellings in the table
        self._unfinished = ""  # the word that the last block's end may have cut
        self._spelling_batches: list[str] = []  # In each, a line feed follows every spelling.
        self._kinds = np.full(sys.maxunicode + 1, _UNSEEN, np.uint8)  # Filled as characters turn up.
        self._classify(range(_ASCII))
        # The kernel writes into these. With an unfinished word before it, a block can be twice as long.
        self._numbers = np.empty(2 * BLOCK + 1, np.int32)
        self._new_spellings = np.empty(4 * BLOCK + 2, np.uint32)

    def scan(self, block: str) -> Iterator[np.ndarray]:
        """Yield the numbers of a block's spellings. Each array is overwritten by the next."""
        if len(self._unfinished) >= BLOCK:
            beginning = self._unfinished[:30]
            raise InputError(f"A word that begins {beginning!r} has over {BLOCK:,} characters. Is this text?")
        block = self._unfinished + block
        codes = np.frombuffer(block.encode("utf-32-le", "replace"), np.uint32)
        if not block.isascii():
            non_ascii = codes[codes >= _ASCII]
            self._detect_segmentation(block, non_ascii)
            unseen = non_ascii[self._kinds[non_ascii] == _UNSEEN]
            self._classify(np.unique(unseen).tolist())
        while True:
            if self._is_full():
                self._grow()
            read, written, self._known, spelled = kernel.scan_words(
                codes, self._kinds, self.table, self._known, self._numbers, self._new_spellings
            )
            self._spelling_batches.append(self._new_spellings[:spelled].tobytes().decode("utf-32-le"))
            yield self._numbers[:written]
            codes = codes[read:]
            if not self._is_full():
                break
        self._unfinished = block[len(block) - len(codes) :]

    def vocabulary(self, min_count: int, unranked: DiskArray | None) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Return the words that are kept, their counts, and the rank of each spelling's word, or _DROPPED.

        Given the `unranked` text, words that only one of its lines has are dropped too.
        """
        # Several spellings, such as "The" and "the", may be one word.
        words, word_ids = numbered(map(self.rules.normalised, self._spellings()))
        counts = np.bincount(word_ids, self.table.counts[: self._known]).astype(np.int64)
        is_kept = counts >= min_count
        if unranked is not None:
            is_kept &= _in_several_lines(unranked, word_ids)
        kept = np.flatnonzero(is_kept).tolist()
        # Ties go by spelling. In the order of their first use, rare words would spell out the text.
        by_spelling = np.array(sorted(kept, key=words.__getitem__), np.int64)
        by_count = by_spelling[np.argsort(-counts[by_spelling], kind="stable")]
        word_ranks = np.full(len(words), _DROPPED, np.int32)
        word_ranks[by_count] = np.arange(len(by_count))
        ranks = np.append(word_ranks[word_ids], np.int32(LINE_END))  # LINE_END is -1, so it finds itself.
        return [words[word_id] for word_id in by_count.tolist()], counts[by_count], ranks

    def _spellings(self) -> Iterator[str]:
        for batch in self._spelling_batches:
            yield from batch.split("\n")[:-1]

    def _detect_segmentation(self, block: str, non_ascii: np.ndarray) -> None:
        """Settle whether Chinese has spaces between its words, at the first block that has enough of it."""
        if self.rules.tokenized or self.rules.segmented is not None:
            return
        cjk_characters = (non_ascii > _FIRST_CJK).sum()
        if cjk_characters > len(block) / _CJK_ONE_IN:
            self.rules = replace(self.rules, segmented=is_segmented(block))
            self._kinds[_ASCII:] = _UNSEEN  # Their kinds depend on the rules.

    def _classify(self, codes: Iterable[int]) -> None:
        for code in codes:
            character = chr(code)
            if character == "\n":
                self._kinds[code] = kernel.NEWLINE
            elif not self.rules.is_letter(character):
                self._kinds[code] = kernel.SEPARATOR
            elif self.rules.stands_alone(character):
                self._kinds[code] = kernel.WHOLE_WORD
            else:
                self._kinds[code] = kernel.LETTER

    def _is_full(self) -> bool:
        return self._known == len(self.table.hashes)

    def _grow(self) -> None:
        """Double the table's capacity."""
        if self._known >= MOST_DISTINCT:
            raise InputError(f"The text has over {MOST_DISTINCT:,} distinct words. Remove its numbers and codes.")
        added = max(self._known, _FIRST_CAPACITY)
        hashes = np.pad(self.table.hashes, (0, added))
        counts = np.pad(self.table.counts, (0, added))
        slots = np.full(2 * len(hashes), -1, np.int32)
        self.table = WordTable(hashes, counts, slots)
        kernel.index_words(self.table, self._known)
