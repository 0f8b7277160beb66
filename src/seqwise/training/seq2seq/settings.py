"""The settings of an encoder and its decoder, and the defaults that follow from the data."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from seqwise.core.settings import NetworkSettings, rounded_size, setting
from seqwise.features.text.reversible_tokenizer import Unit

MOST_EPOCHS = 50  # of a timed run

_WORK_A_MINUTE = 2.0e13  # floating-point operations, on two ordinary cores


@dataclass(frozen=True, kw_only=True)
class DecoderSettings(NetworkSettings):
    architecture = (*NetworkSettings.architecture, "attention", "stepwise", "unit")

    attention: Literal["dot", "additive", "none"] | None = None
    """How the decoder looks at the input. By default dot, or additive with --stepwise."""
    stepwise: bool = False
    """The classic decoder: one recurrent layer, whose last state steers the attention. It trains more slowly."""
    unit: Unit | None = None
    """What a token is. By default, characters for short items, Chinese or little text, or else subwords."""
    vocabulary: int | None = setting(None, 2, 100_000)
    """About how many subwords to use. By default, as many as suit the data."""

    def sized_for(self, tokens: int, vocabulary: int) -> Self:
        """Fill in what was left open, for outputs of this many tokens in all."""
        is_small = vocabulary < 500
        by_time = (128 if is_small else 205) * (self.minutes or 3) ** 0.14
        by_data = max(64, 340 * (tokens / 4e5) ** 0.3)
        hidden = self.hidden or rounded_size(min(by_time, by_data))
        work = 330 * hidden**2 + 1e6  # for a token
        if self.minutes:
            passes = min(self.minutes * _WORK_A_MINUTE / work / tokens, MOST_EPOCHS)
        else:
            passes = self.epochs or default_epochs(tokens)
        # The more often the data is read, the more there is to gain from not memorising it.
        dropout = float(np.clip(0.075 * np.log2(passes), 0.02, 0.4)) * (0.5 if is_small else 1)
        return self.with_defaults(
            cell="lstm",
            layers=1,
            hidden=hidden,
            attention="additive" if self.stepwise else "dot",
            dropout=round(dropout, 2),
            learning_rate=6e-3,
            batch_tokens=int(np.clip(tokens // 150, 128, 1000 if is_small else 2000)),
        )


def default_epochs(tokens: int) -> int:
    return min(40, max(2, round(8 * (400_000 / tokens) ** 0.5)))
