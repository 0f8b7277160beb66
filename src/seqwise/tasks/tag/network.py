"""The tagger's network: word features, a bidirectional recurrent layer, and a score for each CRF state."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seqwise.nn.crf import CRF
from seqwise.nn.layers import Dense, FeatureTable, dropout
from seqwise.nn.recurrent import Recurrent
from seqwise.tasks.tag.features import Inputs, Lexicon, K
from seqwise.tasks.tag.scheme import States
from seqwise.tasks.tag.settings import TagSettings

WORD_SIZE = K.get("word", 64)
CUE_SIZE = K.get("cue", 64)
CH = K.get("ch", 0)


class TagNetwork(nn.Module):
    vectors: Tensor

    def __init__(
        self, settings: TagSettings, lexicon: Lexicon, states: States, vectors: np.ndarray, data: Inputs
    ) -> None:
        super().__init__()
        assert settings.cell and settings.hidden and settings.layers and settings.dropout is not None
        self.dropout = settings.dropout
        by_token = data.tokens
        s = K.get("init", 0.1)
        self.words = FeatureTable(
            np.bincount(data.words[by_token, 0], minlength=len(lexicon.words)),
            WORD_SIZE,
            s,
            K.get("wr", 1),
            K.get("wdrop", 0.05),
        )
        self.cues = FeatureTable(
            np.bincount(data.cues.ravel(), minlength=len(lexicon.cues)),
            CUE_SIZE,
            s,
            K.get("cr", 1),
            K.get("cdrop", 0.05),
        )
        self.pairs = FeatureTable(
            np.bincount(data.pairs[:, 0], minlength=len(lexicon.pairs)),
            CUE_SIZE,
            s,
            K.get("pr", 1),
            K.get("pdrop", 0.05),
        )
        self.register_buffer("vectors", torch.tensor(vectors, dtype=torch.float16))
        if CH:
            self.chars = nn.Embedding(128, 16)
            self.conv = Dense(64, CH)
        size = WORD_SIZE + CUE_SIZE + vectors.shape[1] + CH
        if K.get("mlp"):
            self.m1 = Dense(-(-size // 16) * 16, K["mlp"])
            self.m2 = Dense(K["mlp"], size)
        self.recurrent = Recurrent(
            settings.cell, size, settings.hidden, settings.layers, True, settings.dropout, K.get("hdrop", 0)
        )
        self.output = Dense(2 * settings.hidden, len(states))
        self.crf = CRF(states.allowed())

    def forward(
        self,
        words: Tensor,
        cues: Tensor,
        rows: Tensor,
        characters: Tensor,
        tokens: Tensor,
        pairs: Tensor,
        lengths: Tensor,
    ) -> Tensor:
        own = self.words(words)
        parts = [self.cues(cues), own]
        if self.vectors.shape[1]:
            if self.training and K.get("vdrop"):
                rows = rows * (torch.rand(rows.shape) > K["vdrop"])
            parts.append(embedding(rows, self.vectors).float() * K.get("vs", 1))
        if CH:
            win = characters[:, torch.arange(11)[:, None] + torch.arange(4)]
            parts.append(self.conv(self.chars(win).reshape(-1, 64)).view(-1, 11, CH).max(1)[0])
        u = torch.cat(parts, 1)
        if K.get("mlp"):
            u = u + self.m2(self.m1(nn.functional.pad(dropout(u, 0.1, self.training), (0, -u.shape[1] % 16))).relu())
        x = embedding(tokens, u)  # (N, D)
        x = torch.cat([x[:, :CUE_SIZE] + self.pairs(pairs), x[:, CUE_SIZE:]], 1)
        if self.training and K.get("tdrop"):
            x = x * (torch.rand(len(x), 1) > K["tdrop"])
        if K.get("ln"):
            x = nn.functional.layer_norm(x, x.shape[1:])
        x, _ = self.recurrent.ragged(dropout(x, K.get("idrop", self.dropout), self.training), lengths)  # (N, 2H)
        return self.output(dropout(x, self.dropout, self.training))  # (N, K)
