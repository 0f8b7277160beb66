"""The one way to read a table: delimited text, JSON records or a spreadsheet."""

import logging
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from seqwise.data.cells import as_text, count_filled, name_key
from seqwise.data.delimited import Dialect, Row, split_rows
from seqwise.data.headers import find_start
from seqwise.data.json_lines import LOOKS_LIKE_JSON, json_records
from seqwise.data.sources import is_path
from seqwise.data.spreadsheets import SPREADSHEETS, read_sheet
from seqwise.data.text import Source, read_text, suffix_of
from seqwise.errors import InputError

NOT_HERE = "%s: there is no column %r, so %s has its default here."
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", *SPREADSHEETS)


log = logging.getLogger(__name__)


class Remembered(str):
    """A column that a model was trained with. Where a table lacks it, it is as if none were named."""

    __slots__ = ()


def is_given(column: str | None) -> bool:
    return column is not None and not isinstance(column, Remembered)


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

    @classmethod
    def listing(cls, name: str, title: str, entries: list[str]) -> "Table":
        """One column, which names inputs that were not rows themselves."""
        return cls(name, [title], [[entry] for entry in entries], entries)

    @classmethod
    def of_records(cls, name: str, records: Iterable[tuple[str, Any]], folder: Path = Path()) -> "Table":
        """From mappings, each after its place."""
        places, mappings = [], []
        for place, record in records:
            if not isinstance(record, Mapping):
                raise InputError(f"{place}: found {str(record)[:60]!r}, but a record is an object with named fields.")
            places.append(place)
            mappings.append(record)
        keys = list(dict.fromkeys(key for record in mappings for key in record))
        rows = [list(map(record.get, keys)) for record in mappings]
        return cls(name, list(map(str, keys)), rows, places, "json", folder=folder)

    def find(self, *names: str | None) -> list[int]:
        """The columns with any of these names, whatever their letter case, in the order of the names."""
        keys = list(map(name_key, self.header))
        found = (column for name in names if name for column, key in enumerate(keys) if key == name_key(name))
        return list(dict.fromkeys(found))

    def column(self, name: str, flag: str) -> int:
        """The column that the user named with `flag`, or numbered."""
        if len(found := self.find(name)) == 1:
            return found[0]
        if not found and name.isdecimal() and 1 <= int(name) <= len(self.header):
            return int(name) - 1
        problem = "several columns have that name" if found else "there is no such column"
        raise InputError(f"{self.name}: {flag} is {name!r}, but {problem}. Name or number one of: {self.listed()}.")

    def chosen(self, name: str | None, flag: str) -> int | None:
        """The same, if a column was named at all. A remembered one counts only if it is here."""
        try:
            return None if name is None else self.column(name, flag)
        except InputError:
            if is_given(name):
                raise
        log.warning(NOT_HERE, self.name, str(name), flag)
        return None

    def choose(self, candidates: list[int], role: str, flag: str) -> int:
        """The only candidate. With more or none, the user has to say."""
        if len(candidates) == 1:
            return candidates[0]
        finding = "could be in any of" if candidates else "cannot be found among"
        raise InputError(f"{self.name}: the {role} {finding} the columns {self.listed(candidates)}. Give {flag}.")

    def listed(self, columns: Collection[int] = ()) -> str:
        columns = list(columns or range(len(self.header)))
        if self.has_header:
            names = [repr(self.header[column][:40]) for column in columns]
        else:
            names = [f"{column + 1} ({as_text(self.rows[0][column])[:20]!r})" for column in columns]
        return ", ".join(names[:20]) + ", ..." * (len(names) > 20)

    def texts(self, column: int) -> list[str]:
        return [as_text(row[column]) for row in self.rows]

    def paths(self, column: int) -> list[Path]:
        texts = [text.strip().replace("\\", "/") for text in self.texts(column)]
        if "" in texts:
            raise InputError(f"{self.places[texts.index('')]}: the path is empty. Fill it in or remove the row.")
        encoding = sys.getfilesystemencoding()
        for text, place in zip(texts, self.places, strict=True):
            if "\0" in text or text.encode(encoding, "ignore").decode(encoding) != text:
                raise InputError(f"{place}: no file here can be named {text[:60]!r}. Mend it, or use a UTF-8 locale.")
        return [self.folder / text for text in texts]


def tables_in(data: list[Any], encoding: str | None, names: Collection[str | None]) -> list[Table]:
    """Those in memory, and then those in files."""
    return [*tables_in_memory(data), *(read_table(path, encoding, names) for path in filter(is_path, data))]


def tables_in_memory(data: list[Any]) -> list[Table]:
    """The examples that are mappings as one table, if there are any."""
    records = [(f"Example {number}", item) for number, item in enumerate(data, 1) if isinstance(item, Mapping)]
    return [Table.of_records("The examples", records)] if records else []


def is_table(path: Source) -> bool:
    """By its name, since any text can be read as a table of one column."""
    return suffix_of(path) in _SUFFIXES


def read_table(path: Source, encoding: str | None, names: Iterable[str | None]) -> Table:
    """`names` are those that the caller's columns may have. They help to tell the header from a title or from data."""
    if Path(path).is_dir():
        raise InputError(f"{path}: this is a folder, but a table is needed. List the files in one, with their texts.")
    if suffix_of(path) in SPREADSHEETS:
        return _with_header(path, read_sheet(path), "spreadsheet", _keys(names))
    return parse_table(read_text(path, encoding), path, names)


def parse_table(text: str, path: Source, names: Iterable[str | None]) -> Table:
    if LOOKS_LIKE_JSON.match(text):
        return Table.of_records(str(path), json_records(text, path), Path(path).parent)
    keys = _keys(names)
    return _with_header(path, *split_rows(text, path, lambda cell: len(cell) < 100 and name_key(cell) in keys), keys)


def _keys(names: Iterable[str | None]) -> set[str]:
    return {name_key(name) for name in (*names, "split") if name and not name.isdecimal()}


def _with_header(path: Source, rows: list[Row], layout: Dialect | Literal["spreadsheet"], keys: set[str]) -> Table:
    if not rows:
        raise InputError(f"{path}: the file is empty. Give one with some rows.")
    start, has_header = find_start(rows, keys)
    if start:
        log.warning("%s: the table starts on line %d. What is above it is taken as a title.", path, rows[start].line)
    if not has_header:
        log.info("%s: no row looks like a header, so all are data. If one is, name a column with its flag.", path)
    first, body = rows[start].cells, rows[start + has_header :]
    width = len(first) if has_header else Counter(len(row.cells) for row in body).most_common(1)[0][0]
    header = [as_text(cell).strip() for cell in first] if has_header else [str(n + 1) for n in range(width)]
    if has_header:  # Joined files repeat it.
        body = [row for row in body if row.cells != first]
    for line, cells in body:
        if len(cells) > width and count_filled(cells[width:]):
            raise InputError(
                f"{path}:{line}: this row has {len(cells)} cells, but the table has {width} columns. "
                "Put quotation marks around a cell that holds the separator."
            )
        cells[:] = cells[:width] + [""] * (width - len(cells))
    if not body:
        raise InputError(f"{path}: there is a header but no rows. Give a file with some.")
    places = [f"{path}:{row.line}" for row in body]
    return Table(str(path), header, [row.cells for row in body], places, layout, has_header, Path(path).parent)
