"""Results, as JSON or as aligned text."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from seqwise.core.results import to_json

_FAULT = itemgetter("fault")


def show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(to_json(result))
        return
    tables = {name: rows for name, value in result.items() if (rows := _as_rows(name, value))}
    facts = {name: value for name, value in result.items() if name not in tables}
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
    """A few of each fault. They are too many to print all, and too wide for a table."""
    shown = [mistake for _, own in groupby(sorted(mistakes, key=_FAULT), _FAULT) for mistake in islice(own, 3)]
    for mistake in shown:
        print(*(f"{name:9}  {mistake[name]}" for name in ("fault", "input", "output", "reference")), "", sep="\n")
    print(f"Those are {len(shown)} of {len(mistakes):,} mistakes. --json lists them all.")


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich.cells import cell_len

    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([brief(row.get(name, "")) for name in names] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 0.01 <= abs(value) < 1 else f"{value:.4g}" if abs(value) < 1e4 else f"{value:.0f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {brief(item)}" for name, item in value.items() if item is not None) or "none"
    if isinstance(value, list):
        return ", ".join(map(brief, value)) or "none"
    return str(value)


def _as_rows(name: str, value: Any) -> list[Mapping[str, Any]]:
    if isinstance(value, Mapping) and all(isinstance(row, Mapping) for row in value.values()):
        return [{name.removeprefix("per_"): key, **row} for key, row in value.items()]
    return value if isinstance(value, list) and all(isinstance(row, Mapping) for row in value) else []
