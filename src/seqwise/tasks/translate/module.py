"""The translator's encoder: embeddings, and a bidirectional recurrent layer added to them."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.nn.heads.decoder import INPUT_SCALE
from seqwise.nn.layers import Dense, dropout, lookup
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.training.seq2seq import module
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.seq2seq.settings import DecoderSettings
from seqwise.training.trainer import Trainer


class TextEncoder(nn.Module):
    def __init__(self, settings: DecoderSettings, vocabulary: int) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        size = settings.hidden
        self.dropout = settings.dropout
        self.table = nn.Parameter(0.05 * torch.randn(vocabulary, size))
        self.recurrent = Recurrent(settings.cell, size, size, settings.layers, bidirectional=True, dropout=self.dropout)
        self.mix = Dense(2 * size, size)
        self.norm = nn.LayerNorm(size)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        x = dropout(INPUT_SCALE * lookup(self.table, ids, self.training), self.dropout, self.training)  # (N, H)
        y, _ = self.recurrent.ragged(x, lengths)  # (N, 2H)
        return self.norm(x + self.mix(dropout(y, self.dropout, self.training)))


def trainer_for(dataset: Seq2SeqDataset, vocabulary: int, clock: Clock) -> AbstractContextManager[Trainer]:
    return module.trainer_for(dataset, lambda: TextEncoder(dataset.settings, vocabulary), clock)
