"""The first layers of every network that hears."""

import torch
from torch import Tensor, nn

from seqwise.features.audio.spectrogram import MELS
from seqwise.nn.layers import Dense

_BANDS = 8
_FILTERS = 32


class AudioFrontend(nn.Module):
    """The same small filters run over each stretch of bands, so a pattern counts in a higher or lower voice too."""

    def __init__(self, frames: int, size: int) -> None:
        super().__init__()
        self.frames = frames
        self.size = size
        self.patches = 2 * MELS // _BANDS - 1
        self.filters = Dense(frames * _BANDS, _FILTERS)
        self.mix = Dense(self.patches * _FILTERS, size)

    def forward(self, windows: Tensor) -> Tensor:
        """(N, frames * MELS) to (N, size)."""
        halves = windows.reshape(-1, self.frames, 2 * MELS // _BANDS, _BANDS // 2).transpose(1, 2).flatten(2)
        patches = torch.cat([halves[:, :-1], halves[:, 1:]], 2)  # (N, patches, frames * _BANDS), overlapping by half
        return self.mix(self.filters(patches.flatten(0, 1)).relu().reshape(-1, self.patches * _FILTERS))

    def extra_repr(self) -> str:
        return f"{self.frames}, {self.size}"
