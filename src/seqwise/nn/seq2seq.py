"""An encoder joined to the attention decoder, to a CTC output, or to both."""

import numpy as np
from torch import Tensor, nn

from seqwise.decoding.course import DecoderCourse
from seqwise.nn.attention import Memory
from seqwise.nn.decoder import Decoder
from seqwise.nn.layers import Dense


class Seq2Seq(nn.Module):
    """The encoder turns steps (N, ...) and their lengths into as many vectors (N, H), for a decoder, CTC or both."""

    def __init__(self, encoder: nn.Module, course: DecoderCourse) -> None:
        super().__init__()
        settings, counts = course.settings, np.bincount(course.targets.values, minlength=course.vocabulary)
        assert settings.hidden is not None
        self.encoder, self.size = encoder, settings.hidden
        self.decoder = Decoder(settings, counts) if course.ctc_share < 1 else None
        self.output = Dense(self.size, course.vocabulary) if course.ctc_share else None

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
