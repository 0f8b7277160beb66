"""A language model over any tokens, words or notes alike."""

from torch import Tensor, nn

from seqwise.core.settings import NetworkSizes
from seqwise.nn.embedders.tokens import TiedEmbedding
from seqwise.nn.layers import Dense, drop_rows, dropout
from seqwise.nn.recurrent.layer import Recurrent

_INPUT_SCALE = 4  # Embeddings start small, to suit the output.

# Weight dropout and token dropout grow with the part of the dropout rate above this.
_LIGHT_DROPOUT = 0.2
_MOST_WEIGHT_DROPOUT = 0.5


class LanguageNetwork(nn.Module):
    """Recurrent layers between tied input and output embeddings. `read`, `score` and `step` are exported as graphs."""

    def __init__(self, tokens: TiedEmbedding, sizes: NetworkSizes) -> None:
        super().__init__()
        extra_dropout = max(0, sizes.dropout - _LIGHT_DROPOUT)
        self.dropout = sizes.dropout
        self.token_dropout = extra_dropout / 3
        self.tokens = tokens
        self.recurrent = Recurrent(
            sizes.cell,
            tokens.size,
            sizes.hidden,
            sizes.layers,
            dropout=self.dropout,
            weight_dropout=min(1.5 * extra_dropout, _MOST_WEIGHT_DROPOUT),
        )
        self.projection = Dense(sizes.hidden, tokens.size)

    def predict_embeddings(self, x: Tensor, lengths: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From each token's embedding (N, E), predict the next one's (N, E). Return the final state too."""
        x = drop_rows(_INPUT_SCALE * x, self.token_dropout, self.training)
        x = dropout(x, self.dropout, self.training)
        y, final_state = self.recurrent.ragged(x, lengths, self.recurrent.unpack(state))  # (N, H)
        y = dropout(y, self.dropout, self.training)
        return self.projection(y), self.recurrent.pack(final_state)

    def read(self, ids: Tensor, lengths: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From each token's id (N,), predict the next one's embedding (N, E). Return the final state too."""
        return self.predict_embeddings(self.tokens(ids), lengths, state)

    def score(self, expected: Tensor, targets: Tensor) -> Tensor:
        """Return the log probabilities (N,) of `targets`, given their predicted embeddings (N, E)."""
        log_probabilities = self.tokens.log_probabilities(expected)  # (N, V)
        return log_probabilities.gather(1, targets[:, None])[:, 0]

    def step(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read one token (B,) of each sequence. Return the next one's log probabilities (B, V) and the new state."""
        y, state = self.recurrent.step(_INPUT_SCALE * self.tokens(ids), state)
        return self.tokens.log_probabilities(self.projection(y)), state
