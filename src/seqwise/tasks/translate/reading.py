"""Read pairs of texts from tables, from line-aligned files, or from memory."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

from seqwise.data.cells import as_text, is_number
from seqwise.data.sources import as_list, is_path, name_of
from seqwise.data.splits import groups_in, splits_in
from seqwise.data.tables import Table, read_table
from seqwise.data.text import Source, read_lines
from seqwise.errors import InputError
from seqwise.tasks.translate.settings import TranslateSettings

SOURCE_NAMES = ("source", "src", "input", "original", "原文", "输入")
TARGET_NAMES = ("target", "tgt", "trg", "output", "translation", "reference", "译文", "输出")
# These only mark a header. Short ones, such as `es` and `it`, could as well be a first row of data.
LANGUAGE_NAMES = ("english", "chinese", "german", "french", "spanish", "japanese", "en", "zh", "英文", "中文")

_BREAKS = re.compile(r"[\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]+")

log = logging.getLogger(__name__)


class Pair(NamedTuple):
    source: str
    target: str
    place: str
    split: str = "train"
    group: str | None = None


def tidy(text: str) -> str:
    """On one line, so that an output stays on its input's."""
    return _BREAKS.sub(" ", text).replace("\ufeff", "").strip()


class PairReader:
    """Later tables are expected to name their columns as the first did."""

    def __init__(self, settings: TranslateSettings, columns: list[str] | None = None) -> None:
        self.settings, self.columns = settings, columns

    def read(self, data: list[Any], targets: Any, flag: str = "--target") -> list[Pair]:
        paths, items = list(filter(is_path, data)), [item for item in data if not is_path(item)]
        if targets is not None and len(targets := as_list(targets)) != len(paths):
            raise InputError(f"There are {len(paths)} files of inputs, but {len(targets)} {flag}. Give one for each.")
        found = list(self._in_memory(items))
        for path, target in zip_longest(paths, targets or []):
            found += self._aligned(path, target) if target else self._in_table(self._table(path, flag))
        pairs = [pair._replace(source=tidy(pair.source), target=tidy(pair.target)) for pair in found]
        for source, target, place, *_ in pairs:
            if bool(source) != bool(target):
                raise InputError(
                    f"{place}: the {'output' if source else 'input'} is empty. Fill it in, or remove both sides."
                )
        if not any(pair.source for pair in pairs):
            raise InputError(f"{name_of(data)}: there are no pairs here. Give some inputs with their outputs.")
        return [pair for pair in pairs if pair.source]

    def _aligned(self, source: Source, target: Source) -> Iterator[Pair]:
        sides = [list(read_lines(path, self.settings.encoding)) for path in (source, target)]
        sizes = [max((number for number, line in enumerate(side, 1) if tidy(line)), default=0) for side in sides]
        if sizes[0] != sizes[1]:
            (short, count), (long, _) = sorted(zip((source, target), sizes, strict=True), key=lambda side: side[1])
            raise InputError(
                f"{long}:{count + 1}: this line has no partner, since {short} ends after {count:,} lines and this file "
                f"after {max(sizes):,}. Make the files line up."
            )
        for number, (left, right) in enumerate(zip(*sides, strict=False), 1):
            yield Pair(left, right, f"{target if tidy(left) and not tidy(right) else source}:{number}")

    def _table(self, path: Source, flag: str) -> Table:
        given = [self.settings.source_column, self.settings.target_column, *(self.columns or [])]
        table = read_table(
            path, self.settings.encoding, [*given, *SOURCE_NAMES, *TARGET_NAMES, *LANGUAGE_NAMES, "split"]
        )
        if len(table.header) < 2:
            raise InputError(f"{path}: there is only one column. Separate each pair with a tab, or give {flag} FILE.")
        return table

    def _in_memory(self, items: list[Any]) -> Iterator[Pair]:
        places = [f"Example {number}" for number in range(1, len(items) + 1)]
        if items and isinstance(items[0], Mapping):
            yield from self._in_table(Table.of_records("The examples", zip(places, items, strict=True)))
            return
        for place, item in zip(places, items, strict=True):
            if not isinstance(item, tuple | list) or len(item) != 2 or not all(isinstance(side, str) for side in item):
                raise InputError(f"{place}: found {str(item)[:60]!r}. Give a pair of strings.")
            yield Pair(item[0], item[1], place)

    def _in_table(self, table: Table) -> Iterator[Pair]:
        source, target = self._columns(table)
        if nested := next(
            (row for row, cells in enumerate(table.rows) if isinstance(cells[target], dict | list)), None
        ):
            raise InputError(f"{table.places[nested]}: the output is not a text. Give each side a field of its own.")
        groups = groups_in(table, self.settings.group_column or "none")
        return map(Pair, table.texts(source), table.texts(target), table.places, splits_in(table), groups)

    def _columns(self, table: Table) -> tuple[int, int]:
        settings, usual = self.settings, self.columns or ["", ""]
        chosen = [
            [table.column(given, flag)] if given else table.find(known) or table.find(*names)[:1]
            for given, flag, known, names in (
                (settings.source_column, "--source-column", usual[0], SOURCE_NAMES),
                (settings.target_column, "--target-column", usual[1], TARGET_NAMES),
            )
        ]
        taken = {*chosen[0], *chosen[1], *table.find("split", "id", settings.group_column)}
        free = [column for column in range(len(table.header)) if column not in taken]
        if len(free) > chosen.count([]):
            free = [column for column in free if not all(is_number(as_text(row[column])) for row in table.rows[:200])]
        if (table.has_header and len(free) > chosen.count([]) > 0) or len(free) < chosen.count([]):
            table.choose(free if len(free) > 1 else [], "input and output", "--source-column and --target-column")
        source, target = (own[0] if own else free.pop(0) for own in chosen)
        if source == target:
            raise InputError(f"{table.name}: the input and the output are the same column. Name both columns.")
        if (names := [table.header[source], table.header[target]]) != self.columns:
            log.info("%s: from the column %s to %s.", table.name, table.listed([source]), table.listed([target]))
        self.columns = self.columns or (names if table.has_header else None)
        return source, target
