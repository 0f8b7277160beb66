"""An encoder joined to the attention decoder, to a CTC output, or to both."""

from torch import Tensor, nn

from seqwise.nn.heads.decoder import Decoder, Memory
from seqwise.nn.layers import Dense


class Seq2Seq(nn.Module):
    """The encoder turns steps (N, ...) and their lengths into as many vectors (N, H), for a decoder, CTC or both.

    `encode`, `spell` and `step` are exported as graphs, under those names.
    """

    def __init__(self, encoder: nn.Module, size: int, decoder: Decoder | None, ctc_output: Dense | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.size = size
        self.decoder = decoder
        self.output = ctc_output

    def encode(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """Return the encoder's vectors (N, H), followed by any keys that the attention needs."""
        memory = self.encoder(steps, lengths)
        if self.decoder is None:
            return memory
        return self.decoder.attention.append_keys(memory)

    def spell(self, memory: Tensor) -> Tensor:
        """Return CTC's log probabilities (N, V) of each symbol at each step."""
        assert self.output is not None
        return self.output(memory[:, : self.size]).log_softmax(-1)

    def step(
        self, ids: Tensor, state: Tensor, values: Tensor, mask: Tensor, rows: Tensor, cells: Tensor
    ) -> tuple[Tensor, ...]:
        """Decode one step. Return the next token's log probabilities (R, V), the attention weights and the state."""
        assert self.decoder is not None
        tokens = self.decoder.tokens
        predicted, weights, state = self.decoder.step(tokens(ids), state, Memory(values, mask, rows, cells))
        return tokens.log_probabilities(predicted), weights, state
