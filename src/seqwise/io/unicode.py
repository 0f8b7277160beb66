"""Different spellings of the same word or label."""

import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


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
