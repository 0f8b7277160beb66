"""Read time series from UEA `.ts` files, and from tables that have a row for each time step."""

import functools
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from seqwise.data.examples import Example
from seqwise.data.labels import ClassifyExample
from seqwise.errors import InputError
from seqwise.io.tables.cells import MISSING, as_text, name_key
from seqwise.io.tables.dialects import Dialect
from seqwise.io.tables.numbers import decimal_marks, is_written_number, read_numbers
from seqwise.io.tables.table import Table
from seqwise.io.tables.times import DAY, is_clock, time_readings
from seqwise.io.text import Source
from seqwise.tasks.classify.formats.lines import numbered_lines

_DATA = re.compile(r"(?im)^\s*@data\s*$")
_LARGEST_VALUE = 1e30

_DATE_WORDS = {"date", "day", "日期"}
_TIME_WORDS = {"time", "timestamp", "datetime", "timestep", "step", "frame", "时间", *_DATE_WORDS}
_QUALIFIERS = {
    *("s", "sec", "secs", "seconds", "ms", "us", "ns", "min", "minutes", "h", "hours", "utc", "local", "unix"),
    *("stamp", "elapsed", "index", "idx", "id", "no", "number", "point", "of", "in"),
}
_UNIT = re.compile(r"^[$€£¥(]\s*|\s*(?:[-%$€£)]|°?[A-Za-z/]{1,4})$")
_TIME_REMEDY = (
    "Write the times as numbers or like 2024-03-05 14:30. To keep the file's order, remove the column or train with "
    "--time-column none."
)

log = logging.getLogger(__name__)


def is_ts(text: str) -> bool:
    return (
        _DATA.search(text[:100_000]) is not None and re.search(r"(?im)^\s*@(problemname|classlabel)", text) is not None
    )


def read_ts(text: str, path: Source) -> Iterator[ClassifyExample]:
    header: dict[str, str] = {}
    for number, line in numbered_lines(text):
        place = f"{path}:{number}"
        if line[0] == "@":
            name, _, value = " ".join(line[1:].lower().split()).partition(" ")
            header[name] = value
        if line[0] in "@#%" or "data" not in header:
            continue
        if header.get("timestamps") == "true":
            raise InputError(f"{place}: values with time stamps are not read. Write plain numbers, or a table.")
        channels = line.split(":")
        has_label = header.get("classlabel", "true").startswith("true")
        labels = (channels.pop().strip(),) if has_label else ()
        if not all(labels) or not channels or "," in "".join(labels):
            raise InputError(f"{place}: the label is empty or missing. End the line with a colon and its label.")
        columns = [_channel(channel.split(","), place) for channel in channels]
        lengths = sorted(set(map(len, columns)))
        if len(lengths) > 1:
            raise InputError(f"{place}: the channels have {lengths} values. Make them equal.")
        yield Example(np.stack(columns, 1), labels, place=place)


def check_sizes(numbers: np.ndarray, places: Sequence[str]) -> np.ndarray:
    is_huge = np.abs(numbers) > _LARGEST_VALUE
    if is_huge.any():
        first = int(is_huge.argmax())
        raise InputError(f"{places[first]}: {numbers[first]:g} is too large. Leave it empty, or mend it.")
    return numbers


def _channel(cells: list[str], place: str) -> np.ndarray:
    """Return the values, with NaN where missing. Commas separate them, so a point is always a decimal point."""
    places = [place] * len(cells)
    try:
        numbers = np.array(cells, float)
    except ValueError:
        numbers = read_numbers(cells, places, separator=",")
    return check_sizes(numbers, places)


def time_columns(table: Table) -> list[int]:
    """Return the columns of times, dates first. A name such as `reaction_time` counts only if none is plainer."""
    words = [_words(name) for name in table.header]
    found = [column for column, name in enumerate(table.header) if name == "t" or words[column] & _TIME_WORDS]
    found = [column for column in found if "count" not in words[column]]
    plain = [column for column in found if _is_plainly_time(table, column)]
    return sorted(plain or found, key=lambda column: not words[column] & _DATE_WORDS)


def holds_numbers(table: Table, column: int) -> bool:
    """Return whether most cells are numbers. A slip or a unit in the rest is reported, and hides no column."""
    cells = (as_text(row[column]).strip() for row in table.rows[:1000])
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    if not filled:  # A sensor may start late.
        filled = [cell for cell in table.texts(column) if cell.strip().lower() not in MISSING]
    numbers = [cell for cell in filled if is_written_number(_UNIT.sub("", cell))]
    return bool(table.header[column]) and len(numbers) > 0.5 * len(filled)


@dataclass
class LongTable:
    table: Table
    rows_of: dict[str, list[int]]  # each series' rows, in order of time

    @classmethod
    def grouped(cls, table: Table, id_column: int, times: list[int], are_times_given: bool) -> "LongTable":
        rows_of = defaultdict(list)
        for row, name in enumerate(table.texts(id_column)):
            if not name.strip():
                raise InputError(f"{table.places[row]}: the id is empty. Fill it in or remove the row.")
            rows_of[name.strip()].append(row)
        series = cls(table, dict(rows_of))
        times = [column for column in times if not series.is_fixed(column)]
        ordered = series._in_order_of(times) if times else series.rows_of
        if ordered != series.rows_of:
            if not (are_times_given or all(_is_plainly_time(table, column) for column in times)):
                raise InputError(
                    f"{table.name}: the rows are not in order of {table.listed(times)}, which could be a time or a "
                    "measurement. If it is the time, rename it `time`. If not, train with --time-column none."
                )
            log.info("%s: rows are put in order of %s.", table.name, table.listed(times))
        return cls(table, ordered)

    def is_fixed(self, column: int) -> bool:
        """Return whether a column describes whole series, and does not change along any."""
        rows = self.table.rows
        return all(rows[row][column] == rows[own[0]][column] for own in self.rows_of.values() for row in own)

    def values(self, channels: list[int]) -> list[np.ndarray]:
        columns = [check_sizes(self._numbers(column), self.table.places) for column in channels]
        values = np.stack(columns, 1)
        return [values[rows] for rows in self.rows_of.values()]

    def summary(self, left_out: Collection[int]) -> Table:
        """Return a table with a row for each series, and the columns that are fixed."""
        table = self.table
        firsts = [rows[0] for rows in self.rows_of.values()]
        kept = [column for column in range(len(table.header)) if column not in left_out and self.is_fixed(column)]
        rows = [[table.rows[row][column] for column in kept] for row in firsts]
        places = [table.places[row] for row in firsts]
        return replace(table, header=[table.header[column] for column in kept], rows=rows, places=places, skipped=[])

    @functools.cached_property
    def _decimal_marks(self) -> set[str]:
        """The measurements' decimal marks. An id or a label such as 1.2 says nothing about how numbers are written."""
        table = self.table
        columns = [column for column in range(len(table.header)) if holds_numbers(table, column)]
        changing = [column for column in columns if not self.is_fixed(column)]
        return decimal_marks(row[column] for row in table.rows for column in changing)

    def _numbers(self, column: int) -> np.ndarray:
        table = self.table
        separator = table.layout.separator if isinstance(table.layout, Dialect) else None
        return read_numbers([row[column] for row in table.rows], table.places, separator, lambda: self._decimal_marks)

    def _in_order_of(self, times: list[int]) -> dict[str, list[int]]:
        """Sort each series' rows. Dates such as 01/02/2024 may be ambiguous if every reading gives one order."""
        is_time_of_day = len(times) == 1 and is_clock(as_text(self.table.rows[0][times[0]]))
        orders = []
        for reading in product(*map(self._time_readings, times)):
            moments = list(zip(*reading, strict=True))
            order = {}
            for name, rows in self.rows_of.items():
                keeps_order = is_time_of_day and _passes_midnight([reading[0][row] for row in rows])
                order[name] = rows if keeps_order else sorted(rows, key=moments.__getitem__)
            orders.append(order)
        if self.rows_of in orders:  # Rows are not in order by chance.
            return self.rows_of
        for order in orders[1:]:
            for name, rows in order.items():
                if rows != orders[0][name]:
                    row = next(one for one, other in zip(rows, orders[0][name], strict=True) if one != other)
                    raise InputError(
                        f"{self.table.places[row]}: {as_text(self.table.rows[row][times[0]])!r} could have its day or "
                        f"its month first, and the order of the rows depends on it. {_TIME_REMEDY}"
                    )
        return orders[0]

    def _time_readings(self, column: int) -> list[list[float]]:
        texts = self.table.texts(column)
        for text, place in zip(texts, self.table.places, strict=True):
            if text.strip().lower() in MISSING:
                raise InputError(f"{place}: the time is missing. Fill it in or remove the row.")
        if all(map(is_written_number, texts)):
            return [self._numbers(column).tolist()]
        return time_readings(texts, self.table.places, _TIME_REMEDY)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name_key(name)))


def _is_plainly_time(table: Table, column: int) -> bool:
    """Return whether a column has a name such as `Time (ms)`, or holds dates. A capital `T` may be a temperature."""
    name = table.header[column]
    words = _words(name)
    if name == "t" or words <= _TIME_WORDS | _QUALIFIERS or words & {"date", "timestamp", "datetime"}:
        return True
    return re.match(r"\s*\d+(?::|[-/.]\d+[-/.])\d", as_text(table.rows[0][column])) is not None


def _passes_midnight(seconds: list[float]) -> bool:
    """Return whether times of day run forward in short steps, if a drop such as 23:59 to 0:00 begins a new day."""
    return max(seconds) < DAY and all((after - before) % DAY < DAY / 4 for before, after in pairwise(seconds))
