"""Give a table back with columns added, in the form that it came in or in another."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import Any

from seqwise.data.cells import as_plain, as_text, is_number
from seqwise.data.delimited import Dialect
from seqwise.data.tables import Table
from seqwise.data.xlsx_writing import xlsx

WRITTEN = (".xlsx", ".csv", ".tsv")

Added = Sequence[Mapping[str, Any]]  # for each row


def delimited(table: Table, added: Added, separator: str | None = None) -> str:
    """Cells that came from delimited text go out as they came. No other cell can become a formula."""
    dialect = table.layout if isinstance(table.layout, Dialect) else Dialect("\t" if table.layout == "list" else ",")
    separator = separator or dialect.separator
    kept = len(table.header) if isinstance(table.layout, Dialect) else 0
    rows = [[*row[:kept], *(_defused(as_text(cell)) for cell in row[kept:])] for row in _joined(table, added)]
    if separator == dialect.separator == "\t" and not dialect.quoted:
        return "".join("\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in row) + "\n" for row in rows)
    csv.writer(out := io.StringIO(), delimiter=separator.replace("\n", ","), lineterminator="\n").writerows(rows)
    return out.getvalue()


def file_content(table: Table, added: Added, suffix: str) -> bytes:
    if suffix == ".xlsx":
        return xlsx([*table.titles, *_joined(table, added)], table.name)
    separator = "\t" if suffix == ".tsv" else ";" if getattr(table.layout, "separator", "") == ";" else ","
    return delimited(table, added, separator).encode("utf-8-sig", "replace")  # Excel needs the mark.


def record(header: list[str], row: list[Any], result: Mapping[str, Any]) -> dict[str, Any]:
    """A result's keys are fixed, so a column whose name one of them needs gets `input_` before it."""
    cells: dict[str, Any] = {}
    for name, cell in zip(header, row, strict=True):
        while name in cells or (name in result and (name != "text" or result[name] != cell)):
            name = f"input_{name}"
        cells[name] = as_plain(cell)
    return {**cells, **result}


def _joined(table: Table, added: Added) -> list[list[Any]]:
    """The header, if there was one, and the rows. A new column never takes the name of an old one."""
    names = list(dict.fromkeys(name for cells in added for name in cells))
    header = list(table.header)
    for name in names:
        header.append(_unused_name(name, taken=header))
    rows = [[*row, *map(cells.get, names)] for row, cells in zip(table.rows, added, strict=True)]
    if table.layout == "json":
        rows = [[json.dumps(c, ensure_ascii=False) if isinstance(c, list | dict) else c for c in row] for row in rows]
    return [header, *rows] if table.has_header else rows


def _unused_name(name: str, taken: list[str]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if candidate not in taken)


def _defused(text: str) -> str:
    return "'" + text if text.startswith(tuple("=+-@\t\r")) and not is_number(text) else text
