"""The one way to read a table: delimited text, JSON records or a spreadsheet."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from seqwise.data.delimited import Dialect, Row, split_rows
from seqwise.data.json_lines import STARTS_WITH_OBJECT, json_records
from seqwise.data.text import Source, open_bytes, read_text, suffix_of
from seqwise.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", *SPREADSHEETS)

TEXT_NAMES: tuple[str, ...]
TEXT_NAMES = ("text", "review", "sentence", "content", "comment", "body", "message", "tweet", "sequence", "seq")
TEXT_NAMES += ("文本", "评论", "内容", "句子", "正文", "评价")

_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")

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

    def text_column(self, given: str | None, usual: str | None = None, taken: Collection[int] = ()) -> int:
        """The column of free text: the one `given`, or the `usual` one, or else by its name or by what it holds."""
        if given is not None:
            return self.column(given, "--text-column")
        free = [column for column in range(len(self.header)) if column not in taken]
        for names in ([usual], TEXT_NAMES[:1], TEXT_NAMES):
            if named := [column for column in self.find(*names) if column in free]:
                return self.choose(named, "text", "--text-column")
        worded = [column for column in free if self.has_words(column)]
        return self.choose(worded if len(free) > 1 else free, "text", "--text-column")

    def has_words(self, column: int) -> bool:
        cells = {as_text(row[column]) for row in self.rows[:: 1 + len(self.rows) // 200]}
        wordy = [cell for cell in cells if re.search(r"[^\W\d]{2}", cell) and not re.fullmatch(r"[!-~]*\d[!-~]*", cell)]
        return len(wordy) > 0.3 * min(len(self.rows), 100)


def name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip(' \t"\ufeff').casefold())


def as_text(cell: Any) -> str:
    """A spreadsheet keeps 5 as 5.0, and a data frame keeps an empty cell as NaN."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def read_table(path: Source, encoding: str | None, names: Iterable[str | None]) -> Table:
    """`names` are those that the caller's columns may have. They help to tell the header from a title or from data."""
    if suffix_of(path) in SPREADSHEETS:
        return _with_header(path, _spreadsheet_rows(path), "spreadsheet", _keys(names))
    return parse_table(read_text(path, encoding), path, names)


def parse_table(text: str, path: Source, names: Iterable[str | None]) -> Table:
    if STARTS_WITH_OBJECT.match(text):
        return Table.of_records(str(path), json_records(text, path), Path(path).parent)
    keys = _keys(names)
    return _with_header(path, *split_rows(text, path, lambda cell: len(cell) < 100 and name_key(cell) in keys), keys)


def _keys(names: Iterable[str | None]) -> set[str]:
    return {name_key(name) for name in names if name and not name.isdecimal()}


def _spreadsheet_rows(path: Source) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_bytes(path) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = [
            sheet
            for sheet in (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            if sheet.height
        ]
    except CalamineError as error:
        raise InputError(f"{path}: this is not a spreadsheet that can be read ({error}). Save it again.") from None
    if not sheets:
        return []
    sheet = max(sheets, key=lambda sheet: sheet.height)
    if len(sheets) > 1:
        log.warning("%s: reading only its longest sheet, %r. Save any other as a file of its own.", path, sheet.name)
    rows = enumerate(sheet.to_python(), 1 + (sheet.start or (0,))[0])
    return [Row(line, cells) for line, cells in rows if _filled(cells)]


def _with_header(path: Source, rows: list[Row], layout: Dialect | Literal["spreadsheet"], keys: set[str]) -> Table:
    if not rows:
        raise InputError(f"{path}: the file is empty. Give one with some rows.")
    start, has_header = _first_row(rows, keys)
    if start:
        log.warning("%s: the table starts on line %d. What is above it is taken as a title.", path, rows[start].line)
    first, body = rows[start].cells, rows[start + has_header :]
    width = len(first) if has_header else Counter(len(row.cells) for row in body).most_common(1)[0][0]
    header = [as_text(cell).strip() for cell in first] if has_header else [str(n + 1) for n in range(width)]
    if has_header:
        body = [
            row for row in body if row.cells[1:] != first[1:] or row.cells[0] != first[0]
        ]  # Joined files repeat it.
    for line, cells in body:
        if len(cells) > width and _filled(cells[width:]):
            raise InputError(
                f"{path}:{line}: this row has {len(cells)} cells, but the table has {width} columns. "
                "Put quotation marks around a cell that holds the separator."
            )
        cells[:] = cells[:width] + [""] * (width - len(cells))
    if not body:
        raise InputError(f"{path}: there is a header but no rows. Give a file with some.")
    places = [f"{path}:{row.line}" for row in body]
    return Table(str(path), header, [row.cells for row in body], places, layout, has_header, Path(path).parent)


def _first_row(rows: list[Row], keys: set[str]) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header."""
    top = rows[:_MOST_TITLE_ROWS]
    usual = Counter(_filled(row.cells) for row in rows[:1000]).most_common(1)[0][0]
    named = [len({name_key(as_text(cell)[:100]) for cell in row.cells} & keys) for row in top]
    full = [index for index, row in enumerate(top) if _filled(row.cells) >= min(usual, 2)] or [0]
    for index in sorted(range(len(top)), key=lambda index: -named[index]):
        if named[index] > 1 or (named[index] and index in full[:2] and _reads_as_header(rows, index)):
            return index, True
    has_header = usual > 1 and _reads_as_header(rows, full[0]) and _stands_out(rows[full[0] :])
    return full[0] * has_header, has_header


def _reads_as_header(rows: list[Row], index: int) -> bool:
    """Names are short, are not numbers, and do not occur again in their columns, as a label such as "review" would."""
    names = [as_text(cell).strip() for cell in rows[index].cells]
    return not any(len(name) > 60 or is_number(name) for name in names) and not any(
        name and name == as_text(cell).strip()
        for row in rows
        if row.cells != rows[index].cells
        for name, cell in zip(names, row.cells, strict=False)
    )


def _stands_out(rows: list[Row]) -> bool:
    """Whether some column holds only numbers, or a few values again and again, below a first cell that is neither."""
    for column, name in enumerate(map(as_text, rows[0].cells)):
        cells = [as_text(row.cells[column]) for row in rows[1:1000] if column < len(row.cells)]
        if name.strip() and cells and (all(map(is_number, cells)) or min(Counter(cells).values()) > 2):
            return not any(re.search(r"[.!?。！？，]$|(\s\S+){4}", as_text(cell)) for cell in rows[0].cells)
    return False


def _filled(cells: list[Any]) -> int:
    return sum(bool(as_text(cell).strip()) for cell in cells)
