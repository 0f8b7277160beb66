"""A language model over any tokens, words or notes alike."""

from torch import Tensor, nn

from seqwise.core.settings import NetworkSizes
from seqwise.nn.embedders.tokens import TiedEmbedding
from seqwise.nn.layers import Dense, drop_rows, dropout
from seqwise.nn.recurrent.layer import Recurrent

_INPUT_SCALE = 4  # Embeddings start small, to suit the output.


class LanguageNetwork(nn.Module):
    def __init__(self, tokens: TiedEmbedding, sizes: NetworkSizes) -> None:
        super().__init__()
        self.dropout = sizes.dropout
        self.tokens = tokens
        self.recurrent = Recurrent(
            sizes.cell,
            tokens.size,
            sizes.hidden,
            sizes.layers,
            dropout=self.dropout,
            weight_dropout=min(1.5 * max(0, self.dropout - 0.2), 0.5),
        )
        self.projection = Dense(sizes.hidden, tokens.size)

    def expect(self, x: Tensor, lengths: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From each token's embedding (N, E), what the next one's should be like (N, E)."""
        x = drop_rows(_INPUT_SCALE * x, max(0, self.dropout - 0.2) / 3, self.training)
        x = dropout(x, self.dropout, self.training)
        y, after = self.recurrent.ragged(x, lengths, self.recurrent.unpack(state))
        return self.projection(dropout(y, self.dropout, self.training)), self.recurrent.pack(after)

    def read(self, ids: Tensor, lengths: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.expect(self.tokens(ids), lengths, state)

    def score(self, expected: Tensor, targets: Tensor) -> Tensor:
        return self.tokens.log_probabilities(expected).gather(1, targets[:, None])[:, 0]

    def step(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        y, state = self.recurrent.step(_INPUT_SCALE * self.tokens(ids), state)
        return self.tokens.log_probabilities(self.projection(y)), state
