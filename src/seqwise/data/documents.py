"""What a corpus is made of: files of plain text, folders of them, and the texts in tables."""

import functools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from seqwise.data.folders import files_under, split_of
from seqwise.data.splits import groups_in, split_columns, splits_in
from seqwise.errors import InputError
from seqwise.io.tables.columns import TEXT_NAMES, text_column
from seqwise.io.tables.table import Table, is_given, is_table, read_table

_warn_once = functools.cache(logging.getLogger(__name__).warning)  # A corpus may be read several times.


class TextRows(NamedTuple):
    """Some of the rows of a table of texts."""

    table: Table
    rows: list[int]
    column: int  # of the texts

    def cells(self) -> list[Any]:
        return [self.table.rows[row][self.column] for row in self.rows]

    def groups(self, group_column: str | None) -> list[str | None]:
        groups = groups_in(self.table, group_column)
        return [groups[row] for row in self.rows]


def documents(
    roots: list[Path], encoding: str | None, column: str | None, group_column: str | None, split: str
) -> Iterator[Path | TextRows]:
    """Yield what is in this split: the path of each plain file, and the rows of each table.

    Where no file is named as a table, a given text `column` says that they all are.
    """
    files = [(root, file) for root in roots for file in _files_at(root)]
    are_all_tables = is_given(column) and not any(is_table(file) for _, file in files)
    plain_files = set() if are_all_tables else {file for _, file in files if not is_table(file)}
    roots_with_plain_text = {root for root, file in files if file in plain_files}
    for root, file in files:
        folder_split = split_of(file, root)
        if file in plain_files:
            if folder_split == split:
                yield file
            continue
        try:
            table = read_table(file, encoding, [column, group_column, *TEXT_NAMES])
            if folder_split == "train":
                yield text_rows(table, column, group_column, split)
            elif folder_split == split:  # Its folder puts the whole table in this split.
                yield text_rows(table, column, group_column, None)
        except InputError as error:
            if root not in roots_with_plain_text:
                raise
            _warn_once("%s is not read, since it is no table of texts. %s", file, str(error))


def text_rows(table: Table, column: str | None, group_column: str | None, split: str | None) -> TextRows:
    """Return the rows of this split, or all rows. The column of groups is never taken for the text."""
    if is_given(group_column):
        groups_in(table, group_column)  # This refuses a column that the table lacks.
    texts = text_column(table, column, taken=split_columns(table, group_column))
    rows = [row for row, row_split in enumerate(splits_in(table)) if split in (None, row_split)]
    return TextRows(table, rows, texts)


def _files_at(root: Path) -> list[Path]:
    return files_under(root) if root.is_dir() else [root]
