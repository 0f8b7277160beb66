"""Tell a table's header from a title above it, and from a first row of data."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from seqwise.errors import InputError
from seqwise.io.tables.cells import MISSING, as_text, count_filled, name_key
from seqwise.io.tables.column_names import GENERAL_NAMES, LANGUAGE_NAMES
from seqwise.io.tables.delimited import Row
from seqwise.io.text import Source

Verdict = Literal["header", "data", "unclear"]

_MOST_TITLE_ROWS = 20
_SAMPLE_ROWS = 1000
_SENTENCE = re.compile(r"[.!?。！？，]$|(\s\S+){4}|.{61}|[\u3040-\u9fff]{8}")
_FIGURE = re.compile(r"[-+−(]?[$€£¥]?[.,]?\d[-+\d\s.,:/'’TZeE]*[%)$€£]?")  # a number, a date or a time
_FILE_NAME = re.compile(r".*\S\.(?:[a-z][a-z\d]{2,3}|[A-Z][A-Z\d]{2,3})")


class Names(NamedTuple):
    """What a table's columns may be called, as `name_key` spells it."""

    expected: frozenset[str]  # A first row with one of these is a header, unless it is plainly data.
    hints: frozenset[str]  # These are as likely to be somebody's one-word text.

    @classmethod
    def of(cls, expected: Iterable[str | None], hints: Iterable[str | None]) -> "Names":
        def keys(names: Iterable[str | None]) -> frozenset[str]:
            return frozenset(name_key(name) for name in names if name and not name.isdecimal())

        return cls(keys(expected), keys([*hints, "split"]))

    def knows(self, cell: str) -> bool:
        key = name_key(cell)
        return key in self.expected or key in self.hints


@dataclass
class _Column:
    """A cell that may be a name, and the cells below it that are not empty."""

    top: str
    below: list[str]

    @cached_property
    def sample(self) -> list[str]:
        return self.below[:: 1 + len(self.below) // _SAMPLE_ROWS]

    @cached_property
    def pattern(self) -> re.Pattern[str] | None:
        """What nearly all the cells match, if they are figures or the names of files."""
        cells = [cell for cell in self.sample if cell.lower() not in MISSING]
        for pattern in (_FIGURE, _FILE_NAME):
            if sum(bool(pattern.fullmatch(cell)) for cell in cells) > 0.9 * len(cells):
                return pattern
        return None

    @cached_property
    def is_categorical(self) -> bool:
        lone = list(Counter(self.below).values()).count(1)
        return lone < 0.1 * len(self.below)

    def holds(self, cell: str) -> bool:
        """Whether the cell is plainly one of this column's values. A long list of words may well hold any name."""
        if self.pattern and self.pattern.fullmatch(cell):
            return True
        is_list = len(self.below) >= 10 and len(set(self.below)) > 0.6 * len(self.below)
        return not is_list and cell.casefold() in map(str.casefold, self.below)

    def breaks_pattern(self) -> bool:
        return self.pattern is not None and self.top.lower() not in MISSING and not self.pattern.fullmatch(self.top)

    def stands_out(self) -> bool:
        """Whether the top cell could be a name, and few of the others look like it."""
        if not self.top or _SENTENCE.search(self.top):
            return False
        style = _style(self.top)
        words = len(self.top.split())
        longest = 2 * len(self.top) + 4
        alike = [c for c in self.sample if len(c.split()) <= words and len(c) <= longest and _style(c) == style]
        return len(alike) < 0.1 * len(self.sample)

    def shares_words(self) -> bool:
        """Whether the top cell is mostly made of words that are common below it."""
        counts = Counter(word for cell in self.sample for word in set(cell.casefold().split()))
        words = self.top.casefold().split()
        common = [word for word in words if counts[word] > 0.02 * len(self.sample)]
        return 2 * len(common) > len(words)


def find_start(rows: list[Row], names: Names, path: Source) -> tuple[int, bool]:
    """Where the table starts among rows that are not blank, and whether that row is a header."""
    top = rows[:_MOST_TITLE_ROWS]
    filled = [count_filled(row.cells) for row in top]
    usual = Counter(count_filled(row.cells) for row in rows[:_SAMPLE_ROWS]).most_common(1)[0][0]
    full = [index for index, count in enumerate(filled) if count >= min(usual, 2)] or [0]
    named = [len({name_key(cell) for cell in _texts(row) if names.knows(cell)}) for row in top]

    def may_be_header(index: int) -> bool:
        # A row below one as full needs two known names, since a word list may hold any one.
        is_first = all(count < filled[index] for count in filled[:index])
        return (named[index] > 0 and is_first) or (named[index] > 1 and index in full[:3])

    candidates = sorted(filter(may_be_header, range(len(top))), key=lambda index: -named[index])
    for index in dict.fromkeys([*candidates, full[0]]):
        columns = _columns(rows[index:])
        verdict = _lm_scorer(columns, names)
        if verdict == "header":
            _check_titles(rows[: index + 1], columns, path)
            return index, True
        if verdict == "unclear":
            shown = ", ".join(repr(column.top[:30]) for column in columns[:5])
            raise InputError(
                f"{path}:{rows[index].line}: this row ({shown}) could be a header or data. If it is a header, name one "
                "of its columns with --text-column, or --source-column for `translate`. If it is data, put a header "
                "above it, such as text,label or source,target."
            )
    return 0, False


def _lm_scorer(columns: list[_Column], names: Names) -> Verdict:
    """What the top cells are. The strongest evidence comes first."""
    tops = [column.top for column in columns]
    keys = set(map(name_key, tops)) - {""}
    known = set(filter(names.knows, keys))
    usual = known | (keys & GENERAL_NAMES) | (keys & LANGUAGE_NAMES)
    breaks_pattern = any(column.breaks_pattern() for column in columns)
    holds_value = any(column.top and column.holds(column.top) for column in columns)

    if len(keys & names.expected) > 1 or _counts_columns(columns):
        return "header"
    if known and breaks_pattern and (len(known) > 1 or not holds_value):
        return "header"
    if holds_value:
        return "data"
    if keys & names.expected or len(known) > 1 or len(keys & LANGUAGE_NAMES) > 1:
        return "header"
    if any(column.breaks_pattern() and name_key(column.top) in usual for column in columns):
        return "header"
    if any(map(_SENTENCE.search, tops)):
        return "unclear" if breaks_pattern and len(columns) > 1 else "data"
    if len(columns) == 1:
        if usual and columns[0].stands_out():
            return "header"
        return "unclear" if known else "data"
    if breaks_pattern or len(usual) > 1:
        return "header"
    return _judge_by_looks([column for column in columns if column.top], usual)


def _judge_by_looks(columns: list[_Column], usual: set[str]) -> Verdict:
    """For a row of short cells, none of which occurs again. `usual` are those that columns are often called."""
    labels = [column for column in columns if column.is_categorical]
    texts = [column for column in columns if not column.is_categorical and column.below]
    texts_stand_out = bool(texts) and all(column.stands_out() for column in texts)
    most_words = max((len(column.top.split()) for column in texts), default=0)
    shares_words = any(column.shares_words() for column in texts)
    # As in "Review text". That may be data too, if the texts are about reviews.
    ends_in_name = any(name_key(column.top).rpartition("_")[2] in GENERAL_NAMES for column in texts)
    if most_words > 1 and shares_words:
        return "unclear" if usual and ends_in_name else "data"
    if usual:
        names_labels = any(name_key(column.top) in usual for column in labels)
        is_header = (texts_stand_out and most_words < 3) or (names_labels and (most_words < 2 or ends_in_name))
        return "header" if is_header else "unclear"
    if not labels:
        # Two or three rows cannot show what is usual in a column.
        return "unclear" if texts_stand_out and most_words < 3 and len(texts[0].below) > 3 else "data"
    if any(column.stands_out() for column in labels) and (texts_stand_out or not texts):
        return "header"
    if texts_stand_out and most_words == 1 and not shares_words:
        return "header"
    return "data" if most_words > 2 else "unclear"


def _counts_columns(columns: list[_Column]) -> bool:
    """A data frame without names writes 0, 1, 2 as its header."""
    tops = [column.top for column in columns if column.top]
    is_count = len(tops) > 1 and tops == [str(number) for number in range(len(tops))]
    return is_count and any(column.top and not column.pattern and column.stands_out() for column in columns)


def _check_titles(rows: list[Row], columns: list[_Column], path: Source) -> None:
    """Rows above the header are not read, so none of them may be data."""
    *titles, header = rows
    is_set_apart = bool(titles) and header.line > titles[-1].line + 1
    can_tell = any(column.pattern or column.is_categorical for column in columns)
    for row in titles:
        cells = _texts(row)
        if count_filled(cells) < max(2, count_filled(header.cells) - 1) or cells[0].startswith("#"):
            continue
        fits = any(cell and column.holds(cell) for cell, column in zip(cells, columns, strict=False))
        if not is_set_apart and (fits or not can_tell):
            raise InputError(
                f"{path}:{row.line}: this row looks like data, but line {header.line} looks like the header. "
                "Move the header to the top, or leave an empty line below a title."
            )


def _columns(rows: list[Row]) -> list[_Column]:
    tops = _texts(rows[0])
    body = [row.cells for row in rows[1:] if row.cells != rows[0].cells]  # Joined files repeat their header.
    columns = []
    for index, top in enumerate(tops):
        cells = (as_text(row[index]).strip() for row in body if index < len(row))
        columns.append(_Column(top, list(filter(None, cells))))
    return columns


def _texts(row: Row) -> list[str]:
    return [as_text(cell).strip() for cell in row.cells]


def _style(text: str) -> tuple[bool, ...]:
    has_digit = any(map(str.isdigit, text))
    is_ideographic = max(text) >= "\u3040"
    return has_digit, is_ideographic, text.isupper(), text[0].isupper(), "_" in text
