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
from seqwise.io.tables.column_names import ColumnAliases
from seqwise.io.tables.delimited import Row, split_fields, with_plain_spaces
from seqwise.io.tables.dialects import WORD_LIST_SEPARATORS, guess_dialect, split_line
from seqwise.io.tables.headers import find_header
from seqwise.io.tables.numbers import is_written_number, read_numbers
from seqwise.io.text import Source, read_lines

_SAMPLE_LINES = 200
_LEAST_RATED_SHARE = 1 / 3  # of the lines, in a file of rated pairs
_DAMAGED_RATING = re.compile(r"(?i)^[-#\d]|\s[\d.,]+$|^inf(inity)?$")

log = logging.getLogger(__name__)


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
                if len(benchmark.pairs) > before:
                    rated_files += 1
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
        lines = [with_plain_spaces(line) for line in read_lines(path, encoding)]
        rows, separator = _split_lines(lines)
        is_rated = sum(_is_pair(row.cells) for row in rows) >= _LEAST_RATED_SHARE * len(rows)

        def is_data(index: int) -> bool:
            number, fields = rows[index]
            if is_rated:
                return _is_pair(fields) or _is_damaged_pair(lines[number - 1])
            return fields[0].startswith(":") or _is_analogy(fields)

        start = find_header(rows, ColumnAliases.of(), path, is_data).row
        for number, fields in rows[:start]:
            log.warning("%s:%d: skipped %r, which looks like a title or a header.", path, number, " ".join(fields)[:60])
        body = rows[start:]
        count = self._add_pairs(body, path, separator) if is_rated else self._add_analogies(body, path)
        if not count:
            raise InputError(f"{path}: there is nothing to score. Give four words a line, or two words and a rating.")

    def _add_pairs(self, rows: list[Row], path: Source, separator: str) -> int:
        """Add the rated pairs, and return how many there were."""
        for row in rows:
            if not _is_pair(row.cells):
                raise _wrong_row(row, path, "two words and a rating")
        places = [f"{path}:{row.line}" for row in rows]
        self.pairs.extend(_rated_pairs([row.cells for row in rows], places, separator))
        return len(rows)

    def _add_analogies(self, rows: list[Row], path: Source) -> int:
        """Add the analogies to their sections, and return how many there were."""
        section = "all"
        count = 0
        for row in rows:
            if row.cells[0].startswith(":"):
                section = " ".join(row.cells).lstrip(": ")
            elif len(row.cells) == 4:
                self.analogies[section].append(row.cells)
                count += 1
            else:
                raise _wrong_row(row, path, "an analogy of four words")
        return count

    def check_coverage(self, known: Container[str]) -> None:
        """Raise an error unless one analogy or two pairs have all their words, in upper case, among the `known`."""

        def covered(items: Iterable[Sequence[str]]) -> int:
            return sum(all(word.upper() in known for word in item) for item in items)

        has_analogy = any(map(covered, self.analogies.values()))
        covered_pairs = covered(pair[:2] for pair in self.pairs)
        if not has_analogy and covered_pairs < 2:
            raise InputError(
                "Too few of the analogies or pairs have vectors for all their words. Is the language right?"
            )


def _split_lines(lines: list[str]) -> tuple[list[Row], str]:
    """Return the words of each line that is neither blank nor a comment, and the file's separator."""
    sample = [line for line in lines if line.strip() and line[0] not in "#:"][:_SAMPLE_LINES]
    separator = guess_dialect("\n".join(sample), separators=WORD_LIST_SEPARATORS).separator
    rows = []
    for number, line in enumerate(lines, 1):
        fields = split_fields(line, separator)
        if 0 < len(fields) < 3:  # A title, a section's name or a line that was typed in may have another separator.
            fields = split_fields(line)
        if fields and not fields[0].startswith("#"):
            rows.append(Row(number, fields))
    return rows, separator


def _is_pair(fields: list[str]) -> bool:
    return len(fields) >= 3 and is_written_number(fields[2])


def _rated_pairs(rows: list[list[str]], places: list[str], separator: str | None) -> list[tuple[str, str, float]]:
    ratings = read_numbers([fields[2] for fields in rows], places, separator).tolist()
    for rating, place in zip(ratings, places, strict=True):
        if not math.isfinite(rating):
            raise InputError(f"{place}: the rating is too large. Mend or remove it.")
    return [(fields[0], fields[1], rating) for fields, rating in zip(rows, ratings, strict=True)]


def _is_damaged_pair(line: str) -> bool:
    """Return whether a line has two words, and then something that is neither a rating nor the name of a column."""
    separator = guess_dialect(line, separators=WORD_LIST_SEPARATORS).separator
    cells = split_line(line.strip(" "), separator)
    if len(cells) != 3 or not all(cells[:2]):
        return False
    return cells[2].lower() in MISSING or _DAMAGED_RATING.search(cells[2]) is not None


def _is_analogy(fields: list[str]) -> bool:
    """Return whether there are four words, which are not a header such as `a b c d` or `word1 word2 word3 word4`."""
    are_lettered = "".join(fields).lower() == "abcd"
    are_numbered = [field[-1] for field in fields] == list("1234")
    return len(fields) == 4 and not are_lettered and not are_numbered


def _wrong_row(row: Row, path: Source, wanted: str) -> InputError:
    return InputError(f"{path}:{row.line}: found {' '.join(row.cells)[:60]!r}, not {wanted}. Mend or remove it.")
