"""The recogniser's encoder: filters over the spectrogram, then residual bidirectional layers."""

from contextlib import AbstractContextManager

from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.nn.embedders.audio_frontend import AudioFrontend
from seqwise.nn.layers import dropout
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.tasks.transcribe.predictor import WIDTH
from seqwise.training.seq2seq import module
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.seq2seq.settings import DecoderSettings
from seqwise.training.trainer import Trainer


class SpeechEncoder(nn.Module):
    def __init__(self, settings: DecoderSettings) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.size = settings.hidden
        self.dropout = settings.dropout
        each_way = -(-settings.hidden // 2)
        self.reader = AudioFrontend(WIDTH, self.size)
        self.layers = nn.ModuleList(
            Recurrent(settings.cell, self.size, each_way, bidirectional=True) for _ in range(settings.layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(self.size) for _ in range(settings.layers + 1))

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        x = self.reader(frames)  # (N, H)
        for layer, norm in zip(self.layers, self.norms, strict=False):
            assert isinstance(layer, Recurrent)
            y, _ = layer.ragged(dropout(norm(x), self.dropout, self.training), lengths)
            x = x + (y[:, : self.size] if self.size % 2 else y)
        return dropout(self.norms[-1](x), self.dropout, self.training)


def trainer_for(dataset: Seq2SeqDataset, clock: Clock) -> AbstractContextManager[Trainer]:
    return module.trainer_for(dataset, lambda: SpeechEncoder(dataset.settings), clock)
