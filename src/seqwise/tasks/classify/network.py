"""The classifier's network: a reader for the kind of input, a bidirectional recurrent layer, pooling, and scores."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.nn.hearing import SpectrumReader
from seqwise.nn.layers import Dense, FeatureTable, drop_rows, dropout, max_pool
from seqwise.nn.recurrent import Recurrent
from seqwise.tasks.classify import sound
from seqwise.tasks.classify.course import Course
from seqwise.tasks.classify.text import ENDING, STEM, VECTOR, WORD, Text

WORD_SIZE, FRAME_SIZE, SOUND_SIZE = 48, 96, 128


class WordReader(nn.Module):
    vectors: Tensor

    def __init__(self, text: Text, tokens: np.ndarray, vectors: np.ndarray, word_dropout: float) -> None:
        super().__init__()
        size = WORD_SIZE + -vectors.shape[1] % 16  # It fills the input up to a size that the kernels like.
        self.words = FeatureTable(np.bincount(tokens[:, WORD], minlength=len(text.words)), size)
        self.cues = FeatureTable(np.bincount(tokens[:, STEM : ENDING + 1].ravel(), minlength=len(text.cues)), size)
        self.register_buffer("vectors", torch.tensor(vectors, dtype=torch.float16))
        self.size, self.word_dropout = size + vectors.shape[1], word_dropout

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.long()
        x = self.words(tokens[:, WORD : WORD + 1]) + self.cues(tokens[:, STEM : ENDING + 1])
        if self.vectors.shape[1]:
            x = torch.cat([x, embedding(tokens[:, VECTOR], self.vectors).float()], 1)
        return drop_rows(x, self.word_dropout, self.training)


class FrameReader(nn.Module):
    def __init__(self, input_size: int) -> None:
        super().__init__()
        self.filters, self.size = Dense(input_size, FRAME_SIZE), FRAME_SIZE

    def forward(self, frames: Tensor) -> Tensor:
        return self.filters(frames).relu()


class ClassifyNetwork(nn.Module):
    def __init__(self, course: Course) -> None:
        super().__init__()
        settings, front_end = course.settings, course.preparation.front_end
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.dropout = settings.dropout
        self.reader: WordReader | FrameReader | SpectrumReader
        if isinstance(front_end, Text):
            self.reader = WordReader(front_end, course.inputs.values, course.vectors, self.dropout / 6)
        elif isinstance(front_end, sound.Sound):
            self.reader = SpectrumReader(sound.WIDTH, SOUND_SIZE)
        else:
            self.reader = FrameReader(front_end.steps(course.inputs.take(np.zeros(1, int)))[0].values.shape[1])
        self.recurrent = Recurrent(
            settings.cell,
            self.reader.size,
            settings.hidden,
            settings.layers,
            bidirectional=True,
            dropout=self.dropout,
            weight_dropout=self.dropout / 2,
        )
        self.output = Dense(2 * settings.hidden, len(course.preparation.labels.names))

    def summarise(self, steps: Tensor, lengths: Tensor) -> Tensor:
        """(P, 2H) the most that each unit responds anywhere in each piece."""
        x = dropout(self.reader(steps), self.dropout / 2, self.training)  # (N, D)
        return max_pool(self.recurrent.ragged(x, lengths)[0], lengths)

    def decide(self, summaries: Tensor) -> Tensor:
        return self.output(dropout(summaries, self.dropout, self.training))
