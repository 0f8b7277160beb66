"""Let a tagger use capitals where they mean something, and do without them where they do not.

A sentence is caseless if it is in upper case, in title case, or has no capital but its first. Its words get spelling
features of their own, so that a name in lower case does not weaken what lower case says in other sentences.
Training shows some sentences that way.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

# `kept`: as written, in models of format 1. `ignored`: the training data had no capitals to learn from.
Case = Literal["kept", "marked", "ignored"]

MARK = " "  # before a caseless word
_CASELESS_SHARE = 0.2  # of the sentences in an epoch
_TITLE_SHARE = 0.1  # of those that are too short to be known as caseless
_LONGEST_NAME = 5  # words. Title case says nothing only in a longer sentence.
_LONGEST_SMALL_WORD = 4  # letters. Headlines leave such words in lower case.
_LEAST_CASED_SHARE = 0.05


def case_for(sentences: Sequence[Sequence[str]]) -> Case:
    mixed = sum(not _is_caseless(words) for words in sentences)
    return "marked" if mixed >= _LEAST_CASED_SHARE * len(sentences) else "ignored"


def mark_caseless(sentences: Sequence[Sequence[str]], case: Case) -> Sequence[Sequence[str]]:
    if case == "kept":
        return sentences
    return [caseless(words) if case == "ignored" or _is_caseless(words) else words for words in sentences]


def caseless(words: Sequence[str]) -> list[str]:
    """Words without letter case, such as numbers and Chinese, stay as they are."""
    return [MARK + word.lower().lstrip(MARK) if word.lower() != word.upper() else word for word in words]


def case_variants(words: Sequence[str], case: Case) -> list[Sequence[str]]:
    """Words that are `marked` as they are written, caseless, and in title case."""
    titled = words if case == "ignored" else [word.lstrip(MARK).title() for word in words]
    return [words, caseless(words), titled]


def draw_variants(lengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(N,) an index into `case_variants` for each token of sentences with these lengths."""
    draws = random.random(len(lengths))
    is_titled = (draws > 1 - _TITLE_SHARE) & (lengths <= _LONGEST_NAME + 1)
    return np.select([draws < _CASELESS_SHARE, is_titled], [1, 2], 0).repeat(lengths)


def _is_caseless(words: Sequence[str]) -> bool:
    text = " ".join(words)
    # Phones put in the first capital, and that of "I".
    if text.isupper() or text[1:].replace(" I ", " ").islower():
        return True
    if len(words) <= _LONGEST_NAME or any(len(word) > _LONGEST_SMALL_WORD and word.islower() for word in words):
        return False
    return sum(map(str.istitle, words)) > _LONGEST_NAME
