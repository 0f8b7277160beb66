"""Read and write spreadsheets."""

import io
import logging
from typing import Any

from seqwise.data.cells import count_filled
from seqwise.data.delimited import Row
from seqwise.data.spelling import whole_characters
from seqwise.data.text import Source, open_bytes
from seqwise.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")

_MOST_ROWS, _LONGEST_CELL = 1_048_576, 32_767  # Excel's limits

log = logging.getLogger(__name__)


def read_sheet(path: Source) -> list[Row]:
    """The rows that are not empty, of the longest sheet that is not hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open_bytes(path) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height]
    except CalamineError as error:
        raise InputError(f"{path}: this is not a spreadsheet that can be read ({error}). Save it again.") from None
    if not sheets:
        return []
    sheet = max(sheets, key=lambda sheet: sheet.height)
    if len(sheets) > 1:
        log.warning("%s: reading only its longest sheet, %r. Save any other as a file of its own.", path, sheet.name)
    rows = enumerate(sheet.to_python(), 1 + (sheet.start or (0,))[0])
    return [Row(line, list(map(_whole, cells))) for line, cells in rows if count_filled(cells)]


def xlsx(rows: list[list[Any]], name: str) -> bytes:
    """A file in which text stays text, whatever it looks like."""
    from xlsxwriter import Workbook

    if len(rows) > _MOST_ROWS or any(
        len(cell) > _LONGEST_CELL for row in rows for cell in row if isinstance(cell, str)
    ):
        raise InputError(f"{name}: there are more rows or longer cells than a spreadsheet holds. Write a .csv.")
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", "nan_inf_to_errors": True}
    with Workbook(out := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(line, column, whole_characters(cell))
                else:
                    sheet.write(line, column, cell)
    return out.getvalue()


def _whole(cell: Any) -> Any:
    """A spreadsheet keeps every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
