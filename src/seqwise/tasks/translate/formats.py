"""Read pairs of texts from tables, from line-aligned files, or from memory."""

import logging
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from seqwise.data.examples import Example
from seqwise.data.splits import examples_in, split_columns
from seqwise.errors import InputError
from seqwise.io.json_lines import LOOKS_LIKE_JSON
from seqwise.io.sources import as_list, is_path, name_of, pairs_in
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.column_names import LANGUAGE_NAMES
from seqwise.io.tables.headers import header_in_first_line
from seqwise.io.tables.table import Table, is_table, parse_table, read_table, tables_in_memory
from seqwise.io.text import Source, read_lines, read_text
from seqwise.io.unicode import visible
from seqwise.tasks.translate.settings import TranslateSettings

TranslateExample = Example[str, str]

SOURCE_NAMES = ("source", "src", "input", "original", "原文", "输入")
TARGET_NAMES = ("target", "tgt", "trg", "output", "translation", "reference", "译文", "输出")

_SAMPLE_CHARACTERS = 10_000
_SAMPLE_ROWS = 200
_LEAST_DISTINCT_SHARE = 0.1  # of a column of inputs
_BREAKS = re.compile(r"[\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+")
_ID = re.compile(r"\s*[A-Za-z]{0,4}[-_#]?\d+\s*")

log = logging.getLogger(__name__)


def tidy(text: str) -> str:
    """Return the text without invisible differences, and on one line, so that an output stays on its input's."""
    return _BREAKS.sub(" ", visible(text)).strip()


def _is_delimited(text: str, names: list[str | None]) -> bool:
    """Return whether text has tabs, records or a header. Without them, its commas are more likely a sentence's own."""
    if "\t" in text[:_SAMPLE_CHARACTERS] or LOOKS_LIKE_JSON.match(text):
        return True
    return bool(header_in_first_line(text, [*LANGUAGE_NAMES, *filter(None, names)]))


class PairReader:
    """Reads pairs. Later tables are expected to name their columns as the first did."""

    def __init__(self, settings: TranslateSettings, columns: list[str] | None = None) -> None:
        self.settings = settings
        self.columns = columns

    def read(self, data: list[Any], targets: Any, flag: str = "--target") -> list[TranslateExample]:
        paths = list(filter(is_path, data))
        if targets is not None:
            targets = as_list(targets)
            if len(targets) != len(paths):
                raise InputError(
                    f"There are {len(paths)} files of inputs, but {len(targets)} {flag}. Give one for each."
                )
        found = list(self._in_memory(data))
        for path, target in zip_longest(paths, targets or []):
            found += self._aligned(path, target) if target else self._in_table(self._table(path, flag))
        pairs = [pair._replace(input=tidy(pair.input), target=tidy(pair.target)) for pair in found]
        for pair in pairs:
            if bool(pair.input) != bool(pair.target):
                side = "output" if pair.input else "input"
                raise InputError(f"{pair.place}: the {side} is empty. Fill it in, or remove both sides.")
        if not any(pair.input for pair in pairs):
            raise InputError(f"{name_of(data)}: there are no pairs here. Give some inputs with their outputs.")
        return [pair for pair in pairs if pair.input]

    def _aligned(self, source: Source, target: Source) -> Iterator[TranslateExample]:
        sides = [list(read_lines(path, self.settings.encoding)) for path in (source, target)]
        sizes = [max((number for number, line in enumerate(side, 1) if tidy(line)), default=0) for side in sides]
        if sizes[0] != sizes[1]:
            (short, count), (long, _) = sorted(zip((source, target), sizes, strict=True), key=lambda side: side[1])
            raise InputError(
                f"{long}:{count + 1}: this line has no partner, since {short} ends after {count:,} lines and this file "
                f"after {max(sizes):,}. Make the files line up."
            )
        for number, (left, right) in enumerate(zip(*sides, strict=False), 1):
            yield Example(left, right, place=f"{target if tidy(left) and not tidy(right) else source}:{number}")

    def _table(self, path: Source, flag: str) -> Table:
        """Read a file as a table. A word list may hold any word, so only a first row can be its header."""
        given = [self.settings.source_column, self.settings.target_column, *(self.columns or [])]
        hints = [*SOURCE_NAMES, *TARGET_NAMES, "split"]
        remedy = f"Separate each pair with a tab, or give {flag} FILE."
        if is_table(path):
            table = read_table(path, self.settings.encoding, given, hints)
        else:
            text = read_text(path, self.settings.encoding)
            if not _is_delimited(text, [*given, *hints]):
                raise InputError(f"{path}: found no tabs and no header. {remedy}")
            table = parse_table(text, path, given, hints)
        if len(table.header) == 1 and all(isinstance(cell, dict) for (cell,) in table.rows):  # {"translation": {...}}
            table = Table.of_records(table.name, zip(table.places, (cell for (cell,) in table.rows), strict=True))
        if len(table.header) < 2:
            raise InputError(f"{path}: there is only one column. {remedy}")
        return table

    def _in_memory(self, data: list[Any]) -> Iterator[TranslateExample]:
        for source, target, place in pairs_in(data, "an input and its output"):
            yield Example(as_text(source), as_text(target), place=place)
        for table in tables_in_memory(data):
            yield from self._in_table(table)

    def _in_table(self, table: Table) -> list[TranslateExample]:
        source, target = self._columns(table)
        for row, place in zip(table.rows, table.places, strict=True):
            if isinstance(row[source], dict | list) or isinstance(row[target], dict | list):
                raise InputError(f"{place}: a side is not a text. Give each pair a record, and each side a field.")
        return examples_in(table, table.texts(source), table.texts(target), self.settings.group_column)

    def _columns(self, table: Table) -> tuple[int, int]:
        settings = self.settings
        usual = self.columns or ["", ""]
        if table.has_header and self.columns and self.columns[0].isdecimal():  # Names say more than remembered places.
            usual = ["", ""]
        sources = _named_column(table, settings.source_column, "--source-column", usual[0], SOURCE_NAMES)
        targets = _named_column(table, settings.target_column, "--target-column", usual[1], TARGET_NAMES)
        unnamed_sides = [sources, targets].count([])
        taken = {*sources, *targets, *table.find("id"), *split_columns(table, settings.group_column)}
        free = [column for column in range(len(table.header)) if column not in taken]
        if len(free) > unnamed_sides:
            free = [column for column in free if not _holds_ids(table, column)]
        is_ambiguous = table.has_header and 0 < unnamed_sides < len(free)
        if is_ambiguous or len(free) < unnamed_sides:
            table.choose(free if len(free) > 1 else [], "input and output", "--source-column and --target-column")
        source = sources[0] if sources else free.pop(0)
        target = targets[0] if targets else free.pop(0)
        if source == target:
            raise InputError(f"{table.name}: the input and the output are the same column. Name both columns.")
        names = [table.header[source], table.header[target]]
        if names != self.columns:
            log.info("%s: from the column %s to %s.", table.name, table.listed([source]), table.listed([target]))
        if free and not settings.source_column and _holds_labels(table, source):
            table.choose([source, *free], "input", "--source-column")
        self.columns = self.columns or names
        return source, target


def _named_column(table: Table, given: str | None, flag: str, remembered: str, names: tuple[str, ...]) -> list[int]:
    """Return the column that `flag` gave, or else that of the remembered name or of a usual one, if there is any."""
    if given:
        return [table.column(given, flag)]
    return table.find(remembered) or table.find(*names)[:1]


def _holds_ids(table: Table, column: int) -> bool:
    return all(_ID.fullmatch(text) for text in table.texts(column)[:_SAMPLE_ROWS])


def _holds_labels(table: Table, column: int) -> bool:
    return len(set(table.texts(column))) < _LEAST_DISTINCT_SHARE * len(table.rows)
