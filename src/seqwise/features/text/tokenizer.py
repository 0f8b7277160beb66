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
# Few words end as those do, and this test is much quicker than trying them all at every word.
_MAY_BE_BARE_CONTRACTION = r"(?=[A-Za-z]{2,8}+(?<=(?i:nt|[teo]s|[rv]e|ll|[uy]d|im)))"

# The kinds of token.
_PLAIN_TOKEN = r"(?:[A-Za-z0-9]++|[!-~])(?![^ ])"  # an ASCII word or sign, before a space or the end
_URL = r"(?:https?://|www\.)[!-~]*[A-Za-z0-9/]"
_EMAIL = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
_DOTTED_LETTERS = r"(?:[A-Za-z]\.){2,}"  # "U.S."
_INITIAL = r"[A-HJ-Z]\.(?= \w)"  # "I." more often ends a sentence.
_BEFORE_NOT = r"[A-Za-z]{1,20}(?=(?i:n['’]t)\b)"  # the "is" of "isn't"
_ATTACHED_CLITIC = rf"(?<=\w){_CLITIC}"
_DETACHED_CLITIC = rf"(?<= ){_CLITIC}"
_PUNCTUATION = r"\.{2,}|-{2,}|\S\ufe0f?"  # An emoji keeps its variation selector.

_LEAST_UNSPACED_SHARE = 0.2  # One such character says about as much as three letters.
_BY_CHARACTER_SHARE = 0.99  # of a corpus's tokens, that are single characters
_JOINED_HYPHEN_RATIO = 0.1  # of hyphenated tokens to hyphens that stand alone


def is_bare_contraction(word: str) -> bool:
    """Return whether this is an English contraction without its apostrophe, and no other word."""
    return word != "its" and re.match(_BEFORE_BARE_CLITIC, word) is not None


def is_unspaced(text: str) -> bool:
    """Return whether the text is mostly in a script without spaces."""
    unspaced = len(re.findall(f"[{UNSPACED}]", text))
    return unspaced > _LEAST_UNSPACED_SHARE * len(text)


def bounds_in(text: str, tokens: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return where each token starts and ends. Together, the tokens must hold all of the text but its white space."""
    characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1")
    visible_positions = np.flatnonzero(~np.strings.isspace(characters))
    lengths = np.fromiter(map(len, tokens), np.int64)
    starts = visible_positions[lengths.cumsum() - lengths]
    return starts, starts + lengths


@dataclass(frozen=True)
class Tokenizer:
    by_character: bool = False
    joins_hyphens: bool = False  # "well-known" is one token
    joins_clitics: bool = False  # "isn't" is one token
    abbreviations: tuple[str, ...] = ()  # words that keep their full stop
    splits_bare_clitics: bool = False  # "isnt" is split as "isn't" is

    @classmethod
    def fit(cls, counts: Counter[str]) -> "Tokenizer":
        """Return the tokenizer that follows the conventions of a corpus with these token counts."""

        def frequency(pattern: str) -> int:
            fits = re.compile(pattern, re.IGNORECASE).fullmatch
            return sum(count for token, count in counts.items() if fits(token))

        single_characters = frequency(".")
        hyphenated = frequency(r"\w+-\w.*")
        joined_clitics = frequency(r"\w+['’]s|\w+n['’]t")
        split_clitics = frequency(r"['’]s|n['’]t")
        with_full_stop = [token for token in counts if re.fullmatch(r"[^\W\d]+\.", token)]
        abbreviations = [token for token in with_full_stop if counts[token] >= counts[token.removesuffix(".")]]
        return cls(
            by_character=single_characters > _BY_CHARACTER_SHARE * counts.total(),
            joins_hyphens=hyphenated > _JOINED_HYPHEN_RATIO * counts["-"],
            joins_clitics=joined_clitics > split_clitics,
            abbreviations=tuple(sorted(abbreviations)),
        )

    def split(self, text: str, tokenized: bool = False) -> list[str]:
        """Return the tokens. Every character but white space belongs to exactly one."""
        return text.split() if tokenized else self._pattern.findall(text)

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        if self.by_character:
            return re.compile(r"\S")
        choices = []  # The first that matches wins.
        if self.splits_bare_clitics:
            choices.append(_MAY_BE_BARE_CONTRACTION + _BEFORE_BARE_CLITIC)
        choices.append(_PLAIN_TOKEN)  # The commonest case comes early, for speed.
        choices += [_URL, _EMAIL, self._abbreviation_pattern()]
        if not self.joins_clitics:
            choices += [_BEFORE_NOT, _ATTACHED_CLITIC]
        choices += [_DETACHED_CLITIC, self._word_pattern(), _PUNCTUATION]
        token = "|".join(choices)
        return re.compile(rf"({token})\s*+")  # Unless the spaces are consumed, every choice is tried at each of them.

    def _abbreviation_pattern(self) -> str:
        known = map(re.escape, self.abbreviations)
        abbreviation = "|".join([*known, _DOTTED_LETTERS, _INITIAL])
        full_stop_ahead = r"(?=\w{1,20}\.)"
        return f"{full_stop_ahead}(?:{abbreviation})"

    def _word_pattern(self) -> str:
        """Return the pattern of a run of letters, with the signs that may join two of them."""
        apostrophe = "['’]" if self.joins_clitics else f"(?!{_CLITIC})['’]"
        between_digits = r"(?<=\d)[.,:/](?=\d)"
        signs = [apostrophe, "&", between_digits]
        if self.joins_hyphens:
            signs.append("-")
        sign = "|".join(signs)
        joiner = rf"(?<=\w)(?:{sign})(?=[0-9A-Za-z\xc0-\u0dff])"
        hashtag_or_mention = r"(?:(?<!\w)[#@])?"
        return f"{hashtag_or_mention}(?:{_LETTER}|{joiner})++"
