"""The lines of a corpus, a few at a time, however large it is."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from seqwise.data.batches import chunks_of
from seqwise.data.documents import TextRows, documents, text_rows
from seqwise.errors import InputError
from seqwise.io.sources import is_path
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.table import tables_in_memory
from seqwise.io.text import open_text
from seqwise.io.unicode import visible

_BLOCK = 1 << 20  # characters
_CELLS_AT_ONCE = 10_000


def tidy(line: str, is_running: bool) -> str:
    """Return the line without differences that no reader could see. Running text keeps its indents."""
    return visible(line).rstrip() if is_running else visible(line).strip()


def cell_text(cell: Any) -> str:
    """Return a table's cell as text. A cell that is a list holds lines."""
    return "\n".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell)


@dataclass(frozen=True)
class Corpus:
    """Text in files, in tables or in memory, where a document is a list of lines and a plain string is a path."""

    data: list[Any]
    encoding: str | None
    text_column: str | None
    group_column: str | None
    is_running: bool
    longest: int  # A longer line is broken at a space, so that none has to be held whole.
    joins_cells: bool = False  # A table's cell is one line, whatever line ends it holds.
    dev_groups: frozenset[str] = frozenset()  # The training rows of these groups are read as the dev split.

    def chunks(self, split: str = "train") -> Iterator[list[str]]:
        """Yield lists of lines. Lines that no table or folder puts in a split are `train`."""
        for raw_lines in self._raw_chunks(split):
            lines = [tidy(line, self.is_running) for line in raw_lines]
            yield lines if self.is_running else list(filter(None, lines))

    def lines(self, *splits: str) -> list[str]:
        """Return the whole of the first of these splits that has any text."""
        for split in splits:
            lines = list(chain.from_iterable(self.chunks(split)))
            if any(lines):
                return lines
        return []

    def documents(self, split: str) -> Iterator[Path | TextRows]:
        """Yield the plain files and the tables' rows that are marked as being in this split."""
        for table in tables_in_memory(self.data):
            yield text_rows(table, self.text_column, self.group_column, split)
        paths = [Path(path) for path in self.data if is_path(path)]
        yield from documents(paths, self.encoding, self.text_column, self.group_column, split)

    def _raw_chunks(self, split: str) -> Iterator[list[str]]:
        for lines in self._lists_in_memory():
            if split == "train":
                yield self._break_lines("\n".join(line.removesuffix("\n") for line in lines))
        is_regrouped = bool(self.dev_groups) and split in ("train", "dev")
        for document in self.documents("train" if is_regrouped else split):
            if isinstance(document, TextRows):
                cells = self._cells_by_group(document, split) if is_regrouped else document.cells()
                yield from self._cell_chunks(cells)
            elif not is_regrouped or split == "train":  # A plain file is in no group.
                yield from self._file_chunks(document)

    def _lists_in_memory(self) -> Iterator[Any]:
        """Yield the documents that are lists of lines, and refuse an item that is no kind of document."""
        for number, item in enumerate(self.data, 1):
            if isinstance(item, list | tuple) and all(isinstance(line, str) for line in item):
                yield item
            elif not isinstance(item, Mapping) and not self._may_be_file(item):
                raise InputError(
                    f"Item {number}, {str(item)[:60]!r}, is no file. Check the path, or in Python give [lines]."
                )

    def _may_be_file(self, item: Any) -> bool:
        """Return whether to read it as a path. Among several strings, one that names nothing may be a line of text."""
        return is_path(item) and (len(self.data) == 1 or os.path.exists(item))  # noqa: PTH110

    def _cells_by_group(self, rows: TextRows, split: str) -> list[Any]:
        wants_dev = split == "dev"
        grouped = zip(rows.cells(), rows.groups(self.group_column), strict=True)
        return [cell for cell, group in grouped if (group in self.dev_groups) == wants_dev]

    def _cell_chunks(self, cells: list[Any]) -> Iterator[list[str]]:
        for texts in chunks_of(map(cell_text, cells), _CELLS_AT_ONCE):
            if self.joins_cells:
                texts = [text.replace("\n", " ") for text in texts]
            yield self._break_lines("\n".join(texts))

    def _file_chunks(self, path: Path) -> Iterator[list[str]]:
        with open_text(path, self.encoding) as text:
            rest = ""
            while block := text.read(_BLOCK):
                *lines, rest = self._break_lines(rest + block)
                yield lines
            if rest:
                yield [rest]

    def _break_lines(self, text: str) -> list[str]:
        """Split text at its line ends, and each line that is too long at a space, or else anywhere."""
        lines = []
        longest = self.longest
        for line in text.split("\n"):
            start = 0
            while len(line) - start > longest:
                space = line.rfind(" ", start + longest // 2, start + longest)
                if space > 0:
                    lines.append(line[start:space])
                    start = space + 1
                else:
                    lines.append(line[start : start + longest])
                    start += longest
            lines.append(line[start:])
        return lines
