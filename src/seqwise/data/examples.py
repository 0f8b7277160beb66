"""An input with its target, wherever it came from."""

from pathlib import PurePath
from typing import Any, NamedTuple


class Example(NamedTuple):
    input: Any  # a text, a series of shape (T, channels), or a file's path
    labels: tuple[str, ...]
    place: str
    split: str = "train"
    group: str | None = None

    @property
    def place_in_file(self) -> str:
        """The place without its folders, which a page that is passed on should not reveal."""
        return PurePath(self.place).name
