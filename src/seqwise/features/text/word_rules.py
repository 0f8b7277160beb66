"""What counts as a word in a corpus."""

import functools
import re
import unicodedata
from dataclasses import dataclass

from seqwise.features.text.tokenizer import UNSPACED

# A text shows whether its Chinese is segmented once it has this many such characters, or one in every so many.
_ENOUGH_UNSPACED = 2000
_ENOUGH_ONE_IN = 100
_SEGMENTED_GAP_SHARE = 0.25  # of the characters, that a space follows. Words average under two characters.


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
        if "\ufe00" <= character <= "\ufe0f":  # Variation selectors are marks, but only choose a glyph.
            return False
        return unicodedata.category(character)[0] in "LMN"  # letters, marks and numbers

    def stands_alone(self, character: str) -> bool:
        """Return whether this letter is a word by itself."""
        if self.tokenized or self.segmented:
            return False
        return _unspaced().match(character) is not None

    def normalised(self, word: str) -> str:
        if self.tokenized:
            return word
        if not word.isascii():
            word = unicodedata.normalize("NFKC", word)
        return word if self.keep_case else word.lower()

    def split(self, text: str) -> list[str]:
        """Return the words of a short text. A corpus goes through a kernel, with a table made from the same rules."""
        spaced = []
        for character in text:
            if not self.is_letter(character):
                spaced.append(" ")
            elif self.stands_alone(character):
                spaced.append(f" {character} ")
            else:
                spaced.append(character)
        return [self.normalised(word) for word in "".join(spaced).split()]


def is_segmented(text: str) -> bool | None:
    """Return whether the Chinese here has spaces between its words, or None if there is too little of it to tell."""
    count = len(_unspaced().findall(text))
    enough = min(_ENOUGH_UNSPACED, len(text) / _ENOUGH_ONE_IN)
    if count == 0 or count < enough:
        return None
    gaps = len(re.findall(f"[{UNSPACED}] +(?=[{UNSPACED}])", text))
    return gaps > _SEGMENTED_GAP_SHARE * count


def is_unspaced_word(word: str) -> bool:
    """Return whether the word has several characters of a script that is written without spaces."""
    return len(_unspaced().findall(word)) > 1


@functools.cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(f"[{UNSPACED}]")
