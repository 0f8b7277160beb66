"""What examining a model finds: scores, and panels that a report can draw. None of it knows about HTML."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

NO_LABEL = "(none)"
MOST_CASES = 30  # in a panel


class Mark(NamedTuple):
    """A stretch of text to highlight. `strength` runs from -1 to 1."""

    start: int
    end: int
    strength: float = 1.0
    label: str = ""


class Marked(NamedTuple):
    text: str
    marks: Sequence[Mark]  # in order, and not overlapping


class Roll(NamedTuple):
    """The first `steps` of a piece of music."""

    notes: Sequence[tuple[int, int, int]]  # start, end and pitch
    steps: int
    steps_per_beat: int


class HeatMap(NamedTuple):
    rows: list[str]
    columns: list[str]
    weights: np.ndarray  # from 0 to 1


class ImageAttention(NamedTuple):
    """Where in a picture each word of its caption looked."""

    jpeg: bytes
    words: list[str]
    weights: np.ndarray  # (words, rows, columns)


class SpectrogramPlot(NamedTuple):
    frames: np.ndarray | None  # (T, bands) log powers
    spans: list[tuple[float, float, str]]  # labelled stretches, in frames


@dataclass
class Cases:
    """A table of examples. A cell is text, a number or anything else in this module that can be drawn."""

    title: str
    note: str
    rows: list[dict[str, Any]]


@dataclass
class Confusion:
    labels: list[str]
    counts: Counter[tuple[str, str]]  # of (true, predicted)
    note: str

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]], usual_order: list[str], note: str = "") -> "Confusion":
        counts = Counter(pairs)
        seen = {label for pair in counts for label in pair}
        return cls(
            [label for label in usual_order if label in seen]
            + sorted(seen.difference(usual_order), key=lambda label: (label == NO_LABEL, label)),
            counts,
            note,
        )

    def totals(self) -> Counter[str]:
        return Counter(true for true, _ in self.counts.elements())


@dataclass
class Chart:
    title: str
    x_label: str
    points: list[tuple[float, float]]


Section = Cases | Confusion | Chart


@dataclass
class Evaluation:
    scores: dict[str, Any]
    sections: Callable[[], list[Section]] = field(default=list)  # Called only for a report, since they may take time.
