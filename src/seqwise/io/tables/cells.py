"""What a table's cell may hold."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
LONG_NUMBER = 10**15  # A spreadsheet shows only 15 digits of a number.

_LONGEST_NAME = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Formatted:
    """A spreadsheet's date, time, error or formatted number, with what is needed to write it back as it was."""

    plain: str | float  # what it reads as in text and JSON
    stored: Any
    number_format: str

    def __str__(self) -> str:
        return as_text(self.plain)


def as_plain(cell: Any) -> Any:
    return cell.plain if isinstance(cell, Formatted) else cell


def as_text(cell: Any) -> str:
    """Return the cell as text. A data frame keeps an empty cell as NaN, and 5 as 5.0 in a column that has one."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def as_number(text: str) -> float:
    """Return the value of a text that `is_number`, which may have a decimal comma."""
    return float(text.replace(",", "."))


def count_filled(cells: list[Any]) -> int:
    return sum(bool(as_text(cell).strip()) for cell in cells)


def name_key(name: str) -> str:
    """Return what the spellings of a column's name have in common."""
    name = unicodedata.normalize("NFKC", name[:_LONGEST_NAME])
    name = name.strip(' \t"\ufeff').casefold()
    return re.sub(r"[\s_-]+", "_", name)
