"""Split the lines of a token-a-line file into cells, whichever separator it has."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial

from seqwise.data.delimited import Row, cells_of
from seqwise.data.text import Source
from seqwise.errors import InputError

SAMPLE_LINES = 2000

_REMEMBERED_LINES = 100_000  # Most lines come again and again, and then share their cells.
_COMMENT = re.compile(r"# ?[\w.:-]+( id)? = |# [\w.:-]+ ?=|# (id|newdoc|newpar)\b")
_GAP = re.compile(r"[ \t]+")


Splitter = Callable[[str], list[str]]


def token_rows(lines: list[str], path: Source) -> tuple[list[Row], int]:
    """The rows, which have no cells between sentences, and how many cells most have.

    Unlike a table's, a cell here may be a bare quotation mark. Comments are left out, but a hashtag is not one.
    """
    split, width = _separator(lines, path)
    rows, split = [], lru_cache(_REMEMBERED_LINES)(split)
    for number, line in enumerate(lines, 1):
        cells = split(line) if line.strip() else []
        if not any(cells) or cells[0] == "-DOCSTART-" or (len(cells) == 1 < width - 1 and cells[0].isdigit()):
            rows.append(Row(number, []))  # The last case is an empty row that a data frame has numbered.
        elif line[0] != "#" or not (_COMMENT.match(line) or (len(cells) != width and " " in line)):
            rows.append(Row(number, cells))
    return rows, width


def _split_on_spaces(line: str) -> list[str]:
    # A no-break space can be a token, so only ASCII lines take the quick way.
    return line.split() if line.isascii() else _GAP.split(line.strip(" \t"))


def _split_on_tabs(line: str) -> list[str]:
    cells = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    # A spreadsheet quotes cells; other tools leave a quotation mark as it is.
    return [cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _split_on(separator: str, line: str) -> list[str]:
    return cells_of(line.rstrip(separator + " "), separator)


_SPLITTERS: list[Splitter] = [_split_on_tabs, *(partial(_split_on, mark) for mark in ",;|"), _split_on_spaces]


def _separator(lines: list[str], path: Source) -> tuple[Splitter, int]:
    """The separator that gives the most lines the same number of columns, and that number."""
    sample = [line for line in lines if line.strip(" \t,;") and not _COMMENT.match(line)][:SAMPLE_LINES]
    if not sample:
        raise InputError(f"{path}: the file is empty. It needs a word and its tag on each line.")
    best, agreeing = None, len(sample) / 2
    for split in _SPLITTERS:
        width, count = Counter(len(split(line)) for line in sample).most_common(1)[0]
        if width > 1 and count > agreeing:
            best, agreeing = (split, width), count
    if best is None:
        raise InputError(
            f"{path}: found no columns in lines like {sample[len(sample) // 2][:60]!r}. "
            "Each line needs a word and its tag, with a blank line between sentences; or use JSONL."
        )
    return best
