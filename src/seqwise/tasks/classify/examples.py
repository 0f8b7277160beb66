"""A labelled input, wherever it came from."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from seqwise.data.tables import as_text
from seqwise.errors import InputError


class Example(NamedTuple):
    input: Any  # a text, or a series of shape (T, channels)
    labels: tuple[str, ...]
    place: str
    split: str = "train"
    group: str | None = None

    @property
    def place_in_file(self) -> str:
        """The place without its folders, which a page that is passed on should not reveal."""
        return PurePath(self.place).name


def labels_in(cell: Any, place: str, separator: str | None = None) -> tuple[str, ...]:
    """A cell's label, or its several labels. Only an empty list means that none applies."""
    is_list = isinstance(cell, Sequence | np.ndarray | set) and not isinstance(cell, str)
    parts = cell if is_list else as_text(cell).split(separator) if separator else [cell]
    if any(isinstance(part, dict | list) for part in parts):
        raise InputError(f"{place}: the label is {str(cell)[:60]}. Give a name, a number or a list of them.")
    labels = tuple(dict.fromkeys(filter(None, (" ".join(as_text(part).split()) for part in parts))))
    if not labels and len(parts):
        raise InputError(f"{place}: the label is empty. Fill it in or remove the row.")
    return labels
