"""Read the sheets of a workbook."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from seqwise.errors import InputError
from seqwise.io.tables.cells import LONG_NUMBER, Formatted, count_filled
from seqwise.io.tables.delimited import Row
from seqwise.io.text import Source, open_bytes, suffix_of

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")

_DEFAULT_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_DAY_ZERO = datetime(1899, 12, 31)

Sheets = dict[str, list[Row]]


def read_sheets(path: Source) -> Sheets:
    """Return the rows that are not blank, of each sheet that is neither hidden nor empty."""
    with open_bytes(path) as stream:
        content = stream.read()
    # Only openpyxl gives number formats, and takes no memory for the gap before a far cell. It reads only xlsx.
    is_xlsx = suffix_of(path) in (".xlsx", ".xlsm") and content.startswith(b"PK")
    try:
        sheets = _read_xlsx(content, path) if is_xlsx else _read_other(content)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever the zip and XML parsers raise.
        raise InputError(f"{path}: this is not a spreadsheet that can be read ({error}). Save it again.") from None
    return {name: _rectangle(rows) for name, rows in sheets.items() if rows}


def _read_xlsx(content: bytes, path: Source) -> Sheets:
    sheets: Sheets = {}
    valueless = set()
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        for name, line, cells in _xlsx_rows(content, formulas=False):
            values = list(map(_xlsx_cell, cells))
            if count_filled(values):
                sheets.setdefault(name, []).append(Row(line, values))
            valueless |= {(name, line, cell.column) for cell in cells if _may_lack_result(cell)}
        if valueless:
            _check_formulas(content, valueless, path)
    return sheets


def _xlsx_rows(content: bytes, formulas: bool) -> Iterator[tuple[str, int, tuple[Any, ...]]]:
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
            for line, cells in enumerate(sheet.iter_rows(), 1):
                if cells:
                    yield sheet.title, line, cells


def _may_lack_result(cell: Any) -> bool:
    """Return whether a cell is in the file without a value, as an uncalculated formula or a mere border is."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "column")


def _check_formulas(content: bytes, valueless: set[tuple[str, int, int]], path: Source) -> None:
    for name, line, cells in _xlsx_rows(content, formulas=True):
        for cell in cells:
            if cell.data_type == "f" and (name, line, cell.column) in valueless:
                raise InputError(
                    f"{path}:{line}: the formula in {cell.coordinate} of {name!r} was never calculated. "
                    "Open the file in a spreadsheet program, and save it."
                )


def _xlsx_cell(cell: Any) -> Any:
    from openpyxl.utils.escape import unescape

    if cell.value is None:
        return ""
    if cell.data_type == "e":
        return Formatted(cell.value, cell.value, "General")
    if isinstance(cell.value, str):
        return unescape(cell.value)
    return _typed(cell.value, cell.number_format)


def _read_other(content: bytes) -> Sheets:
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    def convert(value: Any) -> Any:
        if isinstance(value, CellError):
            return Formatted(value.value, value.value, "General")
        return _typed(value, _DEFAULT_FORMATS.get(type(value), "General"))

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {}
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        first_line = 1 + sheet.start[0] if sheet.start else 1
        grid: list[list[Any]] = sheet.to_python(preserve_errors=True)
        rows = enumerate(grid, first_line)
        sheets[name] = [Row(line, list(map(convert, cells))) for line, cells in rows if count_filled(cells)]
    return sheets


def _typed(value: Any, number_format: str) -> Any:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, date | time | timedelta):
        return Formatted(_time_text(value, number_format), value, number_format)
    if math.isfinite(value) and value == int(value) and abs(value) < 1e30:
        value = int(Decimal(repr(value)))  # the digits that were typed, not those of the nearest float
    if isinstance(value, int) and re.fullmatch("00+", number_format):  # as for a postal code
        return Formatted(str(value).zfill(len(number_format)), value, number_format)
    if number_format != "General" or abs(value) >= LONG_NUMBER:
        return Formatted(value, value, number_format)
    return value


def _time_text(value: date | time | timedelta, number_format: str) -> str:
    """Return the value in ISO form, or as hours, minutes and seconds for a duration."""
    if isinstance(value, datetime):
        codes = re.sub(r'"[^"]*"|\[[^]]*\]', "", number_format).lower()
        shows_hours = "h" in codes
        if value.year == 1900 and shows_hours and not re.search("[dy]", codes):
            value = value - _DAY_ZERO
        elif value.time() == time() and not shows_hours:
            value = value.date()
    if not isinstance(value, timedelta):
        return str(value)
    hours, rest = divmod(abs(value), timedelta(hours=1))
    sign = "-" if value < timedelta() else ""
    return f"{sign}{hours}:{str(rest).removeprefix('0:')}"


def _rectangle(rows: list[Row]) -> list[Row]:
    """Return the rows at equal width, without the empty columns on either side."""
    used = {column for row in rows for column, cell in enumerate(row.cells) if cell != ""}
    start = min(used)
    end = max(used) + 1
    return [Row(line, cells[start:end] + [""] * (end - max(start, len(cells)))) for line, cells in rows]
