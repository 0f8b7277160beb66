"""The one way to read a table: delimited text, JSON records or a spreadsheet."""

import logging
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from seqwise.errors import InputError
from seqwise.io.json_lines import LOOKS_LIKE_JSON, json_records
from seqwise.io.sources import is_path
from seqwise.io.tables.cells import as_text, count_filled, name_key
from seqwise.io.tables.column_names import ColumnAliases
from seqwise.io.tables.delimited import Row, split_rows
from seqwise.io.tables.dialects import Dialect
from seqwise.io.tables.headers import find_header
from seqwise.io.tables.spreadsheets import SPREADSHEETS, Sheets, read_sheets
from seqwise.io.text import Source, read_text, suffix_of

NOT_HERE = "%s: there is no column %r, so %s has its default here."
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", *SPREADSHEETS)
_MOST_LISTED = 20  # columns in a message

log = logging.getLogger(__name__)


class ColumnRef(str):
    """A column that a model was trained with. Where a table lacks it, it is as if none were named."""

    __slots__ = ()


def column_to_read(given: str | int | None, remembered: str | None) -> str | None:
    """Return the column that the user names now, or else the one that an earlier model or table had.

    This is the rule for `run`, `eval`, `--from` and `--resume` in every task. A table must have a column that is
    given, but may lack one that is remembered.
    """
    if given is not None:
        return given if isinstance(given, str) else str(given)
    return None if remembered is None else ColumnRef(remembered)


def is_given(column: str | None) -> bool:
    return column is not None and not isinstance(column, ColumnRef)


class Skipped(NamedTuple):
    """A row that holds no data: a blank one, or a repeat of the header."""

    position: int  # among all rows below the header
    cells: list[Any]
    place: str


@dataclass
class Table:
    """Every row is as wide as the header. Columns without a name are called by their number, from 1."""

    name: str  # what messages call it
    header: list[str]
    rows: list[list[Any]]
    places: list[str]
    layout: Dialect | Literal["json", "spreadsheet", "list"] = "list"
    has_header: bool = True
    folder: Path = Path()  # that paths in the cells start from
    skipped: list[Skipped] = field(default_factory=list)
    titles: list[list[Any]] = field(default_factory=list)  # a spreadsheet's rows above its header

    @classmethod
    def listing(cls, name: str, title: str, entries: list[str]) -> "Table":
        """Return a table of one column, which names inputs that were not rows themselves."""
        return cls(name, [title], [[entry] for entry in entries], entries)

    @classmethod
    def of_records(cls, name: str, records: Iterable[tuple[str, Any]], folder: Path = Path()) -> "Table":
        """Return a table of mappings, each of which is given after its place."""
        places = []
        mappings = []
        for place, record in records:
            if not isinstance(record, Mapping):
                raise InputError(f"{place}: found {str(record)[:60]!r}, but a record is an object with named fields.")
            places.append(place)
            mappings.append(record)
        keys = list(dict.fromkeys(key for record in mappings for key in record))
        rows = [list(map(record.get, keys)) for record in mappings]
        return cls(name, list(map(str, keys)), rows, places, "json", folder=folder)

    def with_skipped_rows(self) -> "Table":
        """Return the table with every row that its file has below the header."""
        rows = self.spread(self.rows, [row.cells for row in self.skipped])
        places = self.spread(self.places, [row.place for row in self.skipped])
        return replace(self, rows=rows, places=places, skipped=[])

    def spread(self, items: Iterable[Any], fillers: Iterable[Any]) -> list[Any]:
        """Return an item for each row, with a filler wherever a row was skipped."""
        remaining = iter(items)
        merged: list[Any] = []
        for row, filler in zip(self.skipped, fillers, strict=False):
            merged += islice(remaining, row.position - len(merged))
            merged.append(filler)
        return [*merged, *remaining]

    def find(self, *names: str | None) -> list[int]:
        """Return the columns with any of these names, whatever their letter case, in the order of the names."""
        keys = list(map(name_key, self.header))
        found = []
        for wanted in map(name_key, filter(None, names)):
            found += [column for column, key in enumerate(keys) if key == wanted]
        return list(dict.fromkeys(found))

    def column(self, name: str, flag: str) -> int:
        """Return the column that the user named with `flag`, or numbered."""
        found = self.find(name)
        if len(found) == 1:
            return found[0]
        if not found and name.isdecimal() and 1 <= int(name) <= len(self.header):
            return int(name) - 1
        problem = "several columns have that name" if found else "there is no such column"
        raise InputError(f"{self.name}: {flag} is {name!r}, but {problem}. Name or number one of: {self.listed()}.")

    def chosen(self, name: str | None, flag: str) -> int | None:
        """Return the column that was named, if any was. A remembered one counts only if it is here."""
        try:
            return None if name is None else self.column(name, flag)
        except InputError:
            if is_given(name):
                raise
        log.warning(NOT_HERE, self.name, str(name), flag)
        return None

    def choose(self, candidates: list[int], role: str, flag: str) -> int:
        """Return the only candidate. With more or none, the user has to say."""
        if len(candidates) == 1:
            return candidates[0]
        finding = "could be in any of" if candidates else "cannot be found among"
        raise InputError(f"{self.name}: the {role} {finding} the columns {self.listed(candidates)}. Give {flag}.")

    def listed(self, columns: Collection[int] = ()) -> str:
        """Return these columns, or all, as a message names them."""
        columns = list(columns or range(len(self.header)))
        if self.has_header:
            names = [repr(self.header[column][:40]) for column in columns]
        else:
            names = [f"{column + 1} ({as_text(self.rows[0][column])[:20]!r})" for column in columns]
        if len(names) > _MOST_LISTED:
            names = [*names[:_MOST_LISTED], "..."]
        return ", ".join(names)

    def texts(self, column: int) -> list[str]:
        return [as_text(row[column]) for row in self.rows]

    def paths(self, column: int) -> list[Path]:
        paths = self.paths_or_blanks(column)
        if "" in paths:
            raise InputError(f"{self.places[paths.index('')]}: the path is empty. Fill it in or remove the row.")
        return [path for path in paths if isinstance(path, Path)]

    def paths_or_blanks(self, column: int) -> list[Path | str]:
        """Return each cell's path. An empty cell gives an empty text, which every model takes as an empty input."""
        texts = [text.strip().replace("\\", "/") for text in self.texts(column)]
        encoding = sys.getfilesystemencoding()
        for text, place in zip(texts, self.places, strict=True):
            if "\0" in text or text.encode(encoding, "ignore").decode(encoding) != text:
                raise InputError(f"{place}: no file here can be named {text[:60]!r}. Mend it, or use a UTF-8 locale.")
        return [self.folder / text if text else "" for text in texts]


def tables_in(data: list[Any], encoding: str | None, names: Collection[str | None]) -> list[Table]:
    """Return the tables in memory, and then those in files."""
    return [*tables_in_memory(data), *(read_table(path, encoding, names) for path in filter(is_path, data))]


def tables_in_memory(data: list[Any]) -> list[Table]:
    """Return the examples that are mappings as one table, if there are any."""
    records = [(f"Example {number}", item) for number, item in enumerate(data, 1) if isinstance(item, Mapping)]
    return [Table.of_records("The examples", records)] if records else []


def is_table(path: Source) -> bool:
    """Return whether the file's name says that it is a table, since any text can be read as one of one column."""
    return suffix_of(path) in _SUFFIXES


def read_table(path: Source, encoding: str | None, names: Iterable[str | None], hints: Iterable[str] = ()) -> Table:
    """Read a table. `names` are those that the caller expects of its columns, and `hints` others that they may have.

    They help to tell the header from a title or from data.
    """
    if Path(path).is_dir():
        raise InputError(f"{path}: this is a folder, but a table is needed. List the files in one, with their texts.")
    if suffix_of(path) in SPREADSHEETS:
        known = ColumnAliases.of(names, hints)
        return _with_header(path, _only_table(read_sheets(path), known, path), "spreadsheet", known)
    return parse_table(read_text(path, encoding), path, names, hints)


def parse_table(text: str, path: Source, names: Iterable[str | None], hints: Iterable[str] = ()) -> Table:
    if LOOKS_LIKE_JSON.match(text):
        return Table.of_records(str(path), json_records(text, path), Path(path).parent)
    known = ColumnAliases.of(names, hints)
    rows, dialect = split_rows(text, path, known.knows)
    return _with_header(path, rows, dialect, known)


def _only_table(sheets: Sheets, names: ColumnAliases, path: Source) -> list[Row]:
    """Return the rows of the one sheet that holds data. Any others must be plainly something else, such as notes."""
    if not sheets:
        return []
    width = {name: max(count_filled(row.cells) for row in rows[:100]) for name, rows in sheets.items()}
    named = [
        name
        for name, rows in sheets.items()
        if any(names.knows(as_text(cell)) for row in rows[:5] for cell in row.cells)
    ]
    chosen = max(named or sheets, key=lambda name: len(sheets[name]))

    def could_be_data(name: str) -> bool:
        if name in named or width[name] == width[chosen]:
            return True
        return width[name] > 1 and (not named or len(sheets[name]) > len(sheets[chosen]))

    tables = list(filter(could_be_data, sheets))
    if len(tables) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, tables))} could each hold data, but a file is one table. "
            "Hide all but one, or save each as a file of its own."
        )
    if len(sheets) > 1:
        log.info("%s: the table is on the sheet %r.", path, chosen)
    return sheets[chosen]


def _with_header(
    path: Source, rows: list[Row], layout: Dialect | Literal["spreadsheet"], names: ColumnAliases
) -> Table:
    filled = [row for row in rows if count_filled(row.cells)]
    if not filled:
        raise InputError(f"{path}: the file is empty. Give one with some rows.")
    start, has_header = find_header(filled, names, path)
    first = filled[start]
    if start:
        log.warning("%s: the table starts on line %d. What is above it is taken as a title.", path, first.line)
    if has_header:
        header = [as_text(cell).strip() for cell in first.cells]
    else:
        log.info("%s: no row looks like a header, so all are data. If one is, name a column with its flag.", path)
        width = Counter(len(row.cells) for row in filled).most_common(1)[0][0]
        header = [str(number) for number in range(1, width + 1)]

    table = Table(str(path), header, [], [], layout, has_header, Path(path).parent)
    header_line = first.line if has_header else 0
    if layout == "spreadsheet":
        cells_at = dict(rows)
        rows = [Row(line, cells_at.get(line, [])) for line in range(1, rows[-1].line + 1)]
        table.titles = [row.cells for row in rows if row.line < header_line]
    _add_rows(table, [row for row in rows if row.line > header_line])
    if not table.rows:
        raise InputError(f"{path}: there is a header but no rows. Give a file with some.")
    return table


def _add_rows(table: Table, rows: list[Row]) -> None:
    width = len(table.header)
    # Joined files repeat their header. In a single column, that could as well be a word of the data.
    may_repeat = table.has_header and width > 1
    for position, (line, cells) in enumerate(rows):
        place = f"{table.name}:{line}"
        if len(cells) > width and count_filled(cells[width:]):
            raise InputError(
                f"{place}: this row has {len(cells)} cells, but the table has {width} columns. "
                "Put quotation marks around a cell that holds the separator."
            )
        if len(cells) != width:
            cells = cells[:width] + [""] * (width - len(cells))
        texts = [as_text(cell).strip() for cell in cells]
        repeats_header = may_repeat and [texts[0].lstrip("\ufeff"), *texts[1:]] == table.header
        if repeats_header or not any(texts):
            table.skipped.append(Skipped(position, cells, place))
        else:
            table.rows.append(cells)
            table.places.append(place)
