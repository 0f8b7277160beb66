"""Find which of a table's columns holds its texts, and which its paths."""

import logging
import re
from collections.abc import Collection, Sequence

from seqwise.io.tables.cells import as_text, is_number, name_key
from seqwise.io.tables.headers import header_in_first_line
from seqwise.io.tables.table import Table

TEXT_NAMES = (
    *("text", "review", "sentence", "content", "comment", "body", "message", "tweet", "sequence", "seq", "feedback"),
    *("文本", "评论", "内容", "句子", "正文", "评价"),
)
PATH_NAMES = ("path", "file", "filename", "file_name", "audio", "image", "video", "wav", "midi", "路径", "文件")

_NOT_CONTENT = ("id", "date", "time", "timestamp", "url")  # as the last word of a column's name
_MOST_NAME_WORDS = 3
_SAMPLE_ROWS = 200
_LEAST_WORDY_SHARE = 0.3
_WORD = re.compile(r"[^\W\d]{2}")
_CODE = re.compile(r"[!-~]*\d[!-~]*")  # ASCII with a digit and no space
_FILE_ENDING = re.compile(r"\S\.[A-Za-z]\w{2,3}\s*$")

log = logging.getLogger(__name__)


def path_column(table: Table, given: str | None) -> int:
    """Return the column that names files: the one `given`, or else by its name or by the endings in it."""
    if (column := table.chosen(given, "--path-column")) is not None:
        return column
    named = table.find(PATH_NAMES[0]) or table.find(*PATH_NAMES)
    firsts = [next(filter(str.strip, table.texts(column)), "") for column in range(len(table.header))]
    ending = [column for column, cell in enumerate(firsts) if _FILE_ENDING.search(cell)]
    both = [column for column in named if column in ending]
    return table.choose(both or named or ending, "paths", "--path-column")


def text_column(
    table: Table,
    given: str | None,
    usual: str | None = None,
    taken: Collection[int] = (),
    names: Sequence[str] = TEXT_NAMES,
) -> int:
    """Return the column of free text: the one `given`, the `usual` one, or else by its name or its cells."""
    if (column := table.chosen(given, "--text-column")) is not None:
        return column
    free = [column for column in range(len(table.header)) if column not in taken]
    if named := [column for column in table.find(usual) if column in free]:
        return named[0]
    wordy = [column for column in free if has_words(table, column)]
    plausible = [column for column in free if not _is_numeric(table, column)]
    # A name that only holds a known word, such as `review_date`, does not make a column text.
    likely = [column for column in plausible if column in wordy or column in table.find(*names) or not wordy]
    candidates = named_like(table, names, likely)
    if not candidates:
        candidates = plausible if len(free) == 1 else wordy
    column = table.choose(candidates, "text", "--text-column")
    if usual and not usual.isdecimal() and table.has_header:
        log.warning("%s: there is no column %r, so %r is read.", table.name, usual, table.header[column])
    return column


def named_like(table: Table, names: Sequence[str], among: Collection[int]) -> list[int]:
    """Return the columns called by the first of these names, or else those with any of them as a word of their name."""
    if exact := [column for column in table.find(names[0]) if column in among]:
        return exact
    similar = []
    for column in among:
        words = name_key(table.header[column]).split("_")
        if words[-1] not in _NOT_CONTENT and not set(words).isdisjoint(names):
            similar.append(column)
    return similar


def has_words(table: Table, column: int) -> bool:
    """Return whether the column holds many different texts, as opposed to labels, numbers or ids."""
    sample = table.rows[:: 1 + len(table.rows) // _SAMPLE_ROWS]
    cells = {as_text(row[column]) for row in sample}
    wordy = [cell for cell in cells if _WORD.search(cell) and not _CODE.fullmatch(cell)]
    fewest_sampled = min(len(table.rows), _SAMPLE_ROWS // 2)
    return len(wordy) > _LEAST_WORDY_SHARE * fewest_sampled


def _is_numeric(table: Table, column: int) -> bool:
    return all(is_number(as_text(row[column])) for row in table.rows[:_SAMPLE_ROWS])


def looks_like_header(line: str) -> bool:
    """Return whether a line that was given as an input is the header of a table of texts."""
    names = header_in_first_line(line, TEXT_NAMES)
    word_counts = [len(name_key(name).split("_")) for name in names]
    return len(names) > 1 and max(word_counts) <= _MOST_NAME_WORDS
