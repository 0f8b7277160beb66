"""Find, number and count the words of a text in one pass."""

from typing import NamedTuple

import numpy as np

from seqwise.kernels.compile import inlined, kernel

SEPARATOR, LETTER, WHOLE_WORD, NEWLINE = range(4)  # what a character can be
LINE_END = -1  # among word numbers

_PRIME = np.uint64(0x9E3779B97F4A7C15)


class WordTable(NamedTuple):
    """A hash table of words. Two words count as one only if all 64 bits of their hashes agree."""

    hashes: np.ndarray  # (capacity,) by word number
    counts: np.ndarray  # (capacity,)
    slots: np.ndarray  # (2 * capacity,) word numbers, or -1; the size is a power of two


@inlined
def _slot_of(table: WordTable, code: np.uint64) -> np.int64:
    mask = len(table.slots) - 1
    slot = np.int64((code * _PRIME) >> np.uint64(32)) & mask
    while table.slots[slot] >= 0 and table.hashes[table.slots[slot]] != code:
        slot = (slot + 1) & mask
    return slot


@kernel
def index_words(table: WordTable, known: int) -> None:
    """Fill empty slots from the hashes, after the table has grown."""
    for word in range(known):
        table.slots[_slot_of(table, table.hashes[word])] = word


@kernel
def scan_words(
    text: np.ndarray, kinds: np.ndarray, table: WordTable, known: int, numbers: np.ndarray, spellings: np.ndarray
) -> tuple[int, int, int, int]:
    """Write the number of each word in `text` (code points), and spell each new word, followed by a newline.

    Stops when the table is full, or before a word that the text's end may have cut. Returns how many characters were
    read, numbers written, words known and characters spelled.
    """
    at = written = spelled = 0
    while at < len(text) and known < len(table.hashes):
        kind = kinds[text[at]]
        if kind == SEPARATOR or kind == NEWLINE:  # noqa: SIM109
            if kind == NEWLINE:
                is_repeat = written > 0 and numbers[written - 1] == LINE_END
                if not is_repeat:
                    numbers[written] = LINE_END
                    written += 1
            at += 1
            continue
        code = (_PRIME ^ np.uint64(text[at])) * _PRIME
        end = at + 1
        if kind == LETTER:
            while end < len(text) and kinds[text[end]] == LETTER:
                code = (code ^ (code >> np.uint64(32)) ^ np.uint64(text[end])) * _PRIME
                end += 1
            if end == len(text):
                break
        slot = _slot_of(table, code)
        if table.slots[slot] < 0:
            table.slots[slot] = known
            table.hashes[known] = code
            known += 1
            for index in range(at, end):
                spellings[spelled + index - at] = text[index]
            spellings[spelled + end - at] = ord("\n")
            spelled += end - at + 1
        numbers[written] = table.slots[slot]
        table.counts[numbers[written]] += 1
        written += 1
        at = end
    return at, written, known, spelled
