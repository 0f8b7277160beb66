"""Write rows of cells as an xlsx file."""

import functools
import io
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from seqwise.data.cells import LONG_NUMBER, Formatted
from seqwise.data.spelling import whole_characters
from seqwise.errors import InputError

# Excel's limits
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767

_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")


def xlsx(rows: list[list[Any]], name: str) -> bytes:
    """A file in which text stays text, whatever it looks like, and a spreadsheet's cells keep their number formats."""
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
