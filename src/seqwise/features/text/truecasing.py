"""Give an input the capitals and apostrophes that its words had in training, where it was typed without them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from seqwise.features.text.tokenizer import is_bare_contraction

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_STYLES = ("lower", "upper", "title", "mixed")
_SAMPLE_TEXTS = 100_000
# A style is left as it is if this share of the training inputs had it, or this many. The model may then rely on it.
_USUAL_STYLE_SHARE = 0.05
_USUAL_STYLE_COUNT = 1000
_LONGEST_NAME = 3  # words. Title case is a style only in a longer text.


@dataclass(frozen=True)
class Truecaser:
    """By default a truecaser leaves every text as it is, which suits models of format 1."""

    usual_style: str = "mixed"
    unusual_styles: list[str] = field(default_factory=list)
    capitals: dict[str, str] = field(default_factory=dict)  # by the word in lower case
    apostrophes: dict[str, str] = field(default_factory=dict)  # by the word in lower case, without them
    starts_with_capital: bool = False

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        """Learn how these inputs are written."""
        step = 1 + len(texts) // _SAMPLE_TEXTS
        texts = texts[::step]
        styles = Counter(map(_style, texts))
        del styles["caseless"]
        if styles.total() < len(texts) / 2:  # as in Chinese
            return cls()
        usual_style, _ = styles.most_common(1)[0]
        least_usual_count = min(_USUAL_STYLE_SHARE * styles.total(), _USUAL_STYLE_COUNT)
        unusual_styles = [style for style in _STYLES if styles[style] < least_usual_count]
        capitalised_texts = sum(text[:1].isupper() for text in texts)
        starts_with_capital = capitalised_texts > len(texts) / 2

        counts: Counter[str] = Counter()  # of the inputs that have each word
        seen: set[str] = set()
        for words in map(_WORD.findall, texts):
            seen.update(words)
            counts.update(set(words[1:] if starts_with_capital else words))  # A first word's capital is not its own.
        seen_in_lower_case = set(map(str.lower, seen))

        capitals = {}
        apostrophes = {}
        for lower, usual in sorted(_usual_spellings(counts).items()):
            if usual != lower:
                capitals[lower] = usual
            bare = _without_apostrophes(lower)
            if bare not in seen_in_lower_case and is_bare_contraction(bare):
                apostrophes[bare] = lower
        return cls(usual_style, unusual_styles, capitals, apostrophes, starts_with_capital)

    def merged(self, earlier: Self) -> Self:
        """Return the truecaser of a model that has learned from the `earlier` one's inputs too."""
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
        text = _WORD.sub(self._with_capitals, text.lower())
        if self.starts_with_capital:
            return text[:1].upper() + text[1:]
        return text

    def _with_capitals(self, word: re.Match[str]) -> str:
        return self.capitals.get(word[0], word[0])

    def _with_apostrophe(self, word: re.Match[str]) -> str:
        typed = word[0]
        restored = self.apostrophes.get(typed.lower(), typed)
        if restored == typed or typed.islower():
            return restored
        return restored.upper() if typed.isupper() else restored.capitalize()


def _usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """Return each word's commonest spelling, by the word in lower case.

    Only words that several inputs have are kept, since they are saved as they are spelled.
    """
    usual: dict[str, str] = {}
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        if counts[word] > 1:
            usual.setdefault(word.lower(), word)
    return usual


def _style(text: str) -> str:
    if text.lower() == text.upper():
        return "caseless"
    if text.islower():
        return "lower"
    if text.isupper():
        return "upper"
    words = text.split()
    capitalised = sum(word[0].isupper() for word in words)
    if capitalised > _LONGEST_NAME and not any(word[0].islower() for word in words):
        return "title"
    return "mixed"


def _without_apostrophes(word: str) -> str:
    return word.replace("'", "").replace("’", "")
