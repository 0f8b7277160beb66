"""An axis of bias, such as gender or age, and the word lists that describe it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seqwise.errors import InputError
from seqwise.io.json_lines import parse_json
from seqwise.io.tables.delimited import split_fields
from seqwise.io.text import Source, read_text
from seqwise.tasks.embed import gender

Pair = tuple[str, str]
Association = Sequence[Sequence[str]]  # two sets of targets, then two sets of attributes

_SETS = ("first_target", "second_target", "first_attribute", "second_attribute")


@dataclass(frozen=True)
class Axis:
    pairs: Sequence[Pair]
    """Pairs that define the direction, each in the same order: ("young", "old"), ("junior", "senior")."""
    equalise: Sequence[Pair] = ()
    """More pairs, in either order, to be made equally far from every neutral word."""
    definitional: Sequence[str] = ()
    """More words that belong on the axis by their meaning."""
    neutral: Sequence[str] = ()
    """Words that should have no bias, on which it is measured. By default, frequent words."""
    associations: Mapping[str, Association] = field(default_factory=dict)
    """WEAT tests, by name."""


GENDER = Axis(gender.DEFINING, gender.EQUALISED, gender.DEFINITIONAL, gender.PROFESSIONS, gender.ASSOCIATIONS)


def read_words(path: Source, encoding: str | None = None) -> list[str]:
    """Return every word in the file. A phrase is written with underscores."""
    return [word for _, row in _read_rows(path, encoding) for word in row]


def read_pairs(path: Source, encoding: str | None = None) -> list[Pair]:
    return [as_pair(row, place) for place, row in _read_rows(path, encoding)]


def as_pair(words: Sequence[str], place: str) -> Pair:
    if len(words) != 2:
        raise InputError(f"{place}: found {' '.join(words)!r}, but a pair is two words, such as 'young old'.")
    return words[0], words[1]


def read_associations(path: Source, encoding: str | None = None) -> dict[str, Association]:
    """Return the WEAT tests in a JSON file, by name. The file holds one test, or an array of them."""
    tests = parse_json(read_text(path, encoding), path)
    if not isinstance(tests, list):
        tests = [tests]
    found: dict[str, Association] = {}
    for number, test in enumerate(tests, 1):
        parts: list[Any] = [test.get(key) for key in _SETS] if isinstance(test, dict) else [None]
        sets: list[Any] = [part.get("words") if isinstance(part, dict) else part for part in parts]
        if not all(map(_is_word_list, sets)):
            raise InputError(f"{path}: test {number} needs a list of words for each of {', '.join(_SETS)}.")
        names = [str(part["name"]) for part in parts if isinstance(part, dict) and "name" in part]
        title = str(number)
        if len(names) == len(_SETS):
            title = f"{number}. {', '.join(names[:2])} / {', '.join(names[2:])}"
        found[title] = sets
    return found


def _is_word_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) for word in value)


def _read_rows(path: Source, encoding: str | None) -> list[tuple[str, list[str]]]:
    """Return the place and words of each line, or of each item of a JSON array. Numbers in an array are ignored."""
    text = read_text(path, encoding)
    rows = []
    if text.lstrip().startswith("["):
        for number, item in enumerate(parse_json(text, path), 1):
            values = item if isinstance(item, list) else [item]
            rows.append((f"{path}: item {number}", [value for value in values if isinstance(value, str)]))
    else:
        for number, line in enumerate(text.split("\n"), 1):
            if not line.startswith("#"):
                rows.append((f"{path}:{number}", split_fields(line)))
    rows = [(place, words) for place, words in rows if words]
    if not rows:
        raise InputError(f"{path}: there are no words here. Give a word or a pair on each line, or a JSON array.")
    return rows
