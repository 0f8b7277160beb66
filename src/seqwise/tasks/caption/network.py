"""The trained half of the captioner's encoder, which turns the frozen features into the decoder's memory."""

from contextlib import AbstractContextManager

import numpy as np
from torch import Tensor, nn

from seqwise.decoding.course import DecoderCourse
from seqwise.nn import seq2seq_lesson
from seqwise.nn.layers import Dense, dropout
from seqwise.training.budget import Clock
from seqwise.training.learner import Learner


class RegionEncoder(nn.Module):
    def __init__(self, course: DecoderCourse) -> None:
        super().__init__()
        size, rate = course.settings.hidden, course.settings.dropout
        assert size and rate is not None
        channels = course.sources(np.zeros(1, int), np.random.default_rng(0)).values.shape[1]
        self.mix, self.norm, self.dropout = Dense(channels, size), nn.LayerNorm(size), rate

    def forward(self, regions: Tensor, lengths: Tensor) -> Tensor:
        return self.norm(self.mix(dropout(regions, self.dropout, self.training)))


def learner_for(course: DecoderCourse, clock: Clock) -> AbstractContextManager[Learner]:
    return seq2seq_lesson.learner_for(course, lambda: RegionEncoder(course), clock)
