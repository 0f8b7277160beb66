"""The recogniser's encoder: filters over the spectrogram, then residual bidirectional layers."""

import math
from contextlib import AbstractContextManager

from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSizes
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.layers import dropout
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.tasks.transcribe.predictor import WIDTH
from seqwise.training.seq2seq import module
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.trainer import Trainer


class SpeechEncoder(nn.Module):
    def __init__(self, embedder: AudioFrontend, sizes: NetworkSizes) -> None:
        super().__init__()
        self.size = sizes.hidden
        self.dropout = sizes.dropout
        size_per_direction = math.ceil(sizes.hidden / 2)
        self.embedder = embedder
        self.layers = nn.ModuleList(
            Recurrent(sizes.cell, self.size, size_per_direction, bidirectional=True) for _ in range(sizes.layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(self.size) for _ in range(sizes.layers + 1))

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        x = self.embedder(frames)  # (N, H)
        for layer, norm in zip(self.layers, self.norms, strict=False):
            assert isinstance(layer, Recurrent)
            y, _ = layer.ragged(dropout(norm(x), self.dropout, self.training), lengths)
            if self.size % 2:  # The two directions then give one column too many.
                y = y[:, : self.size]
            x = x + y
        return dropout(self.norms[-1](x), self.dropout, self.training)


def trainer_for(dataset: Seq2SeqDataset, clock: Clock) -> AbstractContextManager[Trainer]:
    sizes = dataset.settings.sizes()
    return module.trainer_for(dataset, lambda: SpeechEncoder(AudioFrontend(WIDTH, sizes.hidden), sizes), clock)
