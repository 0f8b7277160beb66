"""The trained half of the captioner's encoder, which turns the frozen features into the decoder's memory."""

from contextlib import AbstractContextManager

import numpy as np
from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSizes
from seqwise.nn.layers import Dense, dropout
from seqwise.training.seq2seq import module
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.trainer import Trainer


class RegionEncoder(nn.Module):
    def __init__(self, channels: int, sizes: NetworkSizes) -> None:
        super().__init__()
        self.mix = Dense(channels, sizes.hidden)
        self.norm = nn.LayerNorm(sizes.hidden)
        self.dropout = sizes.dropout

    def forward(self, regions: Tensor, lengths: Tensor) -> Tensor:
        x = dropout(regions, self.dropout, self.training)  # (N, channels)
        return self.norm(self.mix(x))


def trainer_for(dataset: Seq2SeqDataset, clock: Clock) -> AbstractContextManager[Trainer]:
    first = dataset.sources(np.zeros(1, int), np.random.default_rng(0))
    channels = first.values.shape[1]
    return module.trainer_for(dataset, lambda: RegionEncoder(channels, dataset.settings.sizes()), clock)
