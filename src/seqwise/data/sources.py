"""What callers may give as data: a file, several files, or examples in memory."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

from seqwise.data.text import Source

Data = Source | Iterable[Any]


def is_path(item: object) -> TypeGuard[Source]:
    return isinstance(item, str | os.PathLike)


def as_list(data: Data) -> list[Any]:
    return [data] if isinstance(data, str | os.PathLike | Mapping) else list(data)


def name_of(data: list[Any]) -> str:
    """What messages call the data."""
    return ", ".join(map(str, filter(is_path, data))) or "The examples"
