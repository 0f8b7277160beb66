"""The featurizer of DNA and RNA: windows of one-hot bases, and k-mers for the linear model."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.data.batches import Ragged, ranges, starts_of
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer, check_lengths, check_text, hashed_ngrams
from seqwise.features.windows import windows

WIDTH = 12  # bases in a window, which is about a motif's length
STRIDE = 2  # bases between windows

_LONGEST_ALIGNED = 256  # bases
_KMER_SIZES = (6, 8)
_POSITIONAL_KMER_SIZES = (1, 2, 3)

# `is_dna` looks at the start of about this many texts.
_SAMPLE_TEXTS = 1000
_SAMPLE_CHARACTERS = 1000
_LEAST_BASE_SHARE = 0.8

_NOT_A_BASE = re.compile(r"[^ACGTURYSWKMBDHVNacgturyswkmbdhvn.\s-]")
_UNKNOWN_BASE = 0  # a gap or an ambiguous base
_CODE_COUNT = 5  # The codes of complementary bases also add up to this.
_CODES = np.full(128, _UNKNOWN_BASE, np.uint8)  # by ASCII character
_CODES[list(b"ACGTU")] = [1, 2, 3, 4, 4]
_CODES[list(b"acgtu")] = [1, 2, 3, 4, 4]
_ONE_HOT = np.eye(_CODE_COUNT, dtype=np.float32)[:, 1:]  # An unknown base is all zeros.


def is_dna(texts: Sequence[str]) -> bool:
    """Return whether these texts are mostly the letters of bases."""
    step = 1 + len(texts) // _SAMPLE_TEXTS
    sample = "".join(text[:_SAMPLE_CHARACTERS] for text in texts[::step]).upper()
    bases = sum(sample.count(base) for base in "ACGTU")
    return bases > _LEAST_BASE_SHARE * len(sample)


@dataclass(frozen=True)
class DnaFeaturizer(Featurizer):
    unit = "bases"
    has_parts = True
    passage_length = _LONGEST_ALIGNED

    both_strands: bool = False
    aligned: int = 0  # If all training sequences have one length, this is it, and a base's position may count.

    @classmethod
    def fit(cls, sequences: Sequence[str], both_strands: bool) -> Self:
        length, *other_lengths = {len(sequence) for sequence in sequences if sequence}
        if other_lengths or length > _LONGEST_ALIGNED:
            return cls(both_strands)
        return cls(both_strands, aligned=length)

    def check(self, item: Any, place: str) -> str:
        sequence = check_text(item, place)
        if stray := _NOT_A_BASE.search(sequence):
            remedy = "Give FASTA as a file" if stray[0] == ">" else "Mend the sequence, or train with --kind text"
            raise InputError(f"{place}: {stray[0]!r} is not a base. {remedy}.")
        return "".join(sequence.split())

    def encode(self, items: Sequence[str]) -> Ragged:
        characters = np.frombuffer("".join(items).encode(), np.uint8)
        lengths = np.fromiter(map(len, items), np.int64)
        check_lengths(lengths, self.unit)
        return Ragged(_CODES[characters], lengths)

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        """Return windows of one-hot bases. If the sequences are aligned, each also has its one-hot position."""
        strands = self._strands(batch)
        one_hot_bases = Ragged(_ONE_HOT[strands.values], strands.lengths)
        frames = windows(one_hot_bases, WIDTH, STRIDE)
        position_count = math.ceil(self.aligned / STRIDE)
        one_hot_positions = frames.positions()[:, None] == np.arange(position_count)
        values = np.concatenate([frames.values, one_hot_positions], 1)
        return Ragged(values, frames.lengths), self._strand_count

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        strands = self._strands(batch)
        kmers = hashed_ngrams(strands, _KMER_SIZES)
        if self.aligned:
            is_known = strands.values != _UNKNOWN_BASE
            positional_codes = np.where(is_known, strands.values + _CODE_COUNT * strands.positions(), _UNKNOWN_BASE)
            kmers += hashed_ngrams(Ragged(positional_codes, strands.lengths), _POSITIONAL_KMER_SIZES, salt=1)
        return [(hashes, strand_ids // self._strand_count) for hashes, strand_ids in kmers]

    def parts(self, item: str) -> list[tuple[int, int]]:
        return [(position, position + 1) for position in range(len(item))]

    def without(self, rows: np.ndarray, position: int) -> np.ndarray:
        """Return the sequence with one base as an N, so that the others keep their positions."""
        masked = rows.copy()
        masked[position] = _UNKNOWN_BASE
        return masked

    @property
    def _strand_count(self) -> int:
        return 2 if self.both_strands else 1

    def _strands(self, batch: Ragged) -> Ragged:
        """Return each sequence, followed by its reverse complement if both strands count."""
        if not self.both_strands:
            return batch
        forward_rows = ranges(2 * starts_of(batch.lengths), batch.lengths)
        distances_to_end = batch.lengths.repeat(batch.lengths) - batch.positions()
        reverse_rows = forward_rows + 2 * distances_to_end - 1  # mirrored about the forward strand's end
        values = np.empty(2 * len(batch.values), np.uint8)
        values[forward_rows] = batch.values
        values[reverse_rows] = (_CODE_COUNT - batch.values) % _CODE_COUNT  # An unknown base stays unknown.
        return Ragged(values, batch.lengths.repeat(2))
