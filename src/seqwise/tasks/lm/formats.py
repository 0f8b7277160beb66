"""The lines of a corpus, a few at a time, however large it is."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from seqwise.data.batches import chunks_of
from seqwise.data.documents import documents, texts_in
from seqwise.errors import InputError
from seqwise.io.sources import is_path
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.table import tables_in_memory
from seqwise.io.text import open_text
from seqwise.io.unicode import visible

_BLOCK = 1 << 20  # characters


def tidy(line: str, is_running: bool) -> str:
    """Without differences that no reader could see. Running text keeps its indents."""
    return visible(line).rstrip() if is_running else visible(line).strip()


@dataclass(frozen=True)
class Corpus:
    """In memory, a document is a list of lines. A plain string is a path, as everywhere."""

    data: list[Any]
    encoding: str | None
    column: str | None
    is_running: bool
    longest: int  # A longer line is broken at a space, so that none has to be held whole.
    joins_cells: bool = False  # A table's cell is one line, whatever line ends it holds.

    def chunks(self, split: str = "train") -> Iterator[list[str]]:
        """Lists of lines. Those that no table or folder puts in a split are `train`."""
        for lines in self._raw_chunks(split):
            lines = [tidy(line, self.is_running) for line in lines]
            yield lines if self.is_running else list(filter(None, lines))

    def lines(self, *splits: str) -> list[str]:
        """The whole of the first of these splits that has any text."""
        found = (list(chain.from_iterable(self.chunks(split))) for split in splits)
        return next(filter(any, found), [])

    def _raw_chunks(self, split: str) -> Iterator[list[str]]:
        for number, source in enumerate(self.data, 1):
            if isinstance(source, list | tuple) and all(isinstance(line, str) for line in source):
                yield self._broken("\n".join(line.removesuffix("\n") for line in source)) if split == "train" else []
            elif isinstance(source, Mapping):
                continue
            elif not is_path(source) or (len(self.data) > 1 and not os.path.exists(source)):  # noqa: PTH110
                raise InputError(
                    f"Item {number}, {str(source)[:60]!r}, is no file. Check the path, or in Python give [lines]."
                )
        for table in tables_in_memory(self.data):
            yield from self._cell_chunks(texts_in(table, self.column, split))
        for document in documents(list(map(Path, filter(is_path, self.data))), self.encoding, self.column, split):
            yield from self._file_chunks(document) if isinstance(document, Path) else self._cell_chunks(document)

    def _cell_chunks(self, cells: list[Any]) -> Iterator[list[str]]:
        """A cell that is a list holds lines."""
        texts = ("\n".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell) for cell in cells)
        if self.joins_cells:
            texts = (text.replace("\n", " ") for text in texts)
        return (self._broken("\n".join(part)) for part in chunks_of(texts, 10_000))

    def _file_chunks(self, path: Path) -> Iterator[list[str]]:
        with open_text(path, self.encoding) as text:
            rest = ""
            while block := text.read(_BLOCK):
                *lines, rest = self._broken(rest + block)
                yield lines
            yield [rest] if rest else []

    def _broken(self, text: str) -> list[str]:
        lines = []
        longest = self.longest
        for line in text.split("\n"):
            at = 0
            while len(line) - at > longest:
                space = line.rfind(" ", at + longest // 2, at + longest)
                lines.append(line[at : space if space > 0 else at + longest])
                at = space + 1 if space > 0 else at + longest
            lines.append(line[at:])
        return lines
