"""Different spellings of the same word or label."""

import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def plain(word: str) -> str:
    """Return the word with ordinary forms for its full-width letters, ligatures and curly quotes."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_QUOTES)
    return word.replace("\n", " ")


def all_plain(words: list[str]) -> list[str]:
    joined = "".join(words)
    return words if joined.isascii() and "\n" not in joined else list(map(plain, words))


def visible(text: str) -> str:
    """Return the text without invisible differences: separate accents, no-break spaces and byte-order marks."""
    if text.isascii():
        return text
    return whole_characters(unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", ""))


def whole_characters(text: str) -> str:
    """Replace each half of an emoji, which JSON can hold in a text that was cut short but UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)
