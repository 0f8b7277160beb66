"""What counts as a word in a corpus."""

import functools
import re
import unicodedata
from dataclasses import dataclass

from seqwise.features.text.tokenizer import UNSPACED


@dataclass(frozen=True)
class WordRules:
    tokenized: bool = False  # Only white space separates words, and they are kept exactly as they are.
    keep_case: bool = False
    segmented: bool | None = None  # Chinese has spaces between its words. None until some has been seen.

    def is_letter(self, character: str) -> bool:
        if self.tokenized:
            return not character.isspace() and character != "\ufeff"
        if character in "_\u200c\u200d":  # Phrases are joined with the first; Persian and Indic words hold the others.
            return True
        return unicodedata.category(character)[0] in "LMN" and not "\ufe00" <= character <= "\ufe0f"

    def stands_alone(self, character: str) -> bool:
        return not (self.tokenized or self.segmented) and bool(_unspaced().match(character))

    def normalised(self, word: str) -> str:
        if self.tokenized:
            return word
        word = word if word.isascii() else unicodedata.normalize("NFKC", word)
        return word if self.keep_case else word.lower()

    def split(self, text: str) -> list[str]:
        """The words of a short text. A corpus goes through a kernel, with a table made from the same rules."""
        spaced = (" " if not self.is_letter(c) else f" {c} " if self.stands_alone(c) else c for c in text)
        return [self.normalised(word) for word in "".join(spaced).split()]


def is_segmented(text: str) -> bool | None:
    """Whether the Chinese here has spaces between its words, or None if there is too little of it to tell."""
    count = len(_unspaced().findall(text))
    if not count or count < min(2000, len(text) / 100):
        return None
    gaps = len(re.findall(f"[{UNSPACED}] +(?=[{UNSPACED}])", text))
    return gaps > 0.25 * count  # Words average under two characters.


def is_unspaced_word(word: str) -> bool:
    return len(_unspaced().findall(word)) > 1


@functools.cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(f"[{UNSPACED}]")
