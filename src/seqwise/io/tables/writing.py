"""Give a table back with columns added, as delimited text, JSON or xlsx."""

import csv
import functools
import io
import json
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain, count
from typing import Any

from seqwise.errors import InputError
from seqwise.io.tables.cells import LONG_NUMBER, Formatted, as_plain, as_text, is_number
from seqwise.io.tables.dialects import ONE_COLUMN, Dialect
from seqwise.io.tables.table import Table
from seqwise.io.unicode import whole_characters

# Excel's limits
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767

_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")

WRITTEN = (".xlsx", ".csv", ".tsv")

Added = Sequence[Mapping[str, Any]]  # for each row


def xlsx(rows: list[list[Any]], name: str) -> bytes:
    """Return a file in which text stays text, whatever it looks like, and cells keep their number formats."""
    from xlsxwriter import Workbook

    has_long_cell = any(isinstance(cell, str) and len(cell) > _LONGEST_CELL for row in rows for cell in row)
    if len(rows) > _MOST_ROWS or len(rows[-1]) > _MOST_COLUMNS or has_long_cell:
        raise InputError(f"{name}: the table or one of its cells is larger than a spreadsheet holds. Write a .csv.")
    out = io.BytesIO()
    with Workbook(out, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        style_of = functools.cache(lambda number_format: book.add_format({"num_format": number_format}))
        for line, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, Formatted):
                    _write_formatted(sheet, line, column, cell.stored, style_of(cell.number_format))
                elif isinstance(cell, int) and abs(cell) >= LONG_NUMBER:
                    sheet.write_string(line, column, str(cell))
                elif isinstance(cell, str) and cell:
                    sheet.write_string(line, column, whole_characters(cell))
                else:
                    sheet.write(line, column, cell)
    return out.getvalue()


def _write_formatted(sheet: Any, line: int, column: int, value: Any, style: Any) -> None:
    from openpyxl.utils.datetime import to_excel

    loses_digits = isinstance(value, int) and Decimal(f"{value:.16g}") != value  # XlsxWriter keeps 16.
    if isinstance(value, date | time | timedelta):
        sheet.write_number(line, column, to_excel(value), style)
    elif value in _ERRORS:
        sheet.write_formula(line, column, f"={value}", style, value)
    elif isinstance(value, str) or loses_digits:
        sheet.write_string(line, column, str(value))
    else:
        sheet.write_number(line, column, value, style)


def delimited(table: Table, added: Added, separator: str | None = None) -> str:
    """Return delimited text. Cells that came from such text go out as they came, and no other can be a formula."""
    if isinstance(table.layout, Dialect):
        dialect = table.layout
        kept = len(table.header)
    else:
        dialect = Dialect("\t" if table.layout == "list" else ",")
        kept = 0
    separator = separator or dialect.separator
    rows = []
    for row in _joined(table, added):
        escaped = [_escape_formula(as_text(cell)) for cell in row[kept:]]
        rows.append([*row[:kept], *escaped])
    if separator == dialect.separator == "\t" and not dialect.quoted:
        return "".join("\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in row) + "\n" for row in rows)
    if separator == ONE_COLUMN:
        separator = ","
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(rows)
    return out.getvalue()


def file_content(table: Table, added: Added, suffix: str) -> bytes:
    if suffix == ".xlsx":
        return xlsx([*table.titles, *_joined(table, added)], table.name)
    if suffix == ".tsv":
        separator = "\t"
    elif isinstance(table.layout, Dialect) and table.layout.separator == ";":
        separator = ";"
    else:
        separator = ","
    return delimited(table, added, separator).encode("utf-8-sig", "replace")  # Excel needs the mark.


def record(header: list[str], row: list[Any], result: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row with its result. A column whose name one of the result's keys needs gets `input_` before it."""
    cells: dict[str, Any] = {}
    for name, cell in zip(header, row, strict=True):
        while name in cells or (name in result and (name != "text" or result[name] != cell)):
            name = f"input_{name}"
        cells[name] = as_plain(cell)
    return {**cells, **result}


def _joined(table: Table, added: Added) -> list[list[Any]]:
    """Return the header, if there was one, and the rows. A new column never takes the name of an old one."""
    names = list(dict.fromkeys(name for cells in added for name in cells))
    header = list(table.header)
    for name in names:
        header.append(_unused_name(name, taken=header))
    rows = [[*row, *map(cells.get, names)] for row, cells in zip(table.rows, added, strict=True)]
    if table.layout == "json":
        rows = [list(map(_flattened, row)) for row in rows]
    return [header, *rows] if table.has_header else rows


def _unused_name(name: str, taken: list[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if candidate not in taken)


def _flattened(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell


def _escape_formula(text: str) -> str:
    looks_like_formula = text.startswith(tuple("=+-@\t\r")) and not is_number(text)
    return "'" + text if looks_like_formula else text
