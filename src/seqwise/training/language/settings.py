"""A language model's settings, and the defaults that follow from the corpus."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seqwise.core.settings import NetworkSettings, rounded_size, setting

MOST_EPOCHS = 60  # of a timed run

_SMALL_VOCABULARY = 1000  # as of characters or notes
_WORK_A_MINUTE = 2.2e13  # floating-point operations, on two ordinary cores


@dataclass(frozen=True, kw_only=True)
class LanguageSettings(NetworkSettings):
    architecture = (*NetworkSettings.architecture, "dim")

    dim: int | None = setting(None, 1, 4096)
    """The size of a token's embedding."""
    window: int | None = setting(None, 1, 4096)
    """How many tokens back gradients reach. The state itself carries on further."""

    def sized_for(self, tokens: int, vocabulary: int) -> Self:
        """Fill in what was left open, for a corpus of this many tokens."""
        minutes = self.minutes or 2
        is_small = vocabulary < _SMALL_VOCABULARY
        hidden_by_time = (260 if is_small else 325) * minutes**0.2
        hidden_by_data = 512 * (tokens / 1e6) ** 0.3
        hidden = self.hidden or rounded_size(min(hidden_by_time, hidden_by_data))
        dim = self.dim or min(hidden, 96 if is_small else 384)
        work = 6 * (4 * hidden * (dim + hidden) + dim * (hidden + min(vocabulary, 1200))) + 1e6  # for a token
        batch_tokens = self.batch_tokens or int(np.clip(tokens // 100, 128, 2048))
        if self.minutes:
            passes = min(self.minutes * _WORK_A_MINUTE / work / tokens, MOST_EPOCHS)
        elif self.steps:
            passes = self.steps * batch_tokens / tokens
        else:
            passes = self.epochs or default_epochs(tokens, vocabulary)
        # The more often the corpus is read, the more there is to gain from not memorising it.
        dropout = float(np.clip(0.085 * np.log2(passes), 0, 0.5)) * (0.6 if is_small else 1)
        return self.with_defaults(
            cell="lstm",
            layers=1,
            hidden=hidden,
            dim=dim,
            dropout=round(dropout, 2),
            learning_rate=6e-3,
            batch_tokens=batch_tokens,
            window=64 if is_small and batch_tokens >= 512 else 32,
        )


def default_epochs(tokens: int, vocabulary: int) -> int:
    """Return how many passes to make. Characters and notes say less than words, and cost less."""
    return min(30, max(1, round((7 if vocabulary < _SMALL_VOCABULARY else 5) * (1_000_000 / tokens) ** 0.4)))
