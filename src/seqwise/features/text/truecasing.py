"""Give an input the capitals and apostrophes that its words had in training, where it was typed without them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from seqwise.features.text.tokenizer import is_bare_contraction

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_STYLES = ("lower", "upper", "title", "mixed")
_SAMPLE = 100_000  # inputs
# A model reads a style that this share of its inputs had, or this many. Their case may then be what it is to go by.
_RARE = 0.05
_ENOUGH = 1000
_LONGEST_NAME = 3  # words. Title case is a style only in a longer text.


@dataclass(frozen=True)
class Truecaser:
    """Leaves every text as it is by default, which suits models of format 1."""

    usual_style: str = "mixed"
    unusual_styles: list[str] = field(default_factory=list)
    capitals: dict[str, str] = field(default_factory=dict)  # by the word in lower case
    apostrophes: dict[str, str] = field(default_factory=dict)  # by the word in lower case, without them
    starts_with_capital: bool = False

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        """Only words that several inputs have are kept, since they are saved as they are spelled."""
        texts = texts[:: 1 + len(texts) // _SAMPLE]
        styles = Counter(map(_style, texts))
        del styles["caseless"]
        if styles.total() < len(texts) / 2:  # as in Chinese
            return cls()
        starts_with_capital = sum(text[:1].isupper() for text in texts) > len(texts) / 2
        counts: Counter[str] = Counter()
        seen: set[str] = set()
        for words in map(_WORD.findall, texts):
            seen.update(words)
            counts.update(set(words[1:] if starts_with_capital else words))  # A first word's capital is not its own.
        usual: dict[str, str] = {}
        for word in sorted(counts, key=lambda word: (-counts[word], word)):
            if counts[word] > 1:
                usual.setdefault(word.lower(), word)
        known = set(map(str.lower, seen))
        return cls(
            usual_style=styles.most_common(1)[0][0],
            unusual_styles=[style for style in _STYLES if styles[style] < min(_RARE * styles.total(), _ENOUGH)],
            capitals={key: usual[key] for key in sorted(usual) if usual[key] != key},
            apostrophes={
                _bare(key): key for key in sorted(usual) if _bare(key) not in known and is_bare_contraction(_bare(key))
            },
            starts_with_capital=starts_with_capital,
        )

    def joined(self, earlier: Self) -> Self:
        """For a model that has learned the `earlier` one's inputs too."""
        return replace(
            self,
            unusual_styles=[style for style in self.unusual_styles if style in earlier.unusual_styles],
            capitals=self.capitals | earlier.capitals,
            apostrophes=self.apostrophes | earlier.apostrophes,
        )

    def __call__(self, text: str) -> str:
        if self.apostrophes:
            text = _WORD.sub(self._with_apostrophe, text)
        if _style(text) not in self.unusual_styles:
            return text
        if self.usual_style == "lower":
            return text.lower()
        if self.usual_style == "upper":
            return text.upper()
        text = _WORD.sub(lambda word: self.capitals.get(word[0], word[0]), text.lower())
        return text[:1].upper() + text[1:] if self.starts_with_capital else text

    def _with_apostrophe(self, word: re.Match[str]) -> str:
        typed = word[0]
        whole = self.apostrophes.get(typed.lower(), typed)
        if whole == typed or typed.islower():
            return whole
        return whole.upper() if typed.isupper() else whole.capitalize()


def _style(text: str) -> str:
    if text.lower() == text.upper():
        return "caseless"
    if text.islower():
        return "lower"
    if text.isupper():
        return "upper"
    words = text.split()
    is_title = sum(word[0].isupper() for word in words) > _LONGEST_NAME and not any(word[0].islower() for word in words)
    return "title" if is_title else "mixed"


def _bare(word: str) -> str:
    return word.replace("'", "").replace("’", "")
