"""Find a table's header, and tell it from a title above it and from a first row of data.

`csv.Sniffer.has_header` cannot do this. It goes by cells that are numbers or of one length, and was wrong for 58 of 120
tables of real texts, half of which had a header.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from seqwise.errors import InputError
from seqwise.io.tables.cells import as_text, count_filled, name_key
from seqwise.io.tables.column_names import ColumnAliases
from seqwise.io.tables.delimited import Row
from seqwise.io.tables.dialects import guess_dialect, split_line
from seqwise.io.tables.header_evidence import SAMPLE_ROWS, Column, classify_top_row
from seqwise.io.text import Source

_MOST_TITLE_ROWS = 20
_CHECKED_ROWS = 5  # at the top of a format whose rows of data can be recognised
_RECURRENCE_ROWS = 2000  # searched for a supposed name
_LONGEST_HEADER = 1000  # characters


class HeaderPosition(NamedTuple):
    """Where a table starts. The rows above that are titles."""

    row: int
    is_header: bool


def find_header(
    rows: list[Row], names: ColumnAliases, path: Source, is_data: Callable[[int], bool] | None = None
) -> HeaderPosition:
    """Return where the table starts among rows that are not blank, and whether that row is a header.

    A format that can recognise its own data gives `is_data`, which takes a row's index. Its header is then known by
    `names` alone. In any other table a row is also compared with the columns below it.
    """
    if is_data is None:
        return _find_by_columns(rows, names, path)
    for index in range(min(len(rows), _CHECKED_ROWS)):
        if _has_names(rows[index], rows[index + 1 : _RECURRENCE_ROWS], names):
            return HeaderPosition(index, is_header=True)
        if is_data(index):
            return HeaderPosition(index, is_header=False)
    return HeaderPosition(0, is_header=False)


def header_in_first_line(text: str, names: Collection[str]) -> list[str]:
    """Return the cells of the first line if one of them is among `names`, or else no cells."""
    line = re.split(r"[\r\n]", text.lstrip()[:_LONGEST_HEADER])[0]
    row = Row(1, split_line(line, guess_dialect(line).separator))
    start = find_header([row], ColumnAliases.of(roles=[names]), "", is_data=lambda _: True)
    return row.cells if start.is_header else []


def _has_names(row: Row, below: list[Row], names: ColumnAliases) -> bool:
    """Return whether the row has a name for each role, or has all the expected names."""
    keys = [name_key(cell) for cell in row.cells]
    if names.roles and all(not role.isdisjoint(keys) for role in names.roles):
        return True
    if not names.expected or not names.expected.issubset(keys):
        return False
    # A supposed name that comes again in its column is a value, such as a tag.
    for name in names.expected:
        column = keys.index(name)
        if any(name_key(other.cells[column]) == name for other in below):
            return False
    return True


def _find_by_columns(rows: list[Row], names: ColumnAliases, path: Source) -> HeaderPosition:
    for index in _candidate_rows(rows, names):
        columns = _columns(rows[index:])
        verdict = classify_top_row(columns, names)
        if verdict == "header":
            _check_titles(rows[: index + 1], columns, path)
            return HeaderPosition(index, is_header=True)
        if verdict == "unclear":
            shown = ", ".join(repr(column.top[:30]) for column in columns[:5])
            raise InputError(
                f"{path}:{rows[index].line}: this row ({shown}) could be a header or data. If it is a header, name one "
                "of its columns with --text-column, or --source-column for `translate`. If it is data, put a header "
                "above it, such as text,label or source,target."
            )
    return HeaderPosition(0, is_header=False)


def _candidate_rows(rows: list[Row], names: ColumnAliases) -> Iterable[int]:
    """Return the indices of the rows that may be the header: those with most known names, then the first full one."""
    top = rows[:_MOST_TITLE_ROWS]
    widths = [count_filled(row.cells) for row in top]
    usual_width = Counter(count_filled(row.cells) for row in rows[:SAMPLE_ROWS]).most_common(1)[0][0]
    full = [index for index, width in enumerate(widths) if width >= min(usual_width, 2)] or [0]
    name_counts = [len({name_key(cell) for cell in _texts(row) if names.knows(cell)}) for row in top]

    def may_be_header(index: int) -> bool:
        is_widest_so_far = all(width < widths[index] for width in widths[:index])
        if is_widest_so_far:
            return name_counts[index] > 0
        # A row below one as full needs two known names, since a word list may hold any one.
        return name_counts[index] > 1 and index in full[:3]

    named = sorted(filter(may_be_header, range(len(top))), key=lambda index: -name_counts[index])
    return dict.fromkeys([*named, full[0]])


def _check_titles(rows: list[Row], columns: list[Column], path: Source) -> None:
    """Refuse a row above the header that may be data, since those rows are not read."""
    *titles, header = rows
    if not titles or header.line > titles[-1].line + 1:  # An empty line sets the titles apart.
        return
    can_tell = any(column.pattern or column.is_categorical for column in columns)
    least_data_cells = max(2, count_filled(header.cells) - 1)
    for row in titles:
        cells = _texts(row)
        if count_filled(cells) < least_data_cells or cells[0].startswith("#"):
            continue
        fits = any(cell and column.holds(cell) for cell, column in zip(cells, columns, strict=False))
        if fits or not can_tell:
            raise InputError(
                f"{path}:{row.line}: this row looks like data, but line {header.line} looks like the header. "
                "Move the header to the top, or leave an empty line below a title."
            )


def _columns(rows: list[Row]) -> list[Column]:
    first = rows[0]
    body = [row.cells for row in rows[1:] if row.cells != first.cells]  # Joined files repeat their header.
    columns = []
    for index, top in enumerate(_texts(first)):
        cells = (as_text(row[index]).strip() for row in body if index < len(row))
        columns.append(Column(top, list(filter(None, cells))))
    return columns


def _texts(row: Row) -> list[str]:
    return [as_text(cell).strip() for cell in row.cells]
