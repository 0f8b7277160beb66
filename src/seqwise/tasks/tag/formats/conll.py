"""Read a token a line: CoNLL columns, CoNLL-U, and the same saved from a spreadsheet."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice

from seqwise.data.splits import parse_split
from seqwise.errors import InputError
from seqwise.io.tables.cells import name_key
from seqwise.io.tables.delimited import Row, cells_of
from seqwise.io.tables.table import NOT_HERE, is_given
from seqwise.io.text import Source
from seqwise.tasks.tag.formats.records import Record, Tagged
from seqwise.tasks.tag.scheme import is_outside, prefixed_label
from seqwise.tasks.tag.settings import TagSettings

SAMPLE_LINES = 2000

_REMEMBERED_LINES = 100_000  # Most lines come again and again, and then share their cells.
_COMMENT = re.compile(r"# ?[\w.:-]+( id)? = |# [\w.:-]+ ?=|# (id|newdoc|newpar)\b")
_GAP = re.compile(r"[ \t]+")


Splitter = Callable[[str], list[str]]

_WORD_NAMES = ("word", "words", "token", "tokens", "form", "char", "character", "text")
_TAG_NAMES = ("tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "bio", "iob", "entity", "upos", "pos")
_SENTENCE_NAME = re.compile(r"sent(ence)?[ _-]?(#|id|idx|no\.?|number)?")
_INDEX = re.compile(r"\d+([-.]\d+)?")
_CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]

log = logging.getLogger(__name__)


def token_rows(lines: list[str], path: Source) -> tuple[list[Row], int]:
    """The rows, which have no cells between sentences, and how many cells most have.

    Unlike a table's, a cell here may be a bare quotation mark. Comments are left out, but a hashtag is not one.
    """
    split, width = _separator(lines, path)
    rows = []
    split = lru_cache(_REMEMBERED_LINES)(split)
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
    best = None
    agreeing = len(sample) / 2
    for split in _SPLITTERS:
        width, count = Counter(len(split(line)) for line in sample).most_common(1)[0]
        if width > 1 and count > agreeing:
            best = (split, width)
            agreeing = count
    if best is None:
        raise InputError(
            f"{path}: found no columns in lines like {sample[len(sample) // 2][:60]!r}. "
            "Each line needs a word and its tag, with a blank line between sentences; or use JSONL."
        )
    return best


def read_columns(lines: list[str], path: Source, settings: TagSettings) -> list[Record]:
    rows, width = token_rows(lines, path)
    marked = _column_of_span_tags(rows, width)
    start, names = _find_body(rows, width, marked, settings)
    for row in rows[: start - bool(names)]:
        if row.cells:
            log.warning("%s:%d: skipped %r, which looks like a title.", path, row.line, " ".join(row.cells)[:60])

    group = next((index for index, name in enumerate(names) if _SENTENCE_NAME.fullmatch(name)), None)
    sentences = list(_sentences(rows[start:], width, group, path))
    is_conllu = width == len(_CONLLU) and all(_INDEX.fullmatch(row.cells[0]) for rows in sentences for row in rows)
    if is_conllu:  # Multiword tokens (1-2) and empty nodes (1.1) repeat or add to the real words.
        names = names or _CONLLU
        sentences = [words for rows in sentences if (words := [row for row in rows if row.cells[0].isdigit()])]
    if not sentences:
        return []

    tag = _first(
        _given(settings.tag_column, "--tag-column", names, width, path),
        marked,
        _named(names, _TAG_NAMES),
        width - 1,
    )
    word = _first(
        _given(settings.word_column, "--word-column", names, width, path),
        _named(names, _WORD_NAMES),
        _column_of_words(sentences, tag),
    )
    if word == tag:
        raise InputError(
            f"{path}: the words and the tags are both in column {tag + 1}. Give --word-column and --tag-column."
        )
    if width > 2:
        shown = {at: f"{at + 1} ({' '.join(row.cells[at] for row in sentences[0][:3])})" for at in (word, tag)}
        log.info("%s: words are in column %s, and tags in column %s.", path, shown[word], shown[tag])
    split = _named(names, ("split",))
    return [
        Record(
            Tagged(_cells(rows, word, "word", path), _cells(rows, tag, "tag", path)),
            "train" if split is None else parse_split(rows[0].cells[split], f"{path}:{rows[0].line}"),
        )
        for rows in sentences
    ]


def _given(column: str | None, flag: str, names: list[str], width: int, path: Source) -> int | None:
    """Where the column is that `flag` named or numbered."""
    if column is None:
        return None
    if name_key(column) in names:
        return names.index(name_key(column))
    if column.isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    if not is_given(column):
        log.warning(NOT_HERE, path, str(column), flag)
        return None
    among = f", or one of the names {', '.join(names)}" if names else ""
    raise InputError(
        f"{path}: {flag} is {column!r}, but there is no such column. Give a number from 1 to {width}{among}."
    )


def _first(*columns: int | None) -> int:
    return next(column for column in columns if column is not None)


def _named(names: list[str], wanted: tuple[str, ...]) -> int | None:
    return next((names.index(name) for name in wanted if name in names), None)


def _cells(rows: list[Row], column: int, name: str, path: Source) -> list[str]:
    cells = [row.cells[column] for row in rows]
    if "" in cells:
        raise InputError(f"{path}:{rows[cells.index('')].line}: the {name} is empty. Fill it in or remove the line.")
    return cells


def _column_of_span_tags(rows: list[Row], width: int) -> int | None:
    """The last column of tags such as B-PER, unless it only nests more spans of the kinds in the column before."""
    full = [row.cells for row in rows if len(row.cells) == width]
    sample = full[:: len(full) // SAMPLE_LINES + 1]
    found: int | None = None
    known: set[str] = set()
    for column in range(width):
        inside = [cells[column] for cells in sample if not is_outside(cells[column])]
        labels = list(filter(None, map(prefixed_label, inside)))
        if len(inside) - len(labels) <= 0.25 * len(sample) and not known.issuperset(labels):
            found = column
            known = set(labels)
    return found


def _column_of_words(sentences: list[list[Row]], tag: int) -> int:
    """The first column that neither numbers the tokens nor names their sentence or document."""
    columns = [column for column in range(len(sentences[0][0].cells)) if column != tag]
    sample = [rows for rows in sentences[:SAMPLE_LINES] if len(rows) > 1]
    for column in columns:
        values = [{row.cells[column] for row in rows} for rows in sample]
        if any(len(some) > 1 and not all(map(_INDEX.fullmatch, some)) for some in values):
            return column
    return next((column for column in columns if not _INDEX.fullmatch(sentences[0][0].cells[column])), columns[0])


def _find_body(rows: list[Row], width: int, marked: int | None, settings: TagSettings) -> tuple[int, list[str]]:
    """The first row below any title and header, and the header's names."""
    full = list(islice((index for index, row in enumerate(rows) if len(row.cells) == width), 5))
    given = {name_key(name) for name in settings.column_names() if not name.isdecimal()}
    for index in full:
        names = list(map(name_key, rows[index].cells))
        has_usual_names = _named(names, _WORD_NAMES) is not None and _named(names, _TAG_NAMES) is not None
        is_named = given and given.issubset(names) and not _recurs(given, names, rows[index + 1 : SAMPLE_LINES])
        if has_usual_names or is_named:
            return index + 1, names
        # A title may happen to have the right number of words, but then what stands for its tag is not one.
        column = width - 1 if marked is None else marked
        tag = rows[index].cells[column]
        others = (row.cells[column] for row in rows[index + 1 :] if len(row.cells) == width)
        if is_outside(tag) or prefixed_label(tag) or any(tag in (other, prefixed_label(other)) for other in others):
            return full[0] if marked is None else index, []
    return min(full, default=0), []


def _recurs(given: set[str], names: list[str], below: list[Row]) -> bool:
    """Whether a supposed name comes again in its column, as a tag would."""
    columns = [(names.index(name), name) for name in given]
    return any(name_key(row.cells[at]) == name for row in below if len(row.cells) == len(names) for at, name in columns)


def _sentences(rows: list[Row], width: int, group: int | None, path: Source) -> Iterator[list[Row]]:
    """Sentences end at empty rows or, with a `group` column, where its value changes. It may be left empty within."""
    sentence: list[Row] = []
    for row in rows:
        if row.cells and len(row.cells) != width:
            raise InputError(
                f"{path}:{row.line}: found {len(row.cells)} column{'s' * (len(row.cells) > 1)} in "
                f"{' '.join(row.cells)[:60]!r}, but other lines have {width}. Give the line a word and its tag."
            )
        if group is None:
            ends = not row.cells
        else:
            ends = bool(row.cells and sentence) and row.cells[group] not in ("", sentence[0].cells[group])
        if ends and sentence:
            yield sentence
            sentence = []
        if row.cells:
            sentence.append(row)
    if sentence:
        yield sentence
