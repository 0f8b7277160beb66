"""The front end for DNA and RNA."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.data.batches import Ragged, ranges, starts_of
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer, check_lengths, check_text, hashed_ngrams
from seqwise.features.windows import windows

# bases in a window, about a motif's length, and between windows
WIDTH = 12
STRIDE = 2

_LONGEST_ALIGNED = 256
_NOT_A_BASE = re.compile(r"[^ACGTURYSWKMBDHVNacgturyswkmbdhvn.\s-]")
_CODES = np.zeros(128, np.uint8)  # 0 is a gap or an ambiguous base, and complements add up to 5
_CODES[list(b"ACGTUacgtu")] = [1, 2, 3, 4, 4] * 2
_ONE_HOT = np.eye(5, dtype=np.float32)[:, 1:]


def is_dna(texts: Sequence[str]) -> bool:
    sample = "".join(text[:1000] for text in texts[:: 1 + len(texts) // 1000]).upper()
    return sum(map(sample.count, "ACGTU")) > 0.8 * len(sample) > 0


@dataclass(frozen=True)
class DnaFeaturizer(Featurizer):
    unit = "bases"
    has_parts = True
    passage = _LONGEST_ALIGNED

    both_strands: bool = False
    aligned: int = 0  # If all training sequences have one length, this is it, and a base's position may count.

    @classmethod
    def fit(cls, sequences: Sequence[str], both_strands: bool) -> Self:
        length, *others = set(map(len, filter(None, sequences)))
        return cls(both_strands, 0 if others or length > _LONGEST_ALIGNED else length)

    def checked(self, item: Any, place: str) -> str:
        if stray := _NOT_A_BASE.search(check_text(item, place)):
            remedy = "Give FASTA as a file" if stray[0] == ">" else "Mend the sequence, or train with --kind text"
            raise InputError(f"{place}: {stray[0]!r} is not a base. {remedy}.")
        return "".join(item.split())

    def encode(self, items: Sequence[str]) -> Ragged:
        codes = _CODES[np.frombuffer("".join(items).encode(), np.uint8)]
        return check_lengths(Ragged(codes, np.fromiter(map(len, items), np.int64)), self.unit)

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        strands = self._strands(batch)
        values, lengths = frames = windows(Ragged(_ONE_HOT[strands.values], strands.lengths), WIDTH, STRIDE)
        positions = frames.positions()[:, None] == np.arange(-(-self.aligned // STRIDE))
        return Ragged(np.concatenate([values, positions], 1), lengths), 1 + self.both_strands

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        strands = self._strands(batch)
        found = hashed_ngrams(strands, [6, 8])
        if self.aligned:
            placed = Ragged(np.where(strands.values, strands.values + 5 * strands.positions(), 0), strands.lengths)
            found += hashed_ngrams(placed, [1, 2, 3], salt=1)
        return [(hashes, segment_ids // (1 + self.both_strands)) for hashes, segment_ids in found]

    def parts(self, item: str) -> list[tuple[int, int]]:
        return [(at, at + 1) for at in range(len(item))]

    def without(self, rows: np.ndarray, at: int) -> np.ndarray:
        """The base becomes an N, so that the others keep their positions."""
        return rows * (np.arange(len(rows)) != at)

    def _strands(self, batch: Ragged) -> Ragged:
        """Each sequence, followed by its reverse complement if both count."""
        if not self.both_strands:
            return batch
        both = Ragged(np.empty(2 * len(batch.values), np.uint8), batch.lengths.repeat(2))
        forward = ranges(2 * starts_of(batch.lengths), batch.lengths)
        both.values[forward] = batch.values
        both.values[forward + 2 * (batch.lengths.repeat(batch.lengths) - batch.positions()) - 1] = (
            5 - batch.values
        ) % 5
        return both
