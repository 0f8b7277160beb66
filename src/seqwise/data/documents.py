"""What a corpus is made of: files of plain text, folders of them, and the texts in tables."""

import functools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqwise.data.folders import files_under, split_of
from seqwise.data.splits import splits_in
from seqwise.errors import InputError
from seqwise.io.tables.columns import TEXT_NAMES, text_column
from seqwise.io.tables.table import Table, is_given, is_table, read_table

_warn_once = functools.cache(logging.getLogger(__name__).warning)  # A corpus may be read several times.


def documents(roots: list[Path], encoding: str | None, column: str | None, wanted: str) -> Iterator[Path | list[Any]]:
    """Those in the `wanted` split: the path of each plain file, and the cells of text in each table.

    Where no file is named as a table, a given `column` says that they all are.
    """
    files = [(root, file) for root in roots for file in (files_under(root) if root.is_dir() else [root])]
    are_tables = is_given(column) and not any(is_table(file) for _, file in files)
    has_plain_text = {root for root, file in files if not (are_tables or is_table(file))}
    for root, file in files:
        split = split_of(file, root)
        if not (are_tables or is_table(file)):
            yield from [file] if split == wanted else []
            continue
        try:
            table = read_table(file, encoding, [column, *TEXT_NAMES])
            yield texts_in(table, column, wanted if split == "train" else None) if split in ("train", wanted) else []
        except InputError as error:
            if root not in has_plain_text:
                raise
            _warn_once("%s is not read, since it is no table of texts. %s", file, str(error))


def texts_in(table: Table, given: str | None, wanted: str | None) -> list[Any]:
    """The cells of text in the rows of the `wanted` split, or in all."""
    column = text_column(table, given, taken=table.find("split"))
    return [row[column] for row, split in zip(table.rows, splits_in(table), strict=True) if wanted in (None, split)]
