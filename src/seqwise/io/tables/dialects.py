"""Guess what separates the cells of delimited text, and split single lines by it.

`csv.Sniffer` chooses the separator, among those that Seqwise's own rules leave it. No library can do without the
rules, since none reliably sees that a file of sentences has one column. Of 360 small headerless tables of real texts
and decimal commas, Sniffer alone guessed 60 wrong and CleverCSV 58. With the rules they got 20 and 14 wrong, but
CleverCSV takes 0.1 s to import and 4 to 20 times as long to guess.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from seqwise.io.text import LONGEST_LINE

ONE_COLUMN = "\n"  # the separator of a file that has none
WHITESPACE = " "  # any run of spaces and tabs

# Each is in order of preference.
TABLE_SEPARATORS = "\t;,|"
WORD_LIST_SEPARATORS = "\t;," + WHITESPACE

_SAMPLE_CHARACTERS = 200_000
_SNIFFED_CHARACTERS = 5_000  # Unclosed quotation marks take Sniffer quadratic time: 0.05 s here, 0.9 s at 20,000.
_NAMED_ROWS = 20  # at the top, where a header may be
_LONGEST_NAME = 100

# The share of rows that a separator must split into the same number of cells.
_LEAST_TABLE_SHARE = 0.7
_LEAST_WORD_SHARE = 0.5

_GAP = re.compile(r"[ \t]+")
_COMMA_OUTSIDE_NUMBER = re.compile(r"\D,|,\D")


class Dialect(NamedTuple):
    separator: str
    quoted: bool = True
    spaced: bool = False  # Spaces at the start of a cell are not part of it.


class _Fit(NamedTuple):
    """How well a separator splits a sample. A better fit compares as greater."""

    has_name: bool  # One of the first rows has a cell that is a column's name.
    share: float  # of the rows that have the usual number of cells


def guess_dialect(
    text: str,
    is_name: Callable[[str], bool] = lambda _: False,
    separators: str = TABLE_SEPARATORS,
) -> Dialect:
    """Return the dialect of `text`, whose separator is one of `separators` or else `ONE_COLUMN`.

    `is_name` recognises a column's name, which is the best clue to the separator. If `WHITESPACE` is among the
    separators, the cells are taken to be words, and each line is split by itself, as `split_tokens` does.
    """
    sample = text[:_SAMPLE_CHARACTERS]
    first_line = text.lstrip()[:_LONGEST_NAME].partition("\n")[0]
    if is_name(first_line.strip('"')):
        return Dialect(ONE_COLUMN, spaced=True)

    if WHITESPACE in separators:
        candidates = _word_candidates(sample, separators)
    else:
        candidates = _table_candidates(sample, separators, is_name)
    if not candidates:
        return Dialect(ONE_COLUMN, spaced=True)
    separator = _sniff(sample, candidates)
    return Dialect(separator, spaced=_is_spaced(sample, separator))


def split_line(line: str, separator: str) -> list[str]:
    """Return the cells of one line, which may be quoted, without the spaces around them."""
    if separator == ONE_COLUMN:
        separator = "\0"  # The csv module needs some separator, and text never holds this one.
    elif separator == WHITESPACE:
        line = line.replace("\t", " ")
    csv.field_size_limit(LONGEST_LINE)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(" ") for cell in cells]


def split_tokens(line: str, separator: str) -> list[str]:
    """Return a line's cells, up to the last that is filled. Between tabs or spaces a bare quotation mark is a token."""
    if separator == WHITESPACE:
        # A no-break space can be a token, so only ASCII lines take the quick way.
        return line.split() if line.isascii() else _GAP.split(line.strip(" \t"))
    line = line.rstrip(separator + " ")
    if separator == "\t":
        return [_unquote(cell.strip(" ")) for cell in line.split("\t")]
    return split_line(line, separator)


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. Other tools leave a quotation mark as it is."""
    if len(cell) > 2 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell


def _sniff(sample: str, candidates: list[str]) -> str:
    """Return Sniffer's choice among the candidates, which come best first."""
    if len(candidates) == 1:
        return candidates[0]
    sniffer = csv.Sniffer()
    sniffer.preferred = candidates
    try:
        return sniffer.sniff(sample[:_SNIFFED_CHARACTERS], "".join(candidates)).delimiter
    except csv.Error:  # It gives up on titles, uneven rows and aligned columns.
        return candidates[0]


def _table_candidates(sample: str, separators: str, is_name: Callable[[str], bool]) -> list[str]:
    """Return the separators that set a known name apart, or else those that split most rows evenly, best first."""
    fits = {separator: _table_fit(sample, separator, is_name) for separator in separators if separator in sample}
    ranked = sorted(fits, key=fits.__getitem__, reverse=True)
    named = [separator for separator in ranked if fits[separator].has_name]
    # The commas in a single column of sentences split its rows unevenly.
    even = [separator for separator in ranked if fits[separator].share > _LEAST_TABLE_SHARE]
    return named or even


def _table_fit(sample: str, separator: str, is_name: Callable[[str], bool]) -> _Fit:
    """Return the better of the fits with and without quoting."""
    csv.field_size_limit(LONGEST_LINE)
    best = _Fit(has_name=False, share=0.0)
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        reader = csv.reader(io.StringIO(sample), delimiter=separator, quoting=quoting)
        rows = [cells for cells in reader if any(map(str.strip, cells))]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        top_cells = (cell for cells in rows[:_NAMED_ROWS] if len(cells) > 1 for cell in cells)
        has_name = count > 1 and any(map(is_name, top_cells))
        has_title = len(rows[0]) != width
        body_rows = len(rows) - 1 if has_title else len(rows)
        best = max(best, _Fit(has_name, count / body_rows))
    return best


def _word_candidates(sample: str, separators: str) -> list[str]:
    """Return the separators that split most lines evenly, best first."""
    lines = [line for line in sample.split("\n") if line]
    shares = {separator: _word_share(lines, separator) for separator in separators if separator in sample}
    if "\t" in shares:
        shares[WHITESPACE] = _word_share(lines, WHITESPACE)
        # Whitespace includes tabs, which Sniffer cannot know. It is only needed where tabs and spaces are mixed.
        is_mixed = shares[WHITESPACE] > shares["\t"]
        del shares["\t" if is_mixed else WHITESPACE]
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    return [separator for separator in ranked if shares[separator] > _LEAST_WORD_SHARE]


def _word_share(lines: list[str], separator: str) -> float:
    """Return the share of lines that the separator splits into the usual number of cells."""
    if separator == WHITESPACE:
        split_lines = [line for line in lines if _GAP.search(line.strip(" \t"))]
    else:
        split_lines = [line for line in lines if separator in line]
    if separator == ",":
        separated = sum(1 for line in split_lines if _COMMA_OUTSIDE_NUMBER.search(line))
        if separated <= _LEAST_WORD_SHARE * len(lines):  # A decimal comma separates nothing.
            return 0.0
    widths = Counter(len(split_tokens(line, separator)) for line in split_lines)
    return max(widths.values(), default=0) / len(lines)


def _is_spaced(sample: str, separator: str) -> bool:
    if separator in ("\t", WHITESPACE):
        return False
    whole_lines = sample.split("\n")[:-1]
    return all(separator + " " in line for line in whole_lines if separator in line.strip(separator))
