"""Embed frames of numbers: windows of DNA or of a series, or a video's features."""

from torch import Tensor, nn

from seqwise.nn.layers import Dense


class FrameEmbedder(nn.Module):
    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.filters = Dense(input_size, size)

    def forward(self, frames: Tensor) -> Tensor:
        return self.filters(frames).relu()
