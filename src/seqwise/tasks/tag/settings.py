"""The tagger's settings, and the defaults that follow from the data."""

from dataclasses import dataclass
from typing import Self

from seqwise.core.settings import GroupColumnSettings, PretrainedTextSettings

# Sizes of training data, in tokens.
_SMALL = 5_000
_MEDIUM = 150_000
_LARGE = 500_000
_DEEP_TOKENS_PER_MINUTE = 100_000  # the most that two layers have time for


@dataclass(frozen=True, kw_only=True)
class TagSettings(GroupColumnSettings, PretrainedTextSettings):
    tag_column: str | None = None
    """The name or number of the column of tags. By default the last with span tags, or CoNLL-U's UPOS, or the last."""
    word_column: str | None = None
    """The name or number of the column of words. By default the first that is not a number or an id."""

    def sized_for(self, tokens: int, *, has_encoder: bool = False) -> Self:
        """Fill in what was left open, for training data of this many tokens."""
        if has_encoder:
            return self.with_defaults(
                cell="lstm",
                layers=1,
                hidden=128,
                dropout=0.4,
                learning_rate=4e-3,
                batch_tokens=min(1000, max(200, tokens // 100)),
            )
        # A second layer pays once there is data to learn it from, and time for a few dozen passes.
        if self.minutes is None:
            is_deep = tokens >= _LARGE
        else:
            is_deep = _MEDIUM <= tokens <= _DEEP_TOKENS_PER_MINUTE * self.minutes
        if tokens < _SMALL:
            hidden = 64
        elif is_deep and tokens >= _LARGE:
            hidden = 192
        else:
            hidden = 128
        return self.with_defaults(
            cell="lstm",
            layers=2 if is_deep else 1,
            hidden=hidden,
            dropout=0.4,
            learning_rate=8e-3,
            batch_tokens=min(1000, max(100, tokens // 100)),
        )


def default_epochs(tokens: int, *, has_encoder: bool) -> int:
    """Return how many passes to make. Small data needs more than large, and an encoder leaves less to learn."""
    if has_encoder:
        return min(30, max(3, round(15 * (200_000 / tokens) ** 0.3)))
    return min(40, max(3, round(25 * (200_000 / tokens) ** 0.6)))
