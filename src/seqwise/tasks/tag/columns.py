"""Read a token a line: CoNLL columns, CoNLL-U, and the same saved from a spreadsheet."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from seqwise.data.text import Source
from seqwise.errors import InputError
from seqwise.tasks.tag.scheme import is_span_tag

_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text", "char", "character"}
_TAG_NAMES = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "entity", "pos", "upos"}
_SENTENCE_NAME = re.compile(r"sent(ence)?[ _-]?(#|id|idx|no\.?|number)?")
_COMMENT = re.compile(r"# ?[\w.:-]+( id)? ?=|# (id|newdoc|newpar)\b")
_CONLLU_INDEX = re.compile(r"\d+([-.]\d+)?")
_GAP = re.compile(r"[ \t]+")
_SAMPLE_LINES = 2000

log = logging.getLogger(__name__)


class Tagged(NamedTuple):
    words: list[str]
    tags: list[str]


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_columns(lines: list[str], path: Source, tag_column: int | None) -> list[Tagged]:
    split, width = _layout(lines, path)
    rows = _rows(lines, split, width)
    marked = _column_of_span_tags(rows, width)
    start, names = _find_body(rows, width, marked)
    for row in rows[: start - bool(names)]:
        if row.cells:
            log.warning("%s:%d: skipped %r, which looks like a title.", path, row.line, " ".join(row.cells)[:60])

    group = next((index for index, name in enumerate(names) if _SENTENCE_NAME.fullmatch(name)), None)
    sentences = list(_sentences(rows[start:], width, group, path))
    is_numbered = width > 2 and all(_is_numbered(sentence) for sentence in sentences)
    if names:
        word = min(index for index, name in enumerate(names) if name in _WORD_NAMES)
        tag = max(index for index, name in enumerate(names) if name in _TAG_NAMES)
    elif is_numbered and width == 10:
        word, tag = 1, 3
    else:
        word, tag = int(is_numbered or marked == 0), width - 1 if marked is None else marked
    if tag_column is not None:
        if tag_column > width:
            raise InputError(f"{path}: --tag-column is {tag_column}, but the file has {width} columns.")
        tag = tag_column - 1

    result = []
    for sentence in sentences:
        if is_numbered:  # CoNLL-U's multiword tokens (1-2) and empty nodes (1.1) repeat or add to the real words.
            sentence = [row for row in sentence if row.cells[0].isdigit()]
        words, tags = [row.cells[word] for row in sentence], [row.cells[tag] for row in sentence]
        for name, cells in (("word", words), ("tag", tags)):
            if "" in cells:
                line = sentence[cells.index("")].line
                raise InputError(f"{path}:{line}: the {name} is empty. Fill it in or remove the line.")
        result.append(Tagged(words, tags))
    return result


def _column_of_span_tags(rows: list[_Row], width: int) -> int | None:
    """The last column that holds tags such as O and B-PER."""
    sample = [row.cells for row in rows[:_SAMPLE_LINES] if len(row.cells) == width]
    shares = (sum(is_span_tag(cells[column]) for cells in sample) / max(len(sample), 1) for column in range(width))
    return max((column for column, share in enumerate(shares) if share > 0.75), default=None)


def _find_body(rows: list[_Row], width: int, marked: int | None) -> tuple[int, list[str]]:
    """The first row below any title and header, and the header's names."""
    full = list(islice((index for index, row in enumerate(rows) if len(row.cells) == width), 10))
    for index in full:
        names = [cell.casefold() for cell in rows[index].cells]
        if _WORD_NAMES.intersection(names) and _TAG_NAMES.intersection(names):
            return index + 1, names
    for index in full:  # A title may happen to have the right number of words, but its last is then no tag.
        cell = "O" if marked is None else rows[index].cells[marked]
        if is_span_tag(cell) or sum(cell in row.cells[1:] for row in rows) > 1:
            return index, []
    return min(full, default=0), []


def _split_on_spaces(line: str) -> list[str]:
    # A no-break space can be a token, so only ASCII lines take the quick way.
    return line.split() if line.isascii() else _GAP.split(line.strip(" \t"))


def _split_on_tabs(line: str) -> list[str]:
    cells = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    # A spreadsheet quotes cells; other tools leave a quotation mark as it is.
    return [cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _splitter_for(delimiter: str) -> Callable[[str], list[str]]:
    def split(line: str) -> list[str]:
        cells = next(csv.reader([line.rstrip(delimiter + " ")[:100_000]], delimiter=delimiter, skipinitialspace=True))
        return [cell.strip(" ") for cell in cells]

    return split


def _layout(lines: list[str], path: Source) -> tuple[Callable[[str], list[str]], int]:
    """The separator that gives the most lines the same number of columns, and that number."""
    sample = [line for line in lines if line.strip(" \t,;") and not _COMMENT.match(line)][:_SAMPLE_LINES]
    if not sample:
        raise InputError(f"{path}: the file is empty. It needs a word and its tag on each line.")
    best, agreeing = None, len(sample) / 2
    for split in (_split_on_tabs, *map(_splitter_for, ",;|"), _split_on_spaces):
        width, count = Counter(len(split(line)) for line in sample).most_common(1)[0]
        if width > 1 and count > agreeing:
            best, agreeing = (split, width), count
    if best is None:
        raise InputError(
            f"{path}: found no columns in lines like {sample[len(sample) // 2][:60]!r}. "
            "Each line needs a word and its tag, with a blank line between sentences; or use JSONL."
        )
    return best


def _rows(lines: list[str], split: Callable[[str], list[str]], width: int) -> list[_Row]:
    """A row without cells ends a sentence. Comments are left out; a hashtag with its tag is not one."""
    rows = []
    for number, line in enumerate(lines, 1):
        cells = split(line) if line.strip() else []
        if not any(cells) or cells[0] == "-DOCSTART-":
            rows.append(_Row(number, []))
        elif line[0] != "#" or not (_COMMENT.match(line) or (len(cells) != width and " " in line)):
            rows.append(_Row(number, cells))
    return rows


def _sentences(rows: list[_Row], width: int, group: int | None, path: Source) -> Iterator[list[_Row]]:
    sentence: list[_Row] = []
    for row in rows:
        if row.cells and len(row.cells) != width:
            raise InputError(
                f"{path}:{row.line}: found {len(row.cells)} column{'s' * (len(row.cells) > 1)} in "
                f"{' '.join(row.cells)[:60]!r}, but other lines have {width}. Give the line a word and its tag."
            )
        is_next = (
            group is not None and row.cells and sentence and row.cells[group] not in ("", sentence[0].cells[group])
        )
        if sentence and (is_next or (not row.cells and group is None)):
            yield sentence
            sentence = []
        if row.cells:
            sentence.append(row)
    if sentence:
        yield sentence


def _is_numbered(sentence: list[_Row]) -> bool:
    indices = [row.cells[0] for row in sentence]
    return indices[0].partition("-")[0] in ("0", "1", "0.1") and all(map(_CONLLU_INDEX.fullmatch, indices))
