"""Results, as JSON or as aligned text."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from seqwise.core.results import to_json

_MISTAKES_PER_FAULT = 3


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a result as JSON, or as a line for each plain value followed by its tables."""
    if as_json:
        print(to_json(result))
        return
    tables = {}
    facts = {}
    for name, value in result.items():
        rows = _as_rows(name, value)
        if rows:
            tables[name] = rows
        else:
            facts[name] = value
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {brief(value)}")
    for name, rows in tables.items():
        print()
        if name == "mistakes":
            _print_mistakes(rows)
        else:
            print_table(rows)


def _print_mistakes(mistakes: Sequence[Mapping[str, Any]]) -> None:
    """Print a few mistakes of each fault. They are too many to print all, and too wide for a table."""
    by_fault = itemgetter("fault")
    shown: list[Mapping[str, Any]] = []
    for _, group in groupby(sorted(mistakes, key=by_fault), by_fault):
        shown += islice(group, _MISTAKES_PER_FAULT)
    for mistake in shown:
        for name in ("fault", "input", "output", "reference"):
            print(f"{name:9}  {mistake[name]}")
        print()
    print(f"Those are {len(shown)} of {len(mistakes):,} mistakes. --json lists them all.")


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows in aligned columns, allowing for wide characters."""
    from rich.cells import cell_len

    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names]
    for row in rows:
        lines.append([brief(row.get(name, "")) for name in names])
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = [cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        print("  ".join(padded).rstrip())


def brief(value: Any) -> str:
    """Format a value on one line, with about four digits to a float."""
    if isinstance(value, float):
        if 0.01 <= abs(value) < 1:
            return f"{value:.4f}"
        if abs(value) < 1e4:
            return f"{value:.4g}"
        return f"{value:.0f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {brief(item)}" for name, item in value.items() if item is not None) or "none"
    if isinstance(value, list):
        return ", ".join(map(brief, value)) or "none"
    return str(value)


def _as_rows(name: str, value: Any) -> list[Mapping[str, Any]]:
    """Return a value as the rows of a table, or no rows if it is not one."""
    if isinstance(value, Mapping) and all(isinstance(row, Mapping) for row in value.values()):
        key_column = name.removeprefix("per_")
        return [{key_column: key, **row} for key, row in value.items()]
    if isinstance(value, list) and all(isinstance(row, Mapping) for row in value):
        return value
    return []
