"""The tagger's network: word features, a bidirectional recurrent layer, and a score for each CRF state."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.nn.crf import CRF
from seqwise.nn.layers import Dense, FeatureTable, drop_rows, dropout
from seqwise.nn.recurrent import Recurrent
from seqwise.tasks.tag.course import Course
from seqwise.tasks.tag.features import Features

WORD_SIZE = 64


class TagNetwork(nn.Module):
    vectors: Tensor

    def __init__(self, course: Course, data: Features, recased: np.ndarray) -> None:
        super().__init__()
        settings, lexicon, states = course.settings, course.preparation.lexicon, course.preparation.states
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.dropout = settings.dropout
        vector_size = course.vectors.shape[1]
        # Without vectors, spelling has to say more. With them, it fills the input up to a size the kernels like.
        cue_size = 64 + -vector_size % 16 if vector_size else 128

        self.words = FeatureTable(np.bincount(data.words[data.tokens, 0], minlength=len(lexicon.words)), WORD_SIZE)
        cue_counts = [np.bincount(data.cues[words].ravel(), minlength=len(lexicon.cues)) for words in recased]
        self.cues = FeatureTable(np.max(cue_counts, 0), cue_size)
        self.pairs = None
        if lexicon.pairs.entries:
            self.pairs = FeatureTable(np.bincount(data.pairs[:, 0], minlength=len(lexicon.pairs)), cue_size)
        self.register_buffer("vectors", torch.tensor(course.vectors, dtype=torch.float16))
        self.recurrent = Recurrent(
            settings.cell,
            cue_size + WORD_SIZE + vector_size,
            settings.hidden,
            settings.layers,
            bidirectional=True,
            dropout=self.dropout,
            weight_dropout=self.dropout / 2,
        )
        self.output = Dense(2 * settings.hidden, len(states))
        self.crf = CRF(states.allowed())

    def forward(
        self, words: Tensor, cues: Tensor, rows: Tensor, tokens: Tensor, pairs: Tensor, lengths: Tensor
    ) -> Tensor:
        """The scores (N, K) for a batch of `Features`."""
        x = embedding(tokens, self.cues(cues))
        if self.pairs is not None:
            x = x + self.pairs(pairs)
        meaning = self.words(words)
        if self.vectors.shape[1]:
            meaning = torch.cat(
                [meaning, drop_rows(embedding(rows, self.vectors).float(), self.dropout / 8, self.training)], 1
            )
        x = drop_rows(torch.cat([x, embedding(tokens, meaning)], 1), self.dropout / 8, self.training)  # (N, D)
        x, _ = self.recurrent.ragged(dropout(x, self.dropout / 2, self.training), lengths)  # (N, 2H)
        return self.output(dropout(x, self.dropout, self.training))
