"""The translator's encoder: embeddings, and a bidirectional recurrent layer added to them."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor, nn

from seqwise.decoding.course import DecoderCourse
from seqwise.decoding.settings import DecoderSettings
from seqwise.nn import seq2seq_lesson
from seqwise.nn.decoder import INPUT_SCALE
from seqwise.nn.layers import Dense, dropout, lookup
from seqwise.nn.recurrent import Recurrent
from seqwise.training.budget import Clock
from seqwise.training.learner import Learner


class TextEncoder(nn.Module):
    def __init__(self, settings: DecoderSettings, vocabulary: int) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        size, self.dropout = settings.hidden, settings.dropout
        self.table = nn.Parameter(0.05 * torch.randn(vocabulary, size))
        self.recurrent = Recurrent(settings.cell, size, size, settings.layers, bidirectional=True, dropout=self.dropout)
        self.mix, self.norm = Dense(2 * size, size), nn.LayerNorm(size)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        x = dropout(INPUT_SCALE * lookup(self.table, ids, self.training), self.dropout, self.training)  # (N, H)
        y, _ = self.recurrent.ragged(x, lengths)  # (N, 2H)
        return self.norm(x + self.mix(dropout(y, self.dropout, self.training)))


def learner_for(course: DecoderCourse, vocabulary: int, clock: Clock) -> AbstractContextManager[Learner]:
    return seq2seq_lesson.learner_for(course, lambda: TextEncoder(course.settings, vocabulary), clock)
