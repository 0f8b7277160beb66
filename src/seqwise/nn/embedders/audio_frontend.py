"""The first layers of every network that reads a spectrogram."""

import torch
from torch import Tensor, nn

from seqwise.features.audio.spectrogram import MELS
from seqwise.nn.layers import Dense

_BANDS = 8  # mel bands in a patch
_STRIDE = _BANDS // 2
_FILTERS = 32


class AudioFrontend(nn.Module):
    """A convolution along frequency, so that a pattern counts in a higher or lower voice too, then a linear layer."""

    def __init__(self, frames: int, size: int) -> None:
        super().__init__()
        self.frames = frames
        self.size = size
        self.patches = MELS // _STRIDE - 1
        self.filters = Dense(frames * _BANDS, _FILTERS)
        self.mix = Dense(self.patches * _FILTERS, size)

    def forward(self, windows: Tensor) -> Tensor:
        """Map windows of frames (N, frames * MELS) to vectors (N, size)."""
        halves = windows.reshape(-1, self.frames, MELS // _STRIDE, _STRIDE)
        halves = halves.transpose(1, 2).flatten(2)  # (N, patches + 1, frames * _STRIDE)
        patches = torch.cat([halves[:, :-1], halves[:, 1:]], 2)  # (N, patches, frames * _BANDS), overlapping by half
        responses = self.filters(patches.flatten(0, 1)).relu()  # (N * patches, _FILTERS)
        return self.mix(responses.reshape(-1, self.patches * _FILTERS))

    def extra_repr(self) -> str:
        return f"{self.frames}, {self.size}"
