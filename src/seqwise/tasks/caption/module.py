"""The trained half of the captioner's encoder, which turns the frozen features into the decoder's memory."""

from contextlib import AbstractContextManager

import numpy as np
from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.nn.layers import Dense, dropout
from seqwise.training.seq2seq import module
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.trainer import Trainer


class RegionEncoder(nn.Module):
    def __init__(self, dataset: Seq2SeqDataset) -> None:
        super().__init__()
        size = dataset.settings.hidden
        rate = dataset.settings.dropout
        assert size and rate is not None
        channels = dataset.sources(np.zeros(1, int), np.random.default_rng(0)).values.shape[1]
        self.mix = Dense(channels, size)
        self.norm = nn.LayerNorm(size)
        self.dropout = rate

    def forward(self, regions: Tensor, lengths: Tensor) -> Tensor:
        return self.norm(self.mix(dropout(regions, self.dropout, self.training)))


def trainer_for(dataset: Seq2SeqDataset, clock: Clock) -> AbstractContextManager[Trainer]:
    return module.trainer_for(dataset, lambda: RegionEncoder(dataset), clock)
