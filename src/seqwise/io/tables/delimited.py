"""Split text into rows of cells, and find out whether its quotation marks are quoting or text."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from seqwise.errors import InputError
from seqwise.io.tables.dialects import ONE_COLUMN, WORD_LIST_SEPARATORS, Dialect, guess_dialect, split_line
from seqwise.io.text import LONGEST_LINE, Source

log = logging.getLogger(__name__)


class Row(NamedTuple):
    line: int
    cells: list[Any]


def split_rows(text: str, path: Source, is_name: Callable[[str], bool]) -> tuple[list[Row], Dialect]:
    """Return the rows, blank ones too, and their dialect. `is_name` recognises a column's name."""
    quoted = guess_dialect(text, is_name)
    literal = quoted._replace(quoted=False)
    has_tabs = quoted.separator == "\t"
    try:
        rows = list(_rows(text, quoted, path))
    except InputError as error:
        # Many tools never quote, and then a quotation mark is only text.
        rows = list(_rows(text, literal, path))
        filled = _filled(rows)
        if not _is_even(filled):
            raise
        if not has_tabs:
            if _is_mostly_quoted(filled):
                raise
            log.warning("%s So all quotation marks in this file are read as text.", error)
        return rows, literal
    if not has_tabs:
        return rows, quoted

    # Two stray quotation marks may have joined the lines between them.
    if any("\t" in cell and "\n" in cell for row in rows for cell in row.cells):
        literal_rows = list(_rows(text, literal, path))
        widths = {len(row.cells) for row in _filled(literal_rows)}
        if len(widths) == 1:
            return literal_rows, literal
    if _needs_quotes(_filled(rows), text):
        return rows, quoted
    return list(_rows(text, literal, path)), literal


def split_fields(line: str, separator: str | None = None) -> list[str]:
    """Return the cells of a word list's line that are not empty. Without a `separator`, it is guessed from the line."""
    line = with_plain_spaces(line)
    if separator is None:
        separator = guess_dialect(line, separators=WORD_LIST_SEPARATORS).separator
    cells = map(str.strip, split_line(line, separator))
    return [cell for cell in cells if cell]


def with_plain_spaces(line: str) -> str:
    """Return the line with spaces for its no-break spaces if it has no other gaps, as when pasted from a web page."""
    if " " in line or "\t" in line:
        return line
    return line.replace("\xa0", " ")


def _rows(text: str, dialect: Dialect, path: Source) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_LINE)
    reader = csv.reader(
        io.StringIO(text),
        delimiter="\0" if dialect.separator == ONE_COLUMN else dialect.separator,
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


def _filled(rows: list[Row]) -> list[Row]:
    return [row for row in rows if any(map(str.strip, row.cells))]


def _is_even(rows: list[Row]) -> bool:
    """Return whether all rows have as many cells as each other, apart from titles."""
    widths = [len(row.cells) for row in rows]
    if max(widths) == 1:
        return True
    last_width = widths[-1]
    below_titles = widths[widths.index(last_width) :]
    return last_width > 1 and len(set(below_titles)) == 1


def _is_mostly_quoted(rows: list[Row]) -> bool:
    """Return whether the writer quoted its cells, in which case a row that cannot be split is damaged."""
    quoted = [row for row in rows if any(re.fullmatch(r'\s*".*"', cell) for cell in row.cells)]
    return len(quoted) > len(rows) / 2


def _needs_quotes(rows: list[Row], text: str) -> bool:
    """Return whether the quotation marks between tabs are quoting.

    Those around a plain cell are its own, unless the writer puts them around all text.
    """
    quoted_cells = len(re.findall(r'(?m)(?:^|\t)"', text))
    if not quoted_cells:
        return False
    if quoted_cells >= len(rows):
        return True
    cells_to_quote = sum(1 for row in rows for cell in row.cells if re.search('[\t\n",]', cell))
    return quoted_cells <= cells_to_quote
