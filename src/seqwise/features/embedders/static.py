"""A student's embedder: a word is the mean of its pieces' vectors, which come from a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.features.embedders import FrozenEmbedder, embedder_arrays
from seqwise.features.text.pieces import PieceTable


@dataclass(frozen=True, eq=False)
class StaticEmbedder(FrozenEmbedder):
    name: str  # the encoder's
    pieces: PieceTable

    @property
    def size(self) -> int:
        return self.pieces.table.shape[1]

    @property
    def is_cased(self) -> bool:
        return self.pieces.is_cased

    def summary(self) -> dict[str, Any]:
        return {"encoder": self.name, "student": True}

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        return cls(saved["name"], PieceTable.from_arrays(embedder_arrays(bundle)))

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name}

    def arrays(self) -> dict[str, np.ndarray]:
        return self.pieces.arrays()

    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        pieces = self.pieces.split(sentences, as_running_text=False)
        return pieces.word_means(self.pieces.vectors(pieces.ids.values)).astype(np.float16)
