"""Write a table with columns added, in the form that it came in."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

from seqwise.data.delimited import Dialect
from seqwise.data.tables import Table, as_text, is_number
from seqwise.errors import InputError

_MOST_SHEET_ROWS, _LONGEST_CELL = 1_048_575, 32_767  # Excel's limits


def joined(table: Table, added: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """The header and rows. A new column never takes the name of an old one."""
    names, header = list(dict.fromkeys(name for cells in added for name in cells)), list(table.header)
    for name in names:
        header.append(next(new for n in range(1, len(header) + 2) if (new := name + f"_{n}" * (n > 1)) not in header))
    return header, [[*row, *map(cells.get, names)] for row, cells in zip(table.rows, added, strict=True)]


def delimited(table: Table, added: Sequence[Mapping[str, Any]], separator: str | None = None) -> str:
    """Cells that came from delimited text go out as they came. No other cell can become a formula."""
    header, rows = joined(table, added)
    dialect = table.layout if isinstance(table.layout, Dialect) else Dialect("\t" if table.layout == "list" else ",")
    kept = len(table.header) if isinstance(table.layout, Dialect) else 0
    lines = [
        [*row[:kept], *(_defused(_flat(cell)) for cell in row[kept:])] for row in [header] * table.has_header + rows
    ]
    out = io.StringIO()
    csv.writer(out, delimiter=separator or dialect.separator.replace("\n", ","), lineterminator="\n").writerows(lines)
    return out.getvalue()


def spreadsheet(table: Table, added: Sequence[Mapping[str, Any]]) -> bytes:
    """An xlsx file, in which text stays text whatever it looks like."""
    from xlsxwriter import Workbook

    header, rows = joined(table, added)
    if len(rows) > _MOST_SHEET_ROWS or any(len(_flat(cell)) > _LONGEST_CELL for row in rows for cell in row):
        raise InputError(f"{table.name}: there are more rows or longer cells than a spreadsheet holds. Write a .csv.")
    out = io.BytesIO()
    literal = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with Workbook(out, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", **literal}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([header] * table.has_header + rows):
            for column, cell in enumerate(row):
                if isinstance(cell, str | list | dict):
                    sheet.write_string(line, column, _flat(cell))
                else:
                    sheet.write(line, column, cell)
    return out.getvalue()


def _flat(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else as_text(cell)


def _defused(text: str) -> str:
    return "'" + text if text.startswith(tuple("=+-@\t\r")) and not is_number(text) else text
