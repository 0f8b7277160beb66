"""An input with its target: what a task's reader gives, whatever the format."""

from pathlib import PurePath
from typing import Generic, NamedTuple, TypeVar

Input = TypeVar("Input", covariant=True)
Target = TypeVar("Target", covariant=True)


class Example(NamedTuple, Generic[Input, Target]):
    """One item of data. Readers make these from files, and a caller may give them to a `Classifier`.

    The target is hard (labels, tags or a text), soft (a probability for each label) or absent (None).
    """

    input: Input
    target: Target
    weight: float = 1.0  # how much it counts in a classifier's loss. No other task reads weights.
    split: str = "train"  # or `dev`, or `test`
    group: str | None = None  # Examples of one group stay on one side of the dev split.
    place: str = ""  # where messages say that it is, such as `reviews.csv:212`

    @property
    def place_in_file(self) -> str:
        """Return the place without its folders, which a page that is passed on should not reveal."""
        return PurePath(self.place).name
