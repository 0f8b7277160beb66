"""What a table's cell may hold."""

import re
import unicodedata
from typing import Any

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def as_text(cell: Any) -> str:
    """A data frame keeps an empty cell as NaN, and 5 as 5.0 in a column that has one."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def as_number(text: str) -> float:
    """Of a text that `is_number`, which may have a decimal comma."""
    return float(text.replace(",", "."))


def count_filled(cells: list[Any]) -> int:
    return sum(bool(as_text(cell).strip()) for cell in cells)


def name_key(name: str) -> str:
    """What the spellings of a column's name have in common."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name[:200]).strip(' \t"\ufeff').casefold())
