"""What `run` finds in a file."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data import tables
from seqwise.data.folders import files_of_kind
from seqwise.data.tables import Table, read_table
from seqwise.data.text import Source, read_lines, suffix_of


class Inputs(NamedTuple):
    items: Iterable[Any]
    table: Table | None = None  # with a row for each item, to which its result is added


def read_texts(
    path: Source,
    encoding: str | None,
    column: str | None,
    usual: str | None = None,
    names: Sequence[str] = (),
    amend: Callable[[Table], Table] = lambda table: table,
) -> Inputs:
    """A table's column of text, or else a text a line. Only its name or `column` makes a file a table."""
    if column is None and suffix_of(path) not in tables.SUFFIXES:
        return Inputs(read_lines(path, encoding))
    names = [*names, *tables.TEXT_NAMES]
    table = amend(read_table(path, encoding, [column, usual, *names]))
    return Inputs(table.texts(table.text_column(column, usual, names=names)), table)


def lists_paths(path: Source) -> bool:
    return suffix_of(path) in (*tables.SUFFIXES, ".txt")


def read_paths(path: Source, encoding: str | None, column: str | None, suffixes: Collection[str], kind: str) -> Inputs:
    """The files of this `kind` in a folder, a table or a list; or else the file itself."""
    if Path(path).is_dir():
        files = [file for file, _ in files_of_kind(Path(path), suffixes, kind)]
    elif column is not None or lists_paths(path):
        table = read_table(path, encoding, [column, *tables.PATH_NAMES])
        return Inputs(table.paths(table.path_column(column)), table)
    else:
        return Inputs([Path(path)])
    return Inputs(files, Table.listing(str(path), "path", list(map(str, files))))
