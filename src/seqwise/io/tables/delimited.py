"""Split text into rows of cells, whichever separator and quoting it has."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from seqwise.errors import InputError
from seqwise.io.text import LONGEST_LINE, Source

_SEPARATORS = "\t;,|"
_SAMPLE = 200_000  # characters

log = logging.getLogger(__name__)


class Row(NamedTuple):
    line: int
    cells: list[Any]


class Dialect(NamedTuple):
    separator: str  # A line feed, if there is just one column.
    quoted: bool = True
    spaced: bool = False  # A space follows each separator.


def split_rows(text: str, path: Source, is_name: Callable[[str], bool]) -> tuple[list[Row], Dialect]:
    """The rows, blank ones too. `is_name` recognises a column's name, which is the best clue to the separator."""
    separator = separator_of(text, is_name)
    lines = text[:_SAMPLE].split("\n")
    spaced = separator != "\t" and all(
        separator + " " in line for line in lines[:-1] if separator in line.strip(separator)
    )
    literal = Dialect(separator, quoted=False, spaced=spaced)
    quoted = literal._replace(quoted=True)
    try:
        rows = list(_rows(text, quoted, path))
    except InputError as error:
        # Many tools never quote, and then a quotation mark is only text.
        rows = list(_rows(text, literal, path))
        if _is_even(_filled(rows)) and (separator == "\t" or not _is_mostly_quoted(_filled(rows))):
            if separator != "\t":
                log.warning("%s So all quotation marks in this file are read as text.", error)
            return rows, literal
        raise
    # Two stray quotation marks may have joined the lines between them.
    is_suspect = separator == "\t" and any("\t" in cell and "\n" in cell for row in rows for cell in row.cells)
    literal_rows = list(_rows(text, literal, path)) if is_suspect else []
    if len({len(row.cells) for row in _filled(literal_rows)}) == 1:
        return literal_rows, literal
    if separator == "\t" and not _needs_quotes(_filled(rows), text):
        return list(_rows(text, literal, path)), literal
    return rows, quoted


def cells_of(line: str, separator: str) -> list[str]:
    """Of one line by itself, without the spaces around them."""
    csv.field_size_limit(LONGEST_LINE)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(" ") for cell in cells]


def _filled(rows: list[Row]) -> list[Row]:
    return [row for row in rows if any(map(str.strip, row.cells))]


def _is_mostly_quoted(rows: list[Row]) -> bool:
    """Then the writer did quote its cells, and a row that cannot be split is damaged."""
    quoted = [row for row in rows if any(re.fullmatch(r'\s*".*"', cell) for cell in row.cells)]
    return 2 * len(quoted) > len(rows)


def _needs_quotes(rows: list[Row], text: str) -> bool:
    """Between tabs, quotation marks around a plain cell are its own, unless the writer puts them around all text."""
    opened = len(re.findall(r'(?m)(?:^|\t)"', text))
    awkward = sum(bool(re.search('[\t\n",]', cell)) for row in rows for cell in row.cells) if opened else 0
    return opened > 0 and (opened >= len(rows) or opened <= awkward)


def _rows(text: str, dialect: Dialect, path: Source) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_LINE)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=dialect.separator.replace("\n", "\0"),
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.spaced,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{line}: this row cannot be split into cells ({error}). "
            'A quoted cell must end with its quotation mark, and double any inside: "a ""good"" one".'
        ) from None


def _is_even(rows: list[Row]) -> bool:
    """Whether all rows have as many cells as each other, apart from titles."""
    widths = [len(row.cells) for row in rows]
    return max(widths) == 1 or (widths[-1] > 1 and len(set(widths[widths.index(widths[-1]) :])) == 1)


def separator_of(text: str, is_name: Callable[[str], bool] = lambda _: False) -> str:
    def merit(separator: str) -> tuple[bool, float]:
        """Whether a row of the usual width has a known name, and the share of rows that have that width."""
        best = (False, 0.0)
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
            reader = csv.reader(io.StringIO(text[:_SAMPLE]), delimiter=separator, quoting=quoting)
            rows = [cells for cells in reader if any(map(str.strip, cells))]
            widths = Counter(len(cells) for cells in rows if len(cells) > 1)
            for width, count in widths.most_common(1):
                is_named = any(is_name(cell) for cells in rows[:20] if len(cells) > 1 for cell in cells)
                has_title = len(rows[0]) != width
                best = max(best, (is_named and count > 1, count / (len(rows) - has_title)))
        return best

    csv.field_size_limit(LONGEST_LINE)
    if is_name(text.lstrip()[:100].partition("\n")[0].strip('"')):
        return "\n"
    merits = {separator: merit(separator) for separator in _SEPARATORS}
    separator = max(merits, key=merits.__getitem__)
    is_named, share = merits[separator]
    return separator if is_named or share > 0.7 else "\n"


def field_separator(line: str) -> str:
    """A tab, semicolon, comma or space. A decimal comma separates nothing."""
    return next((mark for mark in "\t;" if mark in line), "," if re.search(r"\D,|,\D", line) else " ")


def split_fields(line: str) -> list[str]:
    """The cells of a line that are not empty."""
    line = line if " " in line or "\t" in line else line.replace("\xa0", " ")  # as pasted from a web page
    return list(filter(None, map(str.strip, cells_of(line, field_separator(line)))))
