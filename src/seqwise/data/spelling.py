"""Different spellings of the same word or label."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from seqwise.data.vocabulary import UNKNOWN, Vocabulary

_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTES = str.maketrans("‘’“”", "''\"\"")

log = logging.getLogger(__name__)


def plain(word: str) -> str:
    """Full-width letters, ligatures and curly quotes read as their ordinary forms."""
    word = word if word.isascii() else unicodedata.normalize("NFKC", word).translate(_QUOTES)
    return word.replace("\n", " ")


def all_plain(words: list[str]) -> list[str]:
    joined = "".join(words)
    return words if joined.isascii() and "\n" not in joined else list(map(plain, words))


def visible(text: str) -> str:
    """Without what only looks the same: accents apart from their letters, no-break spaces and byte-order marks."""
    if text.isascii():
        return text
    return whole_characters(unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", ""))


def whole_characters(text: str) -> str:
    """JSON can hold half of an emoji, as in a text that was cut short, but UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)


def rows_in_any_case(vocabulary: Vocabulary, words: Sequence[str]) -> np.ndarray:
    """The row of each word's own spelling, or else of its lower-case or capitalised form."""
    rows = vocabulary.lookup(words)
    for respell in (str.lower, str.title) if vocabulary.entries else ():
        missing = np.flatnonzero(rows == UNKNOWN)
        rows[missing] = vocabulary.lookup(respell(words[index]) for index in missing.tolist())
    return rows


def listed(labels: Sequence[str], most: int = 12) -> str:
    return ", ".join(labels[:most]) + f" and {len(labels) - most} more" * (len(labels) > most)


def label_spellings(
    counts: Counter[str], known: Iterable[str], key: Callable[[str], str] = str.casefold
) -> dict[str, str]:
    """The labels to respell. `per` and `PER` are one label: the known spelling wins, or else the commonest."""
    spelling = {key(label): label for label in reversed([*known, *(label for label, _ in counts.most_common())])}
    changed = {label: spelling[key(label)] for label in counts if spelling[key(label)] != label}
    if changed:
        pairs = list(map(" is ".join, changed.items()))
        log.warning("Labels that differ only in case or form are merged: %s.", ", ".join(pairs[:10]))
    return changed
