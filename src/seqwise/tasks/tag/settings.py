"""The tagger's settings, and the defaults that follow from the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from seqwise.tasks.tag.columns import Columns
from seqwise.training.pretrained import PretrainedSettings
from seqwise.training.settings import setting


@dataclass(frozen=True, kw_only=True)
class TagSettings(PretrainedSettings):
    tag_column: int | None = setting(None, 1, 100)
    """The column of tags, from 1. By default the last with span tags, or else UPOS in CoNLL-U, or else the last."""
    word_column: int | None = setting(None, 1, 100)
    """The column of words. By default the first that is not a number or an id."""

    def columns(self, earlier: Mapping[str, Any]) -> Columns:
        """The columns that are given, or else those in an `earlier` model's settings."""
        return Columns(self.word_column or earlier.get("word_column"), self.tag_column or earlier.get("tag_column"))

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
