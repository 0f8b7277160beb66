"""What callers may give as data: a file, several files, or examples in memory."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from seqwise.errors import InputError, missing_file, raise_faults
from seqwise.io.text import Source

Data = Source | Iterable[Any]


def is_path(item: object) -> TypeGuard[Source]:
    return isinstance(item, str | os.PathLike)


def is_list(item: object) -> TypeGuard[Any]:
    return (isinstance(item, Sequence | set) or getattr(item, "ndim", 0) > 0) and not isinstance(item, str)


def is_frame(data: object) -> bool:
    """Return whether it is a data frame, of pandas, Polars or Arrow. Iterating over one does not give its rows."""
    return hasattr(data, "columns") and hasattr(data, "shape")


def rows_of_frame(data: Any) -> list[dict[str, Any]]:
    """Return a data frame's rows, with None for each kind of missing value."""
    import narwhals

    try:
        frame = narwhals.from_native(data, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"This data frame cannot be read ({str(error).splitlines()[0]}). Give its rows.") from None
    columns = {}
    for name in frame.columns:
        column = frame.get_column(name)
        cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
        columns[str(name)] = [None if is_missing else cell for cell, is_missing in cells]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_list(data: Data) -> list[Any]:
    if is_frame(data):
        return rows_of_frame(data)
    return [data] if isinstance(data, str | os.PathLike | Mapping) else list(data)


def name_of(data: list[Any]) -> str:
    """Return what messages call the data."""
    return ", ".join(map(str, filter(is_path, data))) or "The examples"


def check_files(placed: Iterable[tuple[Any, str]]) -> None:
    """Name all the missing files at once, each after the row that lists it, if one does. Items in memory pass."""
    faults = []
    for path, place in placed:
        if is_path(path) and not Path(path).exists():
            name = path if place == str(path) else f"{place}: {path}"
            faults.append(str(missing_file(name)))
    raise_faults(faults)


def identity_of(item: Any) -> bytes | str:
    """Return what copies of a file or an array have in common. For a file that cannot be read, that is its name."""
    if not is_path(item):
        is_pair = isinstance(item, tuple | list) and len(item) == 2  # as samples and their rate are, in either order
        parts = item if is_pair else [item]
        return hashlib.sha256(b"".join(np.asarray(part).tobytes() for part in parts)).digest()
    with contextlib.suppress(OSError), Path(item).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return str(item)


def pairs_in(data: list[Any], wanted: str) -> Iterator[tuple[Any, Any, str]]:
    """Yield the examples in memory that are not mappings, with their places. `wanted` says what they are pairs of."""
    for number, item in enumerate(data, 1):
        if not is_path(item) and not isinstance(item, Mapping):
            place = f"Example {number}"
            first, second = as_pair(item, place, wanted)
            yield first, second, place


def as_pair(item: Any, place: str, wanted: str) -> tuple[Any, Any]:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise InputError(f"{place}: found {str(item)[:60]!r}. Give a pair of {wanted}.")
    return item[0], item[1]
