"""The featurizer of spoken commands and other sounds: windows of a log-mel spectrogram."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged
from seqwise.features.audio.augmentation import augment, spec_augment
from seqwise.features.audio.spectrogram import normalize_gain, spectrograms
from seqwise.features.featurizer import Featurizer, check_path
from seqwise.features.windows import windows
from seqwise.io.sources import is_path

WIDTH = 8  # frames in a step
STRIDE = 4  # frames between steps
LONGEST = 3600  # seconds


@dataclass(frozen=True)
class AudioFeaturizer(Featurizer):
    unit = "frames"

    threads: int | None = None

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        return cls(threads)

    def to_dict(self) -> dict[str, Any]:
        return {}

    def check(self, item: Any, place: str) -> Any:
        return check_path(item, place, "sound files") if is_path(item) else item

    def encode(self, items: Sequence[Any]) -> Ragged:
        sounds = [() if isinstance(item, str) else item for item in items]  # A string here was a blank line.
        return spectrograms(sounds, LONGEST, self.threads)

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        clips = Ragged(batch.values.astype(np.float32), batch.lengths)
        if random is not None:
            clips = augment(clips, random)
        clips = normalize_gain(clips)
        if random is not None:
            clips = spec_augment(clips, random)
        return windows(clips, WIDTH, STRIDE), 1
