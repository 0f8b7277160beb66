"""The sound that scenes are made of."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seqwise.data.batches import CHUNK_SIZE, positions_in
from seqwise.tasks.wake.endpointing import loudness_of

MARGIN = 12  # frames around an utterance, for its breath and echo
CELL = 25  # frames. Other sound is drawn, and remembered for its false triggers, by the cell.


class Stretch(NamedTuple):
    """Frames of one sound, among those of all."""

    start: int
    end: int
    name: str = ""


class Utterance(NamedTuple):
    """One utterance of the phrase."""

    cuts: list[int]  # the frames at which its parts begin, and its end
    around: Stretch

    def extent(self) -> tuple[int, int]:
        """Its first frame and its end, with the margins that its recording allows."""
        return max(self.around.start, self.cuts[0] - MARGIN), min(self.around.end, self.cuts[-1] + MARGIN)


@dataclass
class AudioPool:
    frames: np.ndarray  # (N, MELS) of every sound, one after another
    loudness: np.ndarray  # (N,)
    takes: list[list[Utterance]]  # by kind, such as recorded or synthetic. The kinds are heard equally often.
    cells: np.ndarray  # (C, 3) where a cell of other sound starts, and where its stretch starts and ends
    shares: np.ndarray  # (C,) how often each is heard

    @classmethod
    def of(cls, frames: np.ndarray, takes: list[list[Utterance]], others: list[tuple[list[Stretch], float]]) -> Self:
        """Each kind of other sound comes with its share of the time."""
        cells = []
        shares = []
        for stretches, share in others:
            bounds = np.array([stretch[:2] for stretch in stretches], np.int64).reshape(-1, 2)
            counts = -(-(bounds[:, 1] - bounds[:, 0]) // CELL)
            bounds = bounds.repeat(counts, 0)
            cells.append(np.column_stack([bounds[:, 0] + CELL * positions_in(counts), bounds]))
            shares.append(np.full(len(bounds), share / max(len(bounds), 1)))
        loudness = [loudness_of(frames[start : start + CHUNK_SIZE]) for start in range(0, len(frames), CHUNK_SIZE)]
        weights = np.concatenate(shares)
        return cls(
            frames, np.concatenate(loudness), list(filter(None, takes)), np.concatenate(cells), weights / weights.sum()
        )
