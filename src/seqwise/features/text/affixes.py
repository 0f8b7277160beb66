"""How words are spelled for lookup, and the parts of their spelling that carry over to words never seen."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

_DIGIT = re.compile(r"\d")
_REPEATED = re.compile(r"(.)(?=\1)")
_SHAPE_OF_CATEGORY = {"Lu": "X", "Ll": "x", "Lo": "o", "Nd": "0"}


@dataclass(frozen=True)
class AffixesAndShapes:
    """Gives a word ten features, with letter case. They suit labelling tokens, where a word's form says much."""

    most_words: ClassVar[int] = 200_000
    most_affixes: ClassVar[int] = 200_000
    has_pairs: ClassVar[bool] = True
    has_case: ClassVar[bool] = True

    def keys(self, words: Sequence[str]) -> list[str]:
        """Return the words in lower case, with every digit as 0."""
        return _all_at_once(lambda text: _DIGIT.sub("0", text.lower()), words)

    def affixes(self, words: Sequence[str], keys: list[str]) -> list[list[str]]:
        """Return a list for each kind of feature. A feature's first character says which kind it is."""
        shapes = _all_at_once(lambda text: text.translate(_SHAPES), words)
        short_shapes = _all_at_once(lambda text: _REPEATED.sub("", text), shapes)
        return [
            ["1" + word[:1] for word in words],
            ["2" + key[:2] for key in keys],
            ["3" + key[:3] for key in keys],
            ["4" + key[:4] for key in keys],
            ["a" + key[-1:] for key in keys],
            ["b" + key[-2:] for key in keys],
            ["c" + key[-3:] for key in keys],
            ["d" + key[-4:] for key in keys],
            ["s" + shape[:6] for shape in shapes],
            ["S" + shape for shape in short_shapes],
        ]


@dataclass(frozen=True)
class StemsAndEndings:
    """Gives a word two features, without letter case. They suit labelling whole texts, where meaning counts."""

    most_words: ClassVar[int] = 60_000
    most_affixes: ClassVar[int] = 30_000
    has_pairs: ClassVar[bool] = False
    has_case: ClassVar[bool] = False

    ignores_apostrophes: bool = False

    def keys(self, words: Sequence[str]) -> list[str]:
        """Return the words in lower case."""
        if self.ignores_apostrophes:
            return [word.lower().replace("'", "") for word in words]
        return list(map(str.lower, words))

    def affixes(self, words: Sequence[str], keys: list[str]) -> list[list[str]]:
        """Return the stems, and the endings. A space before an ending tells it from a stem."""
        return [[key[:5] for key in keys], [" " + key[-3:] for key in keys]]


Spelling = AffixesAndShapes | StemsAndEndings


class _ShapeTable(dict[int, str]):
    """A table for `str.translate` that turns `Oslo-2` into `Xxxx-0`. It fills as characters turn up."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = _SHAPE_OF_CATEGORY.get(unicodedata.category(character), character)
        return self[code]


_SHAPES = _ShapeTable()


def _all_at_once(change: Callable[[str], str], words: Sequence[str]) -> list[str]:
    """Apply `change` to each word. One call on the joined words is several times faster than a call for each."""
    if not words:
        return []
    return change("\n".join(words)).split("\n")
