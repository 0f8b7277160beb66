"""The recogniser's encoder: filters over the spectrogram, then residual bidirectional layers."""

from contextlib import AbstractContextManager

from torch import Tensor, nn

from seqwise.decoding.course import DecoderCourse
from seqwise.decoding.settings import DecoderSettings
from seqwise.nn import seq2seq_lesson
from seqwise.nn.hearing import SpectrumReader
from seqwise.nn.layers import dropout
from seqwise.nn.recurrent import Recurrent
from seqwise.tasks.transcribe.recogniser import WIDTH
from seqwise.training.budget import Clock
from seqwise.training.learner import Learner


class SpeechEncoder(nn.Module):
    def __init__(self, settings: DecoderSettings) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.size, self.dropout, each_way = settings.hidden, settings.dropout, -(-settings.hidden // 2)
        self.reader = SpectrumReader(WIDTH, self.size)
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


def learner_for(course: DecoderCourse, clock: Clock) -> AbstractContextManager[Learner]:
    return seq2seq_lesson.learner_for(course, lambda: SpeechEncoder(course.settings), clock)
