"""The translator's encoder: embeddings, and a bidirectional recurrent layer added to them."""

from contextlib import AbstractContextManager

from torch import Tensor, nn

from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSizes
from seqwise.nn.embedders.tokens import TokenEmbedder
from seqwise.nn.heads.decoder import INPUT_SCALE
from seqwise.nn.layers import Dense, dropout
from seqwise.nn.recurrent.layer import Recurrent
from seqwise.training.seq2seq import module
from seqwise.training.seq2seq.dataset import Seq2SeqDataset
from seqwise.training.trainer import Trainer


class TextEncoder(nn.Module):
    def __init__(self, tokens: TokenEmbedder, sizes: NetworkSizes) -> None:
        super().__init__()
        size = sizes.hidden
        self.dropout = sizes.dropout
        self.tokens = tokens
        self.recurrent = Recurrent(sizes.cell, size, size, sizes.layers, bidirectional=True, dropout=self.dropout)
        self.mix = Dense(2 * size, size)
        self.norm = nn.LayerNorm(size)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        x = dropout(INPUT_SCALE * self.tokens(ids), self.dropout, self.training)  # (N, H)
        y, _ = self.recurrent.ragged(x, lengths)  # (N, 2H)
        y = dropout(y, self.dropout, self.training)
        return self.norm(x + self.mix(y))


def trainer_for(dataset: Seq2SeqDataset, vocabulary: int, clock: Clock) -> AbstractContextManager[Trainer]:
    sizes = dataset.settings.sizes()
    return module.trainer_for(dataset, lambda: TextEncoder(TokenEmbedder(vocabulary, sizes.hidden), sizes), clock)
