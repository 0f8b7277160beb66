"""The front end for spoken commands and other sounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.data.augmenting import masked, varied
from seqwise.data.batches import Ragged
from seqwise.data.frames import windows
from seqwise.data.mels import levelled
from seqwise.data.sources import is_path
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.classify.front_end import FrontEnd, check_path
from seqwise.training.recordings import spectrograms

WIDTH, STRIDE = 8, 4  # frames in a step, and between steps
LONGEST = 3600  # seconds


@dataclass(frozen=True)
class Sound(FrontEnd):
    unit = "frames"

    threads: int | None = None

    @classmethod
    def restored(cls, bundle: Bundle, threads: int | None) -> Self:
        return cls(threads)

    def saved(self) -> dict[str, Any]:
        return {}

    def checked(self, item: Any, place: str) -> Any:
        return check_path(item, place, "sound files") if is_path(item) else item

    def encode(self, items: Sequence[Any]) -> Ragged:
        return spectrograms([() if isinstance(item, str) else item for item in items], LONGEST, self.threads)

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        clips = Ragged(batch.values.astype(np.float32), batch.lengths)
        clips = levelled(clips) if random is None else masked(levelled(varied(clips, random)), random)
        return windows(clips, WIDTH, STRIDE), 1
