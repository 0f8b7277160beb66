"""The lines of a corpus, a few at a time, however large it is."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqwise.data import tables
from seqwise.data.folders import files_under
from seqwise.data.sources import is_path
from seqwise.data.text import open_text, suffix_of
from seqwise.errors import InputError
from seqwise.training.inputs import read_texts

_BLOCK = 1 << 20  # characters


def lines_in(data: list[Any], encoding: str | None, column: str | None, longest: int) -> Iterator[list[str]]:
    """Lists of lines. A longer line than `longest` is broken at a space, so that none has to be held whole.

    In memory, a text is a line or a list of them. A plain string is a path, as everywhere.
    """
    for number, source in enumerate(data, 1):
        if isinstance(source, list | tuple) and all(isinstance(line, str) for line in source):
            yield _broken("\n".join(source), longest)
        elif not is_path(source):
            raise InputError(f"Item {number} is {str(source)[:60]!r}. Give paths, or lists of lines.")
        else:
            for path in files_under(Path(source)) if Path(source).is_dir() else [Path(source)]:
                yield from _file_lines(path, encoding, column, longest)


def _file_lines(path: Path, encoding: str | None, column: str | None, longest: int) -> Iterator[list[str]]:
    if column is not None or suffix_of(path) in tables.SUFFIXES:
        texts = list(read_texts(path, encoding, column).items)
        for first in range(0, len(texts), 10_000):
            yield _broken("\n".join(texts[first : first + 10_000]), longest)
        return
    with open_text(path, encoding) as text:
        rest = ""
        while block := text.read(_BLOCK):
            *lines, rest = _broken(rest + block, longest)
            yield lines
        yield [rest] if rest else []


def _broken(text: str, longest: int) -> list[str]:
    lines = []
    for line in text.replace("\ufeff", "").split("\n"):
        at = 0
        while len(line) - at > longest:
            space = line.rfind(" ", at + longest // 2, at + longest)
            lines.append(line[at : space if space > 0 else at + longest])
            at = space + 1 if space > 0 else at + longest
        lines.append(line[at:])
    return lines
