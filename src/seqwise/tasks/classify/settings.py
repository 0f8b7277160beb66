"""The classifier's settings, and the defaults that follow from the data."""

from dataclasses import dataclass
from typing import Literal, Self

from seqwise.core.settings import PathColumnSettings, PretrainedTextSettings, TextColumnSettings

LARGE = 500_000  # steps in all, from where a network underfits more than it overfits

# For small data and for large.
_DROPOUTS = {"text": (0.4, 0.3), "dna": (0.4, 0.15)}
_OTHER_DROPOUTS = (0.2, 0.15)

Kind = Literal["text", "dna", "series", "audio", "video"]


@dataclass(frozen=True, kw_only=True)
class ClassifySettings(TextColumnSettings, PathColumnSettings, PretrainedTextSettings):
    architecture = (*PretrainedTextSettings.architecture, "kind", "both_strands")
    remembered = ("group_column",)  # The preprocessor keeps the others, whether they were given or found.

    label_column: str | None = None
    """The name or number of the column of labels. Found by default."""
    id_column: str | None = None
    """In a table with a row for each time step, the column that says which series a row belongs to."""
    time_column: str | None = None
    """In such a table, the column that orders each series' rows, or `none`. Found by its name by default."""
    label_separator: str | None = None
    """What separates several labels in one cell."""
    order: str | None = None
    """Ordered labels, lowest first, such as `bad,fine,good`; or `none`. By default, only clear ratings are."""
    kind: Kind | None = None
    """What the inputs are. Found by default."""
    both_strands: bool = False
    """DNA: give a sequence and its reverse complement the same answer."""
    shuffled_negatives: bool = False
    """DNA: make negatives by shuffling each positive, keeping its counts of dinucleotides."""

    def sized_for(self, examples: int, steps: int) -> Self:
        """Fill in what was left open, for this many examples with this many steps in all."""
        sized = self
        if self.kind == "audio":  # Its steps are frames of 10 ms, and its variations never run out.
            sized = self.with_defaults(
                layers=2, hidden=96, dropout=0.15, batch_tokens=min(4000, max(steps // 60, 8 * steps // examples))
            )
        small_data_dropout, large_data_dropout = _DROPOUTS.get(str(self.kind), _OTHER_DROPOUTS)
        return sized.with_defaults(
            cell="lstm",
            layers=1,
            hidden=64 if steps < 2 * LARGE else 96,
            dropout=large_data_dropout if steps >= LARGE else small_data_dropout,
            learning_rate=5e-3,
            batch_tokens=min(2000, max(steps // 150, 8 * steps // examples)),
        )


def default_epochs(steps: int, kind: str | None, *, has_encoder: bool) -> int:
    """Return how many passes to make. Small data needs more than large, and an encoder leaves less to learn."""
    if has_encoder:
        return min(12, max(2, round(5 * (150_000 / steps) ** 0.4)))
    return min(60, max(2, round((70 if kind == "audio" else 16) * (150_000 / steps) ** 0.5)))
