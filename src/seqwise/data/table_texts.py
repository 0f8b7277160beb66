"""A table as a corpus."""

from collections.abc import Iterator

from seqwise.data.cells import as_text
from seqwise.data.roles import TEXT_NAMES, text_column
from seqwise.data.splits import splits_in
from seqwise.data.tables import read_table
from seqwise.data.text import Source


def texts_in(path: Source, encoding: str | None, given: str | None) -> Iterator[tuple[str, str]]:
    """Each row's text and split. A cell that is a list holds the lines of one text."""
    table = read_table(path, encoding, [given, *TEXT_NAMES])
    column = text_column(table, given, taken=table.find("split"))
    for row, split in zip(table.rows, splits_in(table), strict=True):
        yield "\n".join(map(as_text, cell)) if isinstance(cell := row[column], list) else as_text(cell), split
