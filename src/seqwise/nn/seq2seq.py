"""An encoder joined to the attention decoder, to a CTC output, or to both."""

from torch import Tensor, nn

from seqwise.nn.heads.decoder import Decoder, Memory
from seqwise.nn.layers import Dense


class Seq2Seq(nn.Module):
    """The encoder turns steps (N, ...) and their lengths into as many vectors (N, H), for a decoder, CTC or both."""

    def __init__(self, encoder: nn.Module, size: int, decoder: Decoder | None, ctc_output: Dense | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.size = size
        self.decoder = decoder
        self.output = ctc_output

    def encode(self, steps: Tensor, lengths: Tensor) -> Tensor:
        memory = self.encoder(steps, lengths)
        return self.decoder.attention.prepare(memory) if self.decoder else memory

    def spell(self, memory: Tensor) -> Tensor:
        """(N, V) CTC's log probabilities of each symbol at each step."""
        assert self.output is not None
        return self.output(memory[:, : self.size]).log_softmax(-1)

    def step(
        self, ids: Tensor, state: Tensor, values: Tensor, mask: Tensor, rows: Tensor, cells: Tensor
    ) -> tuple[Tensor, ...]:
        assert self.decoder is not None
        tokens = self.decoder.tokens
        expected, weights, state = self.decoder.advance(tokens(ids), state, Memory(values, mask, rows, cells))
        return tokens.log_probabilities(expected), weights, state
