"""Gather time series from a table that has a row for each time step."""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, time

import numpy as np

from seqwise.data.cells import as_number, is_number, name_key
from seqwise.data.tables import Table
from seqwise.errors import InputError
from seqwise.tasks.classify.series_files import MISSING, numbers_in

_DATE_WORDS = {"date", "day", "日期"}
_TIME_WORDS = {"time", "timestamp", "datetime", "timestep", "step", "frame", "时间", *_DATE_WORDS}

log = logging.getLogger(__name__)


def time_columns(table: Table) -> list[int]:
    """Dates first. A capital `T` is as likely to be a temperature."""
    words = [set(name_key(name).split("_")) for name in table.header]
    found = [column for column, name in enumerate(table.header) if name == "t" or words[column] & _TIME_WORDS]
    return sorted(
        (column for column in found if "count" not in words[column]), key=lambda c: not words[c] & _DATE_WORDS
    )


def holds_numbers(table: Table, column: int) -> bool:
    """Most of its cells do. A slip in the rest should be reported, not make the column vanish."""
    cells = [cell for cell in table.texts(column)[:1000] if cell.strip().lower() not in MISSING]
    return bool(table.header[column]) and sum(map(is_number, cells)) > 0.5 * len(cells)


@dataclass
class LongTable:
    table: Table
    rows_of: dict[str, list[int]]  # each series' rows, in order of time

    @classmethod
    def grouped(cls, table: Table, id_column: int, times: list[int]) -> "LongTable":
        rows_of = defaultdict(list)
        for row, name in enumerate(table.texts(id_column)):
            if not name.strip():
                raise InputError(f"{table.places[row]}: the id is empty. Fill it in or remove the row.")
            rows_of[name.strip()].append(row)
        try:
            moments = list(zip(*(map(_moment, table.texts(column)) for column in times), strict=True))
        except ValueError:
            log.warning("%s: not every time is a number or in ISO form, so rows keep the file's order.", table.name)
            moments = []
        ordered = {name: sorted(rows, key=moments.__getitem__) if moments else rows for name, rows in rows_of.items()}
        if ordered != rows_of:
            log.warning(
                "%s: rows are put in order of %s. If wrong, give --time-column.", table.name, table.listed(times)
            )
        return cls(table, ordered)

    def is_fixed(self, column: int) -> bool:
        """Whether a column describes whole series, and does not change along any."""
        rows = self.table.rows
        return all(rows[row][column] == rows[own[0]][column] for own in self.rows_of.values() for row in own)

    def values(self, channels: list[int]) -> list[np.ndarray]:
        values = np.stack([numbers_in(self.table.texts(column), self.table.places) for column in channels], 1)
        return [values[rows] for rows in self.rows_of.values()]

    def summary(self, left_out: Collection[int]) -> Table:
        """A row for each series, with the columns that are fixed."""
        table, firsts = self.table, [rows[0] for rows in self.rows_of.values()]
        kept = [column for column in range(len(table.header)) if column not in left_out and self.is_fixed(column)]
        rows = [[table.rows[row][column] for column in kept] for row in firsts]
        return replace(
            table, header=[table.header[c] for c in kept], rows=rows, places=[table.places[r] for r in firsts]
        )


def _moment(text: str) -> float:
    text = text.strip()
    if is_number(text):
        return as_number(text)
    if text[2:3] == ":":
        return datetime.combine(datetime(2000, 1, 1), time.fromisoformat(text)).timestamp()
    return datetime.fromisoformat(text).timestamp()
