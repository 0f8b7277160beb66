"""The recogniser's settings, and the defaults that follow from the data."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from seqwise.core.settings import PathColumnSettings, TextColumnSettings, rounded_size, setting
from seqwise.training.seq2seq.settings import DecoderSettings


@dataclass(frozen=True, kw_only=True)
class TranscribeSettings(TextColumnSettings, PathColumnSettings, DecoderSettings):
    architecture = (*DecoderSettings.architecture, "decoder", "stride")

    decoder: Literal["ctc", "attention"] | None = None
    """CTC by default. The attention decoder learns beside a CTC output, which also times and checks its words."""
    stride: int | None = setting(None, 1, 8)
    """Frames of 10 ms in each of the network's steps. By default 4, or fewer if the speech is fast."""

    def sized_for_speech(self, seconds: float, tokens: int) -> Self:
        return self.with_defaults(
            cell="lstm",
            layers=3 if seconds > 300 else 2,
            hidden=rounded_size(min(210 * (self.minutes or 3) ** 0.2, 256 * (seconds / 2000) ** 0.25) / 2) * 2,
            attention="additive" if self.stepwise else "dot",
            dropout=0.15,
            learning_rate=4e-3,
            batch_tokens=int(np.clip(tokens * min(50, seconds / 25) / seconds, 16, 2000)),
        )


def default_epochs(seconds: float) -> int:
    return min(120, max(3, round(60 * (2000 / seconds) ** 0.6)))
