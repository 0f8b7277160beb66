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
_AS_WRITTEN, CASELESS, _TITLED = range(3)  # indices into `case_variants`
_CASELESS_SHARE = 0.2  # of the sentences in an epoch
_TITLE_SHARE = 0.1  # of those that are too short to be known as caseless
_LONGEST_NAME = 5  # words. Title case says nothing only in a longer sentence.
_LONGEST_SMALL_WORD = 4  # letters. Headlines leave such words in lower case.
_LEAST_CASED_SHARE = 0.05  # of the training sentences, for a model to learn from capitals


def case_for(sentences: Sequence[Sequence[str]]) -> Case:
    """Return how a model that trains on these sentences should treat letter case."""
    cased = sum(not _is_caseless(words) for words in sentences)
    return "marked" if cased >= _LEAST_CASED_SHARE * len(sentences) else "ignored"


def mark_caseless(sentences: Sequence[Sequence[str]], case: Case) -> Sequence[Sequence[str]]:
    """Return the sentences, with the words of each caseless one marked and in lower case."""
    if case == "kept":
        return sentences
    if case == "ignored":
        return [caseless(words) for words in sentences]
    return [caseless(words) if _is_caseless(words) else words for words in sentences]


def caseless(words: Sequence[str]) -> list[str]:
    """Return the words marked and in lower case. Those without case, such as numbers and Chinese, stay as they are."""
    return [MARK + word.lower().lstrip(MARK) if word.lower() != word.upper() else word for word in words]


def case_variants(words: Sequence[str], case: Case) -> list[Sequence[str]]:
    """Return words from `mark_caseless` in three variants: as they are written, caseless, and in title case."""
    titled = words if case == "ignored" else [word.lstrip(MARK).title() for word in words]
    return [words, caseless(words), titled]


def draw_variants(lengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return (N,) an index into `case_variants` for each token of sentences with these lengths."""
    draws = random.random(len(lengths))
    is_caseless = draws < _CASELESS_SHARE
    is_short = lengths <= _LONGEST_NAME + 1
    is_titled = is_short & (draws > 1 - _TITLE_SHARE)
    variants = np.select([is_caseless, is_titled], [CASELESS, _TITLED], _AS_WRITTEN)
    return variants.repeat(lengths)


def _is_caseless(words: Sequence[str]) -> bool:
    text = " ".join(words)
    if text.isupper():
        return True
    without_automatic_capitals = text[1:].replace(" I ", " ")  # Phones put in the first capital, and that of "I".
    if without_automatic_capitals.islower():
        return True
    if len(words) <= _LONGEST_NAME:
        return False
    if any(len(word) > _LONGEST_SMALL_WORD and word.islower() for word in words):
        return False
    capitalised = sum(map(str.istitle, words))
    return capitalised > _LONGEST_NAME
