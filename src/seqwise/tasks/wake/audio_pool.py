"""The spectrogram frames that training mixtures are drawn from."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seqwise.data.batches import CHUNK_SIZE, positions_in
from seqwise.tasks.wake.endpointing import loudness_of

MARGIN = 12  # frames around an utterance, for its breath and echo
BLOCK = 25  # frames. Negative sound is sampled, and mined for false accepts, in blocks of this length.


class Region(NamedTuple):
    """Where one sound lies among the concatenated frames of all sounds."""

    start: int
    end: int
    name: str = ""

    @property
    def length(self) -> int:
        return self.end - self.start


class Utterance(NamedTuple):
    """One utterance of the phrase."""

    boundaries: list[int]  # the frames at which its parts begin, and its end
    context: Region  # the utterance with a little of its recording on each side

    def extent(self) -> tuple[int, int]:
        """Return its first frame and its end, with the margins that its recording allows."""
        start = max(self.context.start, self.boundaries[0] - MARGIN)
        end = min(self.context.end, self.boundaries[-1] + MARGIN)
        return start, end


@dataclass
class AudioPool:
    """Utterances of the phrase, and blocks of negative sound, which is anything else."""

    frames: np.ndarray  # (N, MELS) of every sound, concatenated
    loudness: np.ndarray  # (N,)
    utterances: list[list[Utterance]]  # by kind, such as recorded or synthetic. The kinds are drawn equally often.
    blocks: np.ndarray  # (C, 3) where a block starts, and where its region starts and ends
    block_probabilities: np.ndarray  # (C,)

    @classmethod
    def of(
        cls, frames: np.ndarray, utterances: list[list[Utterance]], negatives: list[tuple[list[Region], float]]
    ) -> Self:
        """Build a pool. Each kind of negative sound comes with a weight, which its blocks share equally."""
        blocks = []
        weights = []
        for regions, weight in negatives:
            bounds = np.array([(region.start, region.end) for region in regions], np.int64).reshape(-1, 2)
            block_counts = np.array([math.ceil(region.length / BLOCK) for region in regions], np.int64)
            bounds = bounds.repeat(block_counts, 0)
            block_starts = bounds[:, 0] + BLOCK * positions_in(block_counts)
            blocks.append(np.column_stack([block_starts, bounds]))
            weights.append(np.full(len(bounds), weight / max(len(bounds), 1)))
        block_weights = np.concatenate(weights)
        loudness = [loudness_of(frames[start : start + CHUNK_SIZE]) for start in range(0, len(frames), CHUNK_SIZE)]
        return cls(
            frames,
            loudness=np.concatenate(loudness),
            utterances=[kind for kind in utterances if kind],
            blocks=np.concatenate(blocks),
            block_probabilities=block_weights / block_weights.sum(),
        )
