"""What `run` finds in a file."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from seqwise.data import tables
from seqwise.data.tables import Table, read_table
from seqwise.data.text import Source, read_lines, suffix_of


class Inputs(NamedTuple):
    items: Iterable[Any]
    table: Table | None = None  # with a row for each item, to which its result is added


def read_texts(path: Source, encoding: str | None, column: str | None, usual: str | None = None) -> Inputs:
    """A table's column of text, or else a text a line. Only its name or `column` makes a file a table."""
    if column is None and suffix_of(path) not in tables.SUFFIXES:
        return Inputs(read_lines(path, encoding))
    table = read_table(path, encoding, [column, usual, *tables.TEXT_NAMES])
    return Inputs(table.texts(table.text_column(column, usual)), table)
