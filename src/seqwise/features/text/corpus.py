"""Running text of any size, as word numbers on disk. Memory follows the vocabulary, not the text."""

import contextlib
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seqwise.data.batches import chunks
from seqwise.data.disk_array import DiskArray
from seqwise.data.documents import documents
from seqwise.data.folders import files_under
from seqwise.errors import InputError
from seqwise.features.text.rare_tokens import LineSpread
from seqwise.features.text.word_rules import WordRules, is_segmented
from seqwise.io.sources import is_list
from seqwise.io.tables.cells import as_text
from seqwise.io.text import open_text
from seqwise.kernels import words as kernel
from seqwise.kernels.words import LINE_END, WordTable

BLOCK = 1 << 20  # characters at a time, and so the longest word
MOST_DISTINCT = 1 << 26

_LARGE = 500_000  # words
_UNSEEN = 255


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


def blocks_of_files(paths: list[Path], encoding: str | None, column: str | None) -> Iterator[str]:
    if empty := next((path for path in paths if path.is_dir() and not files_under(path)), None):
        raise InputError(f"{empty}: the folder has no files. Put the text in it, or name another.")
    for document in documents(paths, encoding, column, "train"):
        if isinstance(document, Path):
            with open_text(document, encoding) as text:
                yield from iter(partial(text.read, BLOCK), "")
            yield "\n"
        else:
            yield from blocks_of_sentences(document)


def blocks_of_sentences(sentences: Iterable[Any]) -> Iterator[str]:
    """Each sentence is a line, or a list of words. A space inside a word becomes an underscore."""
    for chunk in chunks(map(_as_line, sentences)):
        text = "\n".join(chunk) + "\n"
        yield from (text[start : start + BLOCK] for start in range(0, len(text), BLOCK))


def _as_line(sentence: Any) -> str:
    if is_list(sentence):
        return " ".join("_".join(str(word).split()) for word in sentence)
    # A cell is one record, so a word that several of its lines have is still private to it.
    return as_text(sentence).replace("\n", " ")


@contextlib.contextmanager
def encode_corpus(blocks: Iterable[str], rules: WordRules, min_count: int | None) -> Iterator[Corpus]:
    """The text is read once, with words numbered as they come. Those numbers are then exchanged for ranks.

    Without a `min_count`, a word must be in two lines, and in a large text it must occur five times.
    """
    with DiskArray(np.int32) as text:
        with DiskArray(np.int32) as draft:
            scanner = _Scanner(rules)
            for block in blocks:
                for numbers in scanner.scan(block):
                    draft.append(numbers)
            tokens = int(scanner.table.counts.sum())
            least = min_count or (5 if tokens >= _LARGE else 2)
            words, counts, ranks = scanner.vocabulary(least, draft if min_count is None else None)
            checksum = 0
            has_neighbours = False
            for start in range(0, len(draft), BLOCK):
                numbers = ranks.take(draft.read(start, BLOCK))
                numbers = numbers[numbers >= LINE_END]
                checksum = zlib.crc32(numbers.data, checksum)
                has_neighbours = has_neighbours or bool((np.minimum(numbers[1:], numbers[:-1]) >= 0).any())
                text.append(numbers)
        rules = scanner.rules
        del scanner, ranks
        yield Corpus(words, counts, text, tokens, least, has_neighbours, checksum, rules)


def _in_several_lines(draft: DiskArray, forms: np.ndarray) -> np.ndarray:
    """For each form. `forms` says which of them each draft number is."""
    count = forms.max(initial=-1) + 1
    forms = np.append(forms, count)  # LINE_END is -1.
    spread = LineSpread()
    for start in range(0, len(draft), BLOCK):
        numbers = draft.read(start, BLOCK)
        spread.add(forms.take(numbers), numbers == LINE_END)
    return spread.is_shared()[:count]


class _Scanner:
    def __init__(self, rules: WordRules) -> None:
        self.rules = rules
        self.known = 0
        self.rest = ""
        self.table = WordTable(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int32))
        self.spellings: list[str] = []
        self.kinds = np.full(0x110000, _UNSEEN, np.uint8)  # Filled as characters turn up.
        self._classify(range(128))
        self._numbers = np.empty(2 * BLOCK + 1, np.int32)
        self._spelled = np.empty(4 * BLOCK + 2, np.uint32)

    def scan(self, block: str) -> Iterator[np.ndarray]:
        if len(self.rest) >= BLOCK:
            raise InputError(f"A word that begins {self.rest[:30]!r} has over {BLOCK:,} characters. Is this text?")
        block = self.rest + block
        codes = np.frombuffer(block.encode("utf-32-le", "replace"), np.uint32)
        if not block.isascii():
            foreign = codes[codes > 127]
            if (
                self.rules.segmented is None
                and not self.rules.tokenized
                and (foreign > 0x2E80).sum() > len(codes) / 500
            ):
                self.rules = replace(self.rules, segmented=is_segmented(block))
                self.kinds[128:] = _UNSEEN
            self._classify(np.unique(foreign[self.kinds[foreign] == _UNSEEN]).tolist())
        while True:
            if self.known == len(self.table.hashes):
                self._grow()
            read, written, self.known, spelled = kernel.scan_words(
                codes, self.kinds, self.table, self.known, self._numbers, self._spelled
            )
            self.spellings.append(self._spelled[:spelled].tobytes().decode("utf-32-le"))
            yield self._numbers[:written]
            codes = codes[read:]
            if self.known < len(self.table.hashes):
                break
        self.rest = block[len(block) - len(codes) :]

    def vocabulary(self, min_count: int, draft: DiskArray | None) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The words that are kept, their counts, and each draft number's rank: below LINE_END if it is dropped.

        Given the `draft`, words that only one of its lines has are dropped too.
        """
        forms: dict[str, int] = {}
        spellings = (word for batch in self.spellings for word in batch.split("\n")[:-1])
        merged = np.fromiter((forms.setdefault(w, len(forms)) for w in map(self.rules.normalised, spellings)), np.int64)
        counts = np.bincount(merged, self.table.counts[: self.known]).astype(np.int64)
        is_kept = counts >= min_count
        if draft is not None:
            is_kept &= _in_several_lines(draft, merged)
        words = list(forms)
        # In the order of their first use, rare words would spell out the text.
        by_spelling = np.array(sorted(np.flatnonzero(is_kept).tolist(), key=words.__getitem__), np.int64)
        order = by_spelling[np.argsort(-counts[by_spelling], kind="stable")]
        ranks = np.full(len(forms), LINE_END - 1, np.int32)
        ranks[order] = np.arange(len(order))
        return [words[form] for form in order.tolist()], counts[order], np.append(ranks[merged], np.int32(LINE_END))

    def _classify(self, codes: Iterable[int]) -> None:
        for code in codes:
            kind = kernel.NEWLINE if code == ord("\n") else kernel.SEPARATOR
            if self.rules.is_letter(chr(code)):
                kind = kernel.WHOLE_WORD if self.rules.stands_alone(chr(code)) else kernel.LETTER
            self.kinds[code] = kind

    def _grow(self) -> None:
        if self.known >= MOST_DISTINCT:
            raise InputError(f"The text has over {MOST_DISTINCT:,} distinct words. Remove its numbers and codes.")
        more = (0, max(self.known, 1 << 12))
        slots = np.full(2 * (self.known + more[1]), -1, np.int32)
        self.table = WordTable(np.pad(self.table.hashes, more), np.pad(self.table.counts, more), slots)
        kernel.index_words(self.table, self.known)
