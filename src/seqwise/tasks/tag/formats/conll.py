"""Read a token a line: CoNLL columns, CoNLL-U, and the same saved from a spreadsheet."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from seqwise.data.splits import examples_in, split_columns
from seqwise.errors import InputError
from seqwise.io.tables.cells import name_key
from seqwise.io.tables.column_names import ColumnAliases
from seqwise.io.tables.delimited import Row
from seqwise.io.tables.dialects import ONE_COLUMN, TABLE_SEPARATORS, WHITESPACE, guess_dialect, split_tokens
from seqwise.io.tables.headers import find_header
from seqwise.io.tables.table import NOT_HERE, Table, is_given
from seqwise.io.text import Source
from seqwise.tasks.tag.formats.records import TagExample
from seqwise.tasks.tag.scheme import is_outside, prefixed_label
from seqwise.tasks.tag.settings import TagSettings

_SAMPLE_LINES = 2000
_CACHED_LINES = 100_000  # Most lines come again and again, and then share their cells.
_MOST_UNPREFIXED_SHARE = 0.25  # of the rows, in a column of tags such as B-PER
_COMMENT = re.compile(r"# ?[\w.:-]+( id)? = |# [\w.:-]+ ?=|# (id|newdoc|newpar)\b")

_WORD_NAMES = ("word", "words", "token", "tokens", "form", "char", "character", "text")
_TAG_NAMES = ("tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "bio", "iob", "entity", "upos", "pos")
_SENTENCE_NAME = re.compile(r"sent(ence)?[ _-]?(#|id|idx|no\.?|number)?")
_INDEX = re.compile(r"\d+([-.]\d+)?")
_CONLLU = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]

log = logging.getLogger(__name__)


def read_columns(lines: list[str], path: Source, settings: TagSettings, with_groups: bool = False) -> list[TagExample]:
    rows, width = _token_rows(lines, path)
    span_column = _column_of_span_tags(rows, width)
    start, names = _find_body(rows, width, span_column, settings, path)
    titles = rows[: start - 1] if names else rows[:start]
    for row in titles:
        if row.cells:
            log.warning("%s:%d: skipped %r, which looks like a title.", path, row.line, " ".join(row.cells)[:60])

    sentence_column = next((index for index, name in enumerate(names) if _SENTENCE_NAME.fullmatch(name)), None)
    sentences = list(_sentences(rows[start:], width, sentence_column, path))
    is_conllu = width == len(_CONLLU) and all(_INDEX.fullmatch(row.cells[0]) for rows in sentences for row in rows)
    if is_conllu:  # Multiword tokens (1-2) and empty nodes (1.1) repeat or add to the real words.
        names = names or _CONLLU
        sentences = [[row for row in rows if row.cells[0].isdigit()] for rows in sentences]
        sentences = [rows for rows in sentences if rows]
    if not sentences:
        return []

    # A sentence's split and group are those of its first token.
    header = names or [str(number) for number in range(1, width + 1)]
    places = [f"{path}:{rows[0].line}" for rows in sentences]
    first_rows = Table(str(path), header, [rows[0].cells for rows in sentences], places, has_header=bool(names))
    aside = split_columns(first_rows, settings.group_column)
    free = [column for column in range(width) if column not in aside]
    tag = _first(
        _given(settings.tag_column, "--tag-column", names, width, path),
        span_column,
        _named(names, _TAG_NAMES),
        free[-1] if len(free) > 1 else width - 1,  # Beside only the words, a `speaker` is the tag.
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
    words = (_cells(rows, word, "word", path) for rows in sentences)
    tags = (_cells(rows, tag, "tag", path) for rows in sentences)
    return list(examples_in(first_rows, words, tags, settings.group_column if with_groups else "none"))


def _token_rows(lines: list[str], path: Source) -> tuple[list[Row], int]:
    """Return the rows, which have no cells between sentences, and how many cells most have."""
    separator, width = _layout(lines, path)

    @lru_cache(_CACHED_LINES)
    def cells_in(line: str) -> list[str] | None:
        """Return no cells for a line that ends a sentence, and None for a comment."""
        cells = split_tokens(line, separator) if line.strip() else []
        if not any(cells) or cells[0] == "-DOCSTART-":
            return []
        if len(cells) == 1 and width > 2 and cells[0].isdigit():  # an empty row that a data frame has numbered
            return []
        if line[0] == "#":  # A hashtag is not a comment.
            is_prose = len(cells) != width and " " in line
            if is_prose or _COMMENT.match(line):
                return None
        return cells

    numbered = enumerate(map(cells_in, lines), 1)
    return [Row(number, cells) for number, cells in numbered if cells is not None], width


def _layout(lines: list[str], path: Source) -> tuple[str, int]:
    """Return the separator, and the number of columns that it gives most lines."""
    filled = (line for line in lines if line.strip(" \t,;") and not _COMMENT.match(line))
    sample = list(islice(filled, _SAMPLE_LINES))
    if not sample:
        raise InputError(f"{path}: the file is empty. It needs a word and its tag on each line.")
    separator = guess_dialect("\n".join(sample), separators=TABLE_SEPARATORS + WHITESPACE).separator
    widths = Counter(len(split_tokens(line, separator)) for line in sample)
    width = widths.most_common(1)[0][0]
    if separator == ONE_COLUMN or width < 2:
        raise InputError(
            f"{path}: found no columns in lines like {sample[len(sample) // 2][:60]!r}. "
            "Each line needs a word and its tag, with a blank line between sentences; or use JSONL."
        )
    return separator, width


def _given(column: str | None, flag: str, names: list[str], width: int, path: Source) -> int | None:
    """Return the column that `flag` named or numbered."""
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
    """Return the last column of tags such as B-PER, unless it only nests spans of the kinds in the one before."""
    full = [row.cells for row in rows if len(row.cells) == width]
    sample = full[:: len(full) // _SAMPLE_LINES + 1]
    found: int | None = None
    known: set[str] = set()
    for column in range(width):
        inside = [cells[column] for cells in sample if not is_outside(cells[column])]
        labels = list(filter(None, map(prefixed_label, inside)))
        unprefixed = len(inside) - len(labels)
        if unprefixed <= _MOST_UNPREFIXED_SHARE * len(sample) and not known.issuperset(labels):
            found = column
            known = set(labels)
    return found


def _column_of_words(sentences: list[list[Row]], tag: int) -> int:
    """Return the first column that neither numbers the tokens nor names their sentence or document."""
    columns = [column for column in range(len(sentences[0][0].cells)) if column != tag]
    sample = [rows for rows in sentences[:_SAMPLE_LINES] if len(rows) > 1]
    for column in columns:
        values = [{row.cells[column] for row in rows} for rows in sample]
        if any(len(some) > 1 and not all(map(_INDEX.fullmatch, some)) for some in values):
            return column
    return next((column for column in columns if not _INDEX.fullmatch(sentences[0][0].cells[column])), columns[0])


def _find_body(
    rows: list[Row], width: int, span_column: int | None, settings: TagSettings, path: Source
) -> tuple[int, list[str]]:
    """Return the index of the first row below any title and header, and the header's names."""
    full = [row for row in rows if len(row.cells) == width]
    if not full:
        return 0, []
    tag_column = width - 1 if span_column is None else span_column

    def has_tag(index: int) -> bool:
        """A title may happen to have the right number of words, but then what stands for its tag is not one."""
        tag = full[index].cells[tag_column]
        if is_outside(tag) or prefixed_label(tag):
            return True
        later_tags = (row.cells[tag_column] for row in islice(full, index + 1, None))
        return any(tag in (other, prefixed_label(other)) for other in later_tags)

    names = ColumnAliases.of(settings.column_names(), roles=[_WORD_NAMES, _TAG_NAMES])
    start = find_header(full, names, path, is_data=has_tag)
    first = full[start.row]
    if start.is_header:
        return rows.index(first) + 1, list(map(name_key, first.cells))
    if span_column is None:  # Any word could be a rare tag, so no full row is taken for a title.
        first = full[0]
    return rows.index(first), []


def _sentences(rows: list[Row], width: int, id_column: int | None, path: Source) -> Iterator[list[Row]]:
    """Yield sentences, which end at empty rows or where the `id_column` changes. That may be left empty within."""
    sentence: list[Row] = []
    for row in rows:
        if row.cells and len(row.cells) != width:
            noun = "column" if len(row.cells) == 1 else "columns"
            raise InputError(
                f"{path}:{row.line}: found {len(row.cells)} {noun} in "
                f"{' '.join(row.cells)[:60]!r}, but other lines have {width}. Give the line a word and its tag."
            )
        if id_column is None:
            ends = not row.cells
        else:
            ends = bool(row.cells and sentence) and row.cells[id_column] not in ("", sentence[0].cells[id_column])
        if ends and sentence:
            yield sentence
            sentence = []
        if row.cells:
            sentence.append(row)
    if sentence:
        yield sentence
