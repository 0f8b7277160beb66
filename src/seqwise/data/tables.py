"""The one way to read a table: delimited text, JSON records or a spreadsheet."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from seqwise.data.cells import as_text, count_filled, is_number, name_key
from seqwise.data.delimited import Dialect, Row, split_rows
from seqwise.data.headers import find_start
from seqwise.data.json_lines import LOOKS_LIKE_JSON, json_records
from seqwise.data.sources import is_path
from seqwise.data.spreadsheets import SPREADSHEETS, read_sheet
from seqwise.data.text import Source, read_text, suffix_of
from seqwise.errors import InputError

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", *SPREADSHEETS)

TEXT_NAMES: tuple[str, ...]
TEXT_NAMES = (
    "text",
    "review",
    "sentence",
    "content",
    "comment",
    "body",
    "message",
    "tweet",
    "sequence",
    "seq",
    "feedback",
)
TEXT_NAMES += ("文本", "评论", "内容", "句子", "正文", "评价")
PATH_NAMES = ("path", "file", "filename", "file_name", "audio", "image", "video", "wav", "midi", "路径", "文件")

_NOT_CONTENT = ("id", "date", "time", "timestamp", "url")  # as the last word of a column's name

log = logging.getLogger(__name__)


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

    def path_column(self, given: str | None = None) -> int:
        """The column that names files: the one `given`, or else by its name, or by the endings in it."""
        if given is not None:
            return self.column(given, "--text-column")
        named = self.find(PATH_NAMES[0]) or self.find(*PATH_NAMES)
        ending = [
            column for column, cell in enumerate(self.rows[0]) if re.search(r"\S\.[A-Za-z]\w{2,3}\s*$", as_text(cell))
        ]
        return self.choose(
            [column for column in named if column in ending] or named or ending, "paths", "that column the name `path`"
        )

    def paths(self, column: int) -> list[Path]:
        texts = [text.strip().replace("\\", "/") for text in self.texts(column)]
        if "" in texts:
            raise InputError(f"{self.places[texts.index('')]}: the path is empty. Fill it in or remove the row.")
        encoding = sys.getfilesystemencoding()
        for text, place in zip(texts, self.places, strict=True):
            if "\0" in text or text.encode(encoding, "ignore").decode(encoding) != text:
                raise InputError(f"{place}: no file here can be named {text[:60]!r}. Mend it, or use a UTF-8 locale.")
        return [self.folder / text for text in texts]

    def text_column(
        self,
        given: str | None,
        usual: str | None = None,
        taken: Collection[int] = (),
        names: Sequence[str] = TEXT_NAMES,
    ) -> int:
        """The column of free text: the one `given`, or the `usual` one, or else by its name or by what it holds."""
        if given is not None:
            return self.column(given, "--text-column")
        free = [column for column in range(len(self.header)) if column not in taken]
        wordy = [column for column in free if self.has_words(column)]
        plausible = [column for column in free if not all(map(is_number, self.texts(column)[:200]))]
        if named := [column for column in self.find(usual) if column in free]:
            return named[0]
        # A name that only holds a known word, such as `review_date`, does not make a column text.
        named = self.named_like(names, [c for c in plausible if c in wordy or c in self.find(*names) or not wordy])
        column = self.choose(named or (plausible if len(free) == 1 else wordy), "text", "--text-column")
        if usual and not usual.isdecimal() and self.has_header:
            log.warning("%s: there is no column %r, so %r is read.", self.name, usual, self.header[column])
        return column

    def named_like(self, names: Sequence[str], among: Collection[int]) -> list[int]:
        """The columns called by the first of these names; or else those with any of them as a word of their name."""
        words = {column: name_key(self.header[column]).split("_") for column in among}
        like = [column for column in among if words[column][-1] not in _NOT_CONTENT and set(words[column]) & set(names)]
        return [column for column in self.find(names[0]) if column in among] or like

    def has_words(self, column: int) -> bool:
        cells = {as_text(row[column]) for row in self.rows[:: 1 + len(self.rows) // 200]}
        wordy = [cell for cell in cells if re.search(r"[^\W\d]{2}", cell) and not re.fullmatch(r"[!-~]*\d[!-~]*", cell)]
        return len(wordy) > 0.3 * min(len(self.rows), 100)


def tables_in(data: list[Any], encoding: str | None, names: list[str | None]) -> list[Table]:
    """Those in memory, and then those in files."""
    return [*tables_in_memory(data), *(read_table(path, encoding, names) for path in filter(is_path, data))]


def tables_in_memory(data: list[Any]) -> list[Table]:
    """The examples that are mappings as one table, if there are any."""
    records = [(f"Example {number}", item) for number, item in enumerate(data, 1) if isinstance(item, Mapping)]
    return [Table.of_records("The examples", records)] if records else []


def looks_like_header(line: str) -> bool:
    cells = [name_key(cell) for cell in re.split(r"[\t,;|]", line[:1000])]
    return len(cells) > 1 and not set(cells).isdisjoint(TEXT_NAMES) and all(cell.count("_") < 3 for cell in cells)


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
    return {name_key(name) for name in names if name and not name.isdecimal()}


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
    if has_header:
        body = [
            row for row in body if row.cells[1:] != first[1:] or row.cells[0] != first[0]
        ]  # Joined files repeat it.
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
