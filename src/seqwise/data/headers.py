"""Tell a table's header from a title above it, and from a first row of data."""

import re
from collections import Counter

from seqwise.data.cells import as_text, count_filled, is_number, name_key
from seqwise.data.delimited import Row

_MOST_TITLE_ROWS = 20
_SENTENCE = re.compile(r"[.!?。！？，]$|(\s\S+){4}")


def find_start(rows: list[Row], keys: set[str]) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header. `keys` are names that a column may have."""
    top = rows[:_MOST_TITLE_ROWS]
    usual = Counter(count_filled(row.cells) for row in rows[:1000]).most_common(1)[0][0]
    named = [len({name_key(as_text(cell)) for cell in row.cells} & keys) for row in top]
    full = [index for index, row in enumerate(top) if count_filled(row.cells) >= min(usual, 2)] or [0]
    for index in sorted(range(len(top)), key=lambda index: -named[index]):
        # A row below one as full is a header only on strong evidence, since a word list may hold any name.
        is_first = not any(count_filled(row.cells) >= count_filled(top[index].cells) for row in top[:index])
        if (named[index] > 1 and (is_first or index in full[:3])) or (
            named[index] and is_first and _reads_as_header(rows, index)
        ):
            return index, True
    has_header = usual > 1 and _reads_as_header(rows, full[0]) and _stands_out(rows[full[0] :])
    return full[0] * has_header, has_header


def _reads_as_header(rows: list[Row], index: int) -> bool:
    """Names are short, are not numbers, and do not occur again in their columns, as a label such as "review" would."""
    names = [as_text(cell).strip() for cell in rows[index].cells]
    return not any(len(name) > 60 or is_number(name) for name in names) and not any(
        name and name == as_text(cell).strip()
        for row in rows
        if row.cells != rows[index].cells
        for name, cell in zip(names, row.cells, strict=False)
    )


def _stands_out(rows: list[Row]) -> bool:
    """Whether some column holds only numbers, or mostly values that repeat, below a first cell that is neither."""
    names = list(map(as_text, rows[0].cells))
    for column, name in enumerate(names):
        cells = [as_text(row.cells[column]) for row in rows[1:1000] if column < len(row.cells)]
        lone = list(Counter(cells).values()).count(1)
        if name.strip() and cells and (all(map(is_number, cells)) or lone < 0.1 * len(cells)):
            return not any(map(_SENTENCE.search, names))
    return False
