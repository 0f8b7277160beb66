"""Read analogies, and people's ratings of word pairs."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from seqwise.errors import InputError
from seqwise.io.sources import is_path
from seqwise.io.tables.cells import MISSING
from seqwise.io.tables.delimited import cells_of, field_separator, split_fields
from seqwise.io.tables.numbers import is_written_number, read_numbers
from seqwise.io.text import Source, read_lines

_DAMAGED_RATING = re.compile(r"(?i)^[-#\d]|\s[\d.,]+$|^inf(inity)?$")

log = logging.getLogger(__name__)


def _is_pair(fields: list[str]) -> bool:
    return len(fields) >= 3 and is_written_number(fields[2])


def _rated_pairs(rows: list[list[str]], places: list[str], separator: str | None) -> list[tuple[str, str, float]]:
    ratings = read_numbers([fields[2] for fields in rows], places, separator).tolist()
    for rating, place in zip(ratings, places, strict=True):
        if not math.isfinite(rating):
            raise InputError(f"{place}: the rating is too large. Mend or remove it.")
    return [(fields[0], fields[1], rating) for fields, rating in zip(rows, ratings, strict=True)]


def _title_lines(top: list[str], rated: bool) -> int:
    """How many of a file's first lines are a title or a header."""
    for count, text in enumerate(top):
        fields = split_fields(text)
        if rated and (_is_pair(fields) or _is_damaged_pair(text)):
            return count
        if not rated and (fields[0].startswith(":") or _is_analogy(fields)):
            return count
    return 0


def _is_damaged_pair(text: str) -> bool:
    """Two words, and then something that is neither a rating nor the name of a column."""
    cells = cells_of(text.strip(" "), field_separator(text))
    if len(cells) != 3 or not all(cells[:2]):
        return False
    return cells[2].lower() in MISSING or _DAMAGED_RATING.search(cells[2]) is not None


def _is_analogy(fields: list[str]) -> bool:
    """Four words, but not a header such as `a b c d` or `word1 word2 word3 word4`."""
    is_header = "".join(fields).lower() == "abcd" or [field[-1] for field in fields] == list("1234")
    return len(fields) == 4 and not is_header


@dataclass(frozen=True)
class WordBenchmark:
    analogies: dict[str, list[list[str]]]  # by section: a is to b as c is to d
    pairs: list[tuple[str, str, float]]

    @classmethod
    def read(cls, data: list[Any], encoding: str | None) -> "WordBenchmark":
        benchmark = cls(defaultdict(list), [])
        rated_files = 0
        pairs_in_memory = []
        for item in data:
            if is_path(item):
                before = len(benchmark.pairs)
                benchmark._read_file(item, encoding)
                rated_files += len(benchmark.pairs) > before
            elif len(item) == 4:
                benchmark.analogies["all"].append(list(map(str, item)))
            elif _is_pair(list(map(str, item))):
                pairs_in_memory.append([str(item[0]), str(item[1]), item[2]])
            else:
                raise InputError(f"Found {item!r}, but an analogy is four words, and a pair is two words and a rating.")
        places = [f"Pair {number}" for number in range(1, len(pairs_in_memory) + 1)]
        benchmark.pairs.extend(_rated_pairs(pairs_in_memory, places, separator=None))
        if rated_files > 1:
            raise InputError(
                "Ratings from different files are not on one scale. Give one file of word pairs at a time."
            )
        return benchmark

    def _read_file(self, path: Source, encoding: str | None) -> None:
        texts = list(read_lines(path, encoding))
        lines = [(number, split_fields(text)) for number, text in enumerate(texts, 1)]
        lines = [(number, fields) for number, fields in lines if fields and not fields[0].startswith("#")]
        rated = 3 * sum(_is_pair(fields) for _, fields in lines) >= len(lines)
        start = _title_lines([texts[number - 1] for number, _ in lines[:5]], rated)
        for number, fields in lines[:start]:
            log.warning("%s:%d: skipped %r, which looks like a title or a header.", path, number, " ".join(fields)[:60])
        section = "all"
        rows = []
        places = []
        for number, fields in lines[start:]:
            if fields[0].startswith(":") and not rated:
                section = " ".join(fields).lstrip(": ")
                continue
            if not (_is_pair(fields) if rated else len(fields) == 4):
                wanted = "two words and a rating" if rated else "an analogy of four words"
                raise InputError(f"{path}:{number}: found {' '.join(fields)[:60]!r}, not {wanted}. Mend or remove it.")
            rows.append(fields)
            places.append(f"{path}:{number}")
            if not rated:
                self.analogies[section].append(fields)
        if not rows:
            raise InputError(f"{path}: there is nothing to score. Give four words a line, or two words and a rating.")
        if rated:
            first_line = texts[lines[start][0] - 1]
            self.pairs.extend(_rated_pairs(rows, places, field_separator(first_line)))

    def check_coverage(self, known: Container[str]) -> None:
        """A score needs one analogy or two pairs whose words, in upper case, are all `known`."""

        def covered(items: Iterable[Sequence[str]]) -> int:
            return sum(all(word.upper() in known for word in item) for item in items)

        if not any(map(covered, self.analogies.values())) and covered(pair[:2] for pair in self.pairs) < 2:
            raise InputError(
                "Too few of the analogies or pairs have vectors for all their words. Is the language right?"
            )
