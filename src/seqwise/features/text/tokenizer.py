"""Split raw text into tokens the way the training data was split."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

# Scripts written without spaces go by character: Thai, Lao, Chinese and Japanese.
UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Letters are defined by what they are not, because `\w` leaves out the combining marks of many scripts.
_SIGNS = (
    r"\x00-/:-@\[-^`{-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\xd7\xf7\u060c\u061b\u061f\u0964\u0965\u2000-\u200b\u200e-\u2e7f"
    r"\ufe00-\ufe6f\ufeff-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uffff\U0001f000-\U0001ffff"
)
_LETTER = rf"[^\s{_SIGNS}{UNSPACED}]"
_CLITIC = r"(?i:['’](?:s|re|ve|ll|d|m))\b"
# The first part of an English contraction that was typed without its apostrophe. "well" and "ill" are words.
_BEFORE_BARE_CLITIC = (
    r"(?i:(?:is|are|was|were|do|does|did|has|have|had|ca|wo|ai|could|would|should|must|need)(?=nt\b)"
    r"|(?:it|that|there|here|what|who|he|she)(?=s\b)|(?:you|they)(?=(?:re|ve|ll|d)\b)"
    r"|(?:i|we|could|would|should)(?=ve\b)|i(?=m\b))"
)


def is_bare_contraction(word: str) -> bool:
    """Whether it is an English contraction without its apostrophe, and no other word."""
    return word != "its" and re.match(_BEFORE_BARE_CLITIC, word) is not None


def is_unspaced(text: str) -> bool:
    """Whether it is mostly in a script without spaces. One such character says about as much as three letters."""
    return len(re.findall(f"[{UNSPACED}]", text)) > 0.2 * len(text)


def bounds_in(text: str, tokens: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where each token starts and ends. Between them, they hold all of the text but its white space."""
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1")
    places = np.flatnonzero(~np.strings.isspace(characters))
    lengths = np.fromiter(map(len, tokens), np.int64)
    starts = places[lengths.cumsum() - lengths]
    return starts, starts + lengths


@dataclass(frozen=True)
class Tokenizer:
    by_character: bool = False
    joins_hyphens: bool = False  # "well-known" is one token
    joins_clitics: bool = False  # "isn't" is one token
    abbreviations: tuple[str, ...] = ()  # words that keep their full stop
    splits_bare_clitics: bool = False  # "isnt" is split as "isn't" is

    @classmethod
    def imitating(cls, counts: Counter[str]) -> "Tokenizer":
        """The tokenizer whose habits are those of a corpus with these token counts."""

        def frequency(pattern: str) -> int:
            fits = re.compile(pattern, re.IGNORECASE).fullmatch
            return sum(count for token, count in counts.items() if fits(token))

        stopped = (token for token in counts if re.fullmatch(r"[^\W\d]+\.", token))
        return cls(
            by_character=frequency(".") > 0.99 * counts.total() > 0,
            joins_hyphens=frequency(r"\w+-\w.*") > 0.1 * counts["-"],
            joins_clitics=frequency(r"\w+['’]s|\w+n['’]t") > frequency(r"['’]s|n['’]t"),
            abbreviations=tuple(sorted(token for token in stopped if counts[token] >= counts[token[:-1]])),
        )

    def split(self, text: str, tokenized: bool = False) -> list[str]:
        """Every character but white space belongs to exactly one token."""
        return text.split() if tokenized else self._pattern.findall(text)

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        if self.by_character:
            return re.compile(r"\S")
        joiners = ["['’]" if self.joins_clitics else f"(?!{_CLITIC})['’]", "&", r"(?<=\d)[.,:/](?=\d)"]
        joiners += ["-"] * self.joins_hyphens
        known = "".join(f"{re.escape(word)}|" for word in self.abbreviations)
        choices = [
            *([_BEFORE_BARE_CLITIC] if self.splits_bare_clitics else []),
            r"(?:[A-Za-z0-9]++|[!-~])(?![^ ])",  # The commonest cases first, for speed.
            r"(?:https?://|www\.)[!-~]*[A-Za-z0-9/]",
            r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
            rf"(?=\w{{1,20}}\.)(?:{known}(?:[A-Za-z]\.){{2,}}|[A-HJ-Z]\.(?= \w))",
            *([] if self.joins_clitics else [r"[A-Za-z]{1,20}(?=(?i:n['’]t)\b)", rf"(?<=\w){_CLITIC}"]),
            rf"(?<= ){_CLITIC}",
            rf"(?:(?<!\w)[#@])?(?:{_LETTER}|(?<=\w)(?:{'|'.join(joiners)})(?=[0-9A-Za-z\xc0-\u0dff]))++",
            r"\.{2,}|-{2,}|\S\ufe0f?",
        ]
        return re.compile(rf"({'|'.join(choices)})\s*+")  # Or every choice would be tried at each space.
