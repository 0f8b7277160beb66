"""What `run` finds in a file."""

from collections.abc import Collection, Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data.folders import files_of_kind
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, path_column, text_column
from seqwise.io.tables.table import Table, is_given, is_table, read_table
from seqwise.io.text import Source, read_lines, suffix_of


class Inputs(NamedTuple):
    items: Iterable[Any]
    table: Table | None = None  # with a row for each item, to which its result is added

    @classmethod
    def of_rows(cls, items: Iterable[Any], table: Table) -> "Inputs":
        """Take an item for each row of data. A blank row is an empty input, so results line up with the file."""
        return cls(table.spread(items, repeat("")), table.with_skipped_rows())


def read_texts(
    path: Source,
    encoding: str | None,
    column: str | None,
    usual: str | None = None,
    names: Sequence[str] = (),
) -> Inputs:
    """Read a table's column of text, or else a text a line. Only its name or `column` makes a file a table."""
    if not (is_given(column) or is_table(path)):
        return Inputs(read_lines(path, encoding))
    names = [*names, *TEXT_NAMES]
    table = read_table(path, encoding, [column, usual, names[0], "text"], hints=names)
    return Inputs.of_rows(table.texts(text_column(table, column, usual, names=names)), table)


def lists_paths(path: Source) -> bool:
    return is_table(path) or suffix_of(path) == ".txt"


def read_paths(path: Source, encoding: str | None, column: str | None, suffixes: Collection[str], kind: str) -> Inputs:
    """Return the files of this `kind` in a folder, a table or a list, or else the file itself."""
    if Path(path).is_dir():
        files = [file for file, _ in files_of_kind(Path(path), suffixes, kind)]
    elif is_given(column) or lists_paths(path):
        table = read_table(path, encoding, [column, *PATH_NAMES])
        return Inputs.of_rows(table.paths_or_blanks(path_column(table, column)), table)
    else:
        return Inputs([Path(path)])
    return Inputs(files, Table.listing(str(path), "path", list(map(str, files))))
