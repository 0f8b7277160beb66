"""The tagger's settings, and the defaults that follow from the data."""

from dataclasses import dataclass
from typing import Self

from seqwise.core.settings import FrozenVectorSettings


@dataclass(frozen=True, kw_only=True)
class TagSettings(FrozenVectorSettings):
    tag_column: str | None = None
    """The name or number of the column of tags. By default the last with span tags, or CoNLL-U's UPOS, or the last."""
    word_column: str | None = None
    """The name or number of the column of words. By default the first that is not a number or an id."""

    def sized_for(self, tokens: int) -> Self:
        """Fill in what was left open, for training data of this many tokens."""
        # A second layer pays once there is data to learn it from, and time for a few dozen passes.
        is_deep = tokens >= 500_000 if self.minutes is None else 150_000 <= tokens <= 100_000 * self.minutes
        return self.with_defaults(
            cell="lstm",
            layers=2 if is_deep else 1,
            hidden=64 if tokens < 5_000 else 192 if is_deep and tokens >= 500_000 else 128,
            dropout=0.4,
            learning_rate=8e-3,
            batch_tokens=min(1000, max(100, tokens // 100)),
        )


def default_epochs(tokens: int) -> int:
    """Small data needs more passes than large."""
    return min(40, max(3, round(25 * (200_000 / tokens) ** 0.6)))
