"""Decide whether a row is a header or data, by comparing its cells with the columns below them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from seqwise.io.tables.cells import MISSING, name_key
from seqwise.io.tables.column_names import GENERAL_NAMES, LANGUAGE_NAMES, ColumnAliases

Verdict = Literal["header", "data", "unclear"]

SAMPLE_ROWS = 1000

# Shares of a column's cells
_NEARLY_ALL = 0.9
_FEW = 0.1
_COMMON_WORD = 0.02
_DISTINCT_IN_WORD_LIST = 0.6

_SHORTEST_WORD_LIST = 10  # rows
_FEW_CLASSES = 10
_MOST_NAME_WORDS = 2
_FIRST_IDEOGRAPH = "\u3040"

_SENTENCE = re.compile(r"[.!?。！？，]$|(\s\S+){4}|.{61}|[\u3040-\u9fff]{8}")
_FIGURE = re.compile(r"[-+−(]?[$€£¥]?[.,]?\d[-+\d\s.,:/'’TZeE]*[%)$€£]?")  # a number, a date or a time
_FILE_NAME = re.compile(r".*\S\.(?:[a-z][a-z\d]{2,3}|[A-Z][A-Z\d]{2,3})")


@dataclass
class Column:
    """A cell that may be a name, and the cells below it that are not empty."""

    top: str
    below: list[str]

    @cached_property
    def sample(self) -> list[str]:
        return self.below[:: 1 + len(self.below) // SAMPLE_ROWS]

    @cached_property
    def pattern(self) -> re.Pattern[str] | None:
        """The pattern that nearly all the cells match, if they are figures or the names of files."""
        cells = [cell for cell in self.sample if cell.lower() not in MISSING]
        for pattern in (_FIGURE, _FILE_NAME):
            matches = sum(1 for cell in cells if pattern.fullmatch(cell))
            if matches > _NEARLY_ALL * len(cells):
                return pattern
        return None

    @cached_property
    def is_categorical(self) -> bool:
        singletons = list(Counter(self.below).values()).count(1)
        return singletons < _FEW * len(self.below)

    def holds(self, cell: str) -> bool:
        """Return whether the cell is plainly one of this column's values."""
        if self.pattern and self.pattern.fullmatch(cell):
            return True
        is_long = len(self.below) >= _SHORTEST_WORD_LIST
        if is_long and len(set(self.below)) > _DISTINCT_IN_WORD_LIST * len(self.below):
            return False  # A long list of words may well hold any name.
        return cell.casefold() in map(str.casefold, self.below)

    def breaks_pattern(self) -> bool:
        if self.pattern is None or self.top.lower() in MISSING:
            return False
        return not self.pattern.fullmatch(self.top)

    def stands_out(self) -> bool:
        """Return whether the top cell could be a name, and few of the others look like it."""
        if not self.top or _SENTENCE.search(self.top):
            return False
        style = _style(self.top)
        most_words = len(self.top.split())
        longest = 2 * len(self.top) + 4  # characters in a cell of about its length
        as_short = [cell for cell in self.sample if len(cell.split()) <= most_words and len(cell) <= longest]
        alike = [cell for cell in as_short if _style(cell) == style]
        return len(alike) < _FEW * len(self.sample)

    def has_cased_top(self) -> bool:
        return self.top[0].isupper() or self.top[0].islower()

    def shares_case(self) -> bool:
        """Return whether most cells begin with a capital if the top cell does, and without one if it does not."""
        alike = sum(1 for cell in self.sample if cell[0].isupper() == self.top[0].isupper())
        return alike > len(self.sample) / 2

    def shares_words(self) -> bool:
        """Return whether the top cell is mostly made of words that are common below it."""
        counts = Counter(word for cell in self.sample for word in set(cell.casefold().split()))
        words = self.top.casefold().split()
        common = [word for word in words if counts[word] > _COMMON_WORD * len(self.sample)]
        return len(common) > len(words) / 2


def classify_top_row(columns: list[Column], names: ColumnAliases) -> Verdict:
    """Return what the top cells are. The strongest evidence is weighed first."""
    tops = [column.top for column in columns]
    keys = set(map(name_key, tops)) - {""}
    expected = keys & names.expected
    known = set(filter(names.knows, keys))
    languages = keys & LANGUAGE_NAMES
    usual = known | languages | (keys & GENERAL_NAMES)
    breaks_pattern = any(column.breaks_pattern() for column in columns)
    holds_value = any(column.top and column.holds(column.top) for column in columns)

    if len(expected) > 1 or _counts_columns(columns):
        return "header"
    if known and breaks_pattern and (len(known) > 1 or not holds_value):
        return "header"
    if holds_value:
        return "data"
    if expected or len(known) > 1 or len(languages) > 1:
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
    return _classify_short_cells([column for column in columns if column.top], usual)


def _classify_short_cells(columns: list[Column], usual: set[str]) -> Verdict:
    """Classify a row of short cells, none of which occurs again. `usual` are those that columns are often called."""
    labels = [column for column in columns if column.is_categorical]
    texts = [column for column in columns if not column.is_categorical and column.below]
    texts_stand_out = bool(texts) and all(column.stands_out() for column in texts)
    most_words = max((len(column.top.split()) for column in texts), default=0)
    texts_look_named = texts_stand_out and most_words <= _MOST_NAME_WORDS
    shares_words = any(column.shares_words() for column in texts)
    # As in "Review text". That may be data too, if the texts are about reviews.
    ends_in_name = any(name_key(column.top).rpartition("_")[2] in GENERAL_NAMES for column in texts)

    if most_words > 1 and shares_words:
        return "unclear" if usual and ends_in_name else "data"
    if usual:
        labels_are_named = any(name_key(column.top) in usual for column in labels)
        if texts_look_named or (labels_are_named and (most_words <= 1 or ends_in_name)):
            return "header"
        return "unclear"
    if not labels:
        # Two or three rows cannot show what is usual in a column.
        return "unclear" if texts_look_named and len(texts[0].below) > 3 else "data"
    labels_stand_out = any(column.stands_out() for column in labels)
    are_single_words = texts_stand_out and most_words == 1 and not shares_words
    # Among many classes, one more that occurs only once is no surprise.
    has_few_classes = any(len(set(column.below)) <= _FEW_CLASSES for column in labels)
    if (labels_stand_out and (texts_stand_out or not texts)) or (are_single_words and has_few_classes):
        return "unclear" if _is_capitalised_as_data(columns) else "header"
    return "data" if most_words > _MOST_NAME_WORDS else "unclear"


def _is_capitalised_as_data(columns: list[Column]) -> bool:
    """Return whether the top cells differ in case just as their columns do. A header's names are usually alike."""
    cases = {column.top[0].isupper() for column in columns if column.has_cased_top()}
    return len(cases) > 1 and all(column.shares_case() for column in columns)


def _counts_columns(columns: list[Column]) -> bool:
    """Return whether the top cells are 0, 1, 2, which a data frame without names writes as its header."""
    tops = [column.top for column in columns if column.top]
    is_count = len(tops) > 1 and tops == [str(number) for number in range(len(tops))]
    return is_count and any(column.top and not column.pattern and column.stands_out() for column in columns)


def _style(text: str) -> tuple[bool, ...]:
    has_digit = any(map(str.isdigit, text))
    is_ideographic = max(text) >= _FIRST_IDEOGRAPH
    return has_digit, is_ideographic, text.isupper(), text[0].isupper(), "_" in text
