"""Read a column of numbers, which may have decimal commas and thousands marks."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from seqwise.errors import InputError
from seqwise.io.tables.cells import MISSING, as_plain, as_text


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}'’ \xa0\u202f\u2009]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    plain = rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+−]?(?:{plain}|(?:{grouped}|{indian})(?:[{decimal}]\d*)?)")


_OTHER_MARK = {".": ",", ",": "."}
_PATTERNS = {mark: _number_pattern(mark, other) for mark, other in _OTHER_MARK.items()}  # by decimal mark
_NOT_OF_A_FLOAT = re.compile(r"[^-+\d.eE]")
_HUNDREDS = re.compile(r"[-+−]?[1-9]\d\d")


def is_written_number(text: str) -> bool:
    return any(pattern.fullmatch(text.strip()) for pattern in _PATTERNS.values())


def read_numbers(
    cells: Sequence[Any],
    places: Sequence[str],
    separator: str | None = None,
    table_marks: Callable[[], set[str]] = set,
) -> np.ndarray:
    """Return the numbers, with NaN where missing. `1,002` can be read in two ways, so the other cells decide.

    `separator` is that between the file's cells. `table_marks` gives the `decimal_marks` of the whole table.
    """
    cells = [_stripped(cell) for cell in cells]
    values: dict[str, float] = {}
    unclear: dict[str, dict[str, float]] = {}
    for cell, place in zip(cells, places, strict=True):
        if not isinstance(cell, str) or cell in values or cell in unclear:
            continue
        readings = _readings(cell)
        if cell.lower() in MISSING:
            values[cell] = np.nan
        elif not readings:
            raise InputError(f"{place}: found {cell[:30]!r} where a number should be. Mend it, or leave it empty.")
        elif len(set(readings.values())) == 1:
            values[cell] = next(iter(readings.values()))
        else:
            unclear[cell] = readings
    if unclear:
        marks = decimal_marks(values) or table_marks() or _customary_marks(unclear, values, separator)
        if len(marks) != 1:
            cell = next(iter(unclear))
            raise _ambiguity(cell, places[cells.index(cell)])
        (mark,) = marks
        values |= {cell: readings[mark] for cell, readings in unclear.items()}
    return np.array([values.get(cell, cell) for cell in cells], float)


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """Return the decimal marks of those cells that can be read in only one way, such as `1,5` and `1,234.5`."""
    marks = set()
    for text in {cell.strip() for cell in cells if isinstance(cell, str)}:
        fitting = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            marks.add(fitting[0])
    return marks


def _stripped(cell: Any) -> str | float:
    """Return the cell's text, or its number if JSON or a spreadsheet holds it as one, with no format to find."""
    cell = as_plain(cell)
    is_number = isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e300
    return cell if is_number else as_text(cell).strip()


def _readings(text: str) -> dict[str, float]:
    """Return the text's value under each decimal mark that fits it."""
    readings = {}
    for mark, pattern in _PATTERNS.items():
        if pattern.fullmatch(text):
            plain = text.replace(_OTHER_MARK[mark], "").replace(mark, ".").replace("−", "-")
            readings[mark] = float(_NOT_OF_A_FLOAT.sub("", plain))
    return readings


def _customary_marks(unclear: Iterable[str], others: Iterable[str], separator: str | None) -> set[str]:
    """Return the decimal mark where no number shows it, if the separator and the numbers' sizes agree on one."""
    written = {"," if "," in cell else "." for cell in unclear}
    # Beside 999, a mark before three digits is likely to be for thousands.
    has_hundreds = any(map(_HUNDREDS.fullmatch, others))
    if written == {"."} and (separator == "," or not has_hundreds):
        return {"."}
    if written == {","} and separator == "," and has_hundreds:
        return {"."}
    if written == {","} and separator == ";" and not has_hundreds:
        return {","}
    return set()


def _ambiguity(cell: str, place: str) -> InputError:
    mark = "," if "," in cell else "."
    return InputError(
        f"{place}: {cell!r} could be {cell.replace(mark, '')} or {cell.replace(mark, '.')}, and the other numbers do "
        f"not show whether {mark!r} marks thousands or decimals. Write it as '{cell}{_OTHER_MARK[mark]}0' or "
        f"'{cell}0', and use the same decimal mark throughout its column."
    )
