"""Read time series, from UEA `.ts` files and from tables with a row for each time step."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from seqwise.data.tables import Table, is_number
from seqwise.data.text import Source
from seqwise.errors import InputError
from seqwise.tasks.classify.examples import Example
from seqwise.tasks.classify.lines import numbered_lines

TIME_NAMES = ("time", "t", "timestamp", "step", "time_step", "timestep", "frame", "date", "datetime", "时间")

_MISSING = {"", "?", "na", "n/a", "nan", "null"}
_DATA = re.compile(r"(?im)^\s*@data\s*$")

log = logging.getLogger(__name__)


def is_ts(text: str) -> bool:
    return (
        _DATA.search(text[:100_000]) is not None and re.search(r"(?im)^\s*@(problemname|classlabel)", text) is not None
    )


def read_ts(text: str, path: Source) -> Iterator[Example]:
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
        labels = (channels.pop().strip(),) if header.get("classlabel", "true").startswith("true") else ()
        if not all(labels) or not channels or "," in "".join(labels):
            raise InputError(f"{place}: the label is empty or missing. End the line with a colon and its label.")
        columns = [_numbers(cells := channel.split(","), [place] * len(cells)) for channel in channels]
        if len(set(map(len, columns))) > 1:
            raise InputError(f"{place}: the channels have {sorted(set(map(len, columns)))} values. Make them equal.")
        yield Example(np.stack(columns, 1), labels, place)


def is_channel(table: Table, column: int) -> bool:
    """Most of its cells are numbers. A slip in the rest should be reported, not make the column vanish."""
    cells = [cell for cell in table.texts(column)[:1000] if cell.strip().lower() not in _MISSING]
    return bool(table.header[column]) and sum(map(is_number, cells)) > 0.5 * len(cells)


def gather_series(table: Table, id_column: int, channels: list[int]) -> dict[str, tuple[list[int], np.ndarray]]:
    """For each id, its rows and their values (T, channels), in order of time if a column gives that."""
    rows_of = defaultdict(list)
    for row, name in enumerate(table.texts(id_column)):
        if not name.strip():
            raise InputError(f"{table.places[row]}: the id is empty. Fill it in or remove the row.")
        rows_of[name.strip()].append(row)
    values = np.stack([_numbers(table.texts(column), table.places) for column in channels], 1)
    for column in table.find(*TIME_NAMES)[:1]:
        times = _times(table, column)
        for rows in rows_of.values():
            rows.sort(key=times.__getitem__)
    return {name: (rows, values[rows]) for name, rows in rows_of.items()}


def _times(table: Table, column: int) -> Sequence[float]:
    texts = table.texts(column)
    if all(map(is_number, texts)):
        return [float(text.replace(",", ".")) for text in texts]
    try:
        return [datetime.fromisoformat(text.strip()).timestamp() for text in texts]
    except ValueError:
        log.warning("%s: not every time is a number or an ISO date, so rows keep the file's order.", table.name)
        return range(len(texts))


def _numbers(cells: list[str], places: list[str]) -> np.ndarray:
    """Missing values are NaN."""
    try:
        numbers = np.array(cells, float)
    except ValueError:
        numbers = np.array(list(map(_number, cells, places)))
    if (huge := np.abs(numbers) > 1e30).any():
        raise InputError(f"{places[huge.argmax()]}: {cells[huge.argmax()]!r} is too large. Leave it empty, or mend it.")
    return numbers


def _number(cell: str, place: str) -> float:
    if cell.strip().lower() in _MISSING:
        return np.nan
    if not is_number(cell):
        raise InputError(f"{place}: found {cell[:30]!r} where a number should be. Mend it, or leave it empty.")
    return float(cell.replace(",", "."))
