"""What examining a model finds: scores, and sections that a report can draw. None of it knows about HTML."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

NO_LABEL = "(none)"
MOST_CASES = 30  # in a section


class Highlight(NamedTuple):
    """A stretch of text to highlight. `strength` runs from -1 to 1."""

    start: int
    end: int
    strength: float = 1.0
    label: str = ""


class HighlightedText(NamedTuple):
    """Text with highlights."""

    text: str
    marks: Sequence[Highlight]  # in order, and not overlapping

    def pieces(self) -> Iterator[tuple[str, Highlight | None]]:
        """Yield the whole text in order, each stretch with its mark if it has one."""
        position = 0
        for mark in self.marks:
            yield self.text[position : mark.start], None
            yield self.text[mark.start : mark.end], mark
            position = mark.end
        yield self.text[position:], None


class Roll(NamedTuple):
    """A piano roll of the first `steps` of a piece of music."""

    notes: Sequence[tuple[int, int, int]]  # start, end and pitch
    steps: int
    steps_per_beat: int


class HeatMap(NamedTuple):
    """A matrix of weights with labelled rows and columns, such as a decoder's attention."""

    rows: list[str]
    columns: list[str]
    weights: np.ndarray  # from 0 to 1


class ImageAttention(NamedTuple):
    """The attention of each word of a caption over the regions of its picture."""

    jpeg: bytes
    words: list[str]
    weights: np.ndarray  # (words, rows, columns)


class SpectrogramPlot(NamedTuple):
    """A spectrogram with labels along its time axis."""

    frames: np.ndarray | None  # (T, bands) log powers
    spans: list[tuple[float, float, str]]  # labelled stretches, in frames


@dataclass
class ExampleTable:
    """A table of examples. A cell is text, a number or anything else in this module that can be drawn."""

    title: str
    note: str
    rows: list[dict[str, Any]]


@dataclass
class Confusion:
    """A confusion matrix."""

    labels: list[str]
    counts: Counter[tuple[str, str]]  # of (true, predicted)
    note: str

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]], usual_order: list[str], note: str = "") -> "Confusion":
        """Count (true, predicted) pairs. Labels outside `usual_order` come after it, and `NO_LABEL` last."""
        counts = Counter(pairs)
        seen = {label for pair in counts for label in pair}
        known = [label for label in usual_order if label in seen]
        others = sorted(seen.difference(usual_order), key=lambda label: (label == NO_LABEL, label))
        return cls(known + others, counts, note)

    def totals(self) -> Counter[str]:
        """Return how often each label is the true one."""
        return Counter(true for true, _ in self.counts.elements())

    def commonest_labels(self, most: int) -> list[str]:
        """Return the labels in their order, keeping only the commonest true ones if there are over `most`."""
        if len(self.labels) <= most:
            return self.labels
        commonest = dict(self.totals().most_common(most))
        return [label for label in self.labels if label in commonest]


@dataclass
class Chart:
    """A line chart."""

    title: str
    x_label: str
    points: list[tuple[float, float]]


Section = ExampleTable | Confusion | Chart


@dataclass
class Evaluation:
    """A model's scores on some data, and a function that builds the rest of its report."""

    scores: dict[str, Any]
    sections: Callable[[], list[Section]] = field(default=list)  # Called only for a report, since they may take time.
