"""The front end for video: frames through a frozen image encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from seqwise.data.batches import Ragged, chunks_of, ranges, starts_of
from seqwise.data.video import read_frames
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.threads import map_batches
from seqwise.runtime.vision import ImageEncoder
from seqwise.tasks.classify.front_end import FrontEnd, check_path

USUAL_ENCODER = "timm/resnet18.a1_in1k"
SIZE, RATE = 160, 8.0  # pixels on a side, and frames a second

_BATCH = 4
_STILL, _MOVING = 0.5, 2.0  # scales that bring both parts of a step to a like size
_SHORTEST_SHARE = 0.5  # of a clip that training may show


@dataclass(frozen=True)
class Video(FrontEnd):
    unit = "frames"

    encoder: ImageEncoder
    threads: int | None = None

    @classmethod
    def restored(cls, bundle: Bundle, threads: int | None) -> Self:
        return cls(ImageEncoder.restored(bundle), threads)

    def saved(self) -> dict[str, Any]:
        return {}

    def add_to(self, bundle: Bundle) -> None:
        bundle.weights, bundle.graphs = bundle.weights | self.encoder.weights, bundle.graphs | self.encoder.graphs

    def checked(self, item: Any, place: str) -> Path | str:
        return check_path(item, place, "videos")

    def encode(self, items: Sequence[Path | str]) -> Ragged:
        clips = map_batches(self._watch, items, self.threads)
        width = max(clip.shape[1] for clip in clips)
        return Ragged.of([clip.reshape(len(clip), width) for clip in clips])

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        """What each frame shows, and how it differs from its clip's mean, which leaves out the scene and the actor."""
        if random is not None:
            lengths = np.ceil(batch.lengths * random.uniform(_SHORTEST_SHARE, 1, len(batch.lengths))).astype(int)
            starts = starts_of(batch.lengths) + random.integers(batch.lengths - lengths + 1)
            batch = Ragged(batch.values[ranges(starts, lengths)], lengths)
        means = np.add.reduceat(batch.values, starts_of(batch.lengths)) / batch.lengths[:, None].astype(np.float32)
        changes = batch.values - means[batch.owners()]
        return Ragged(np.concatenate([_STILL * batch.values, _MOVING * changes], 1), batch.lengths), 1

    def _watch(self, path: Path | str) -> np.ndarray:
        """(T, C) each frame's features, averaged over the picture and scaled to a mean square of 1."""
        if not path:
            return np.zeros((0, 0), np.float32)
        parts = [
            self.encoder(np.stack(frames)).mean((1, 2))
            for frames in chunks_of(read_frames(Path(path), SIZE, RATE), _BATCH)
        ]
        if not parts:
            raise InputError(f"{path}: the video has no frames. Remove it.")
        features = np.concatenate(parts)
        return features / np.sqrt(np.square(features).mean(1, keepdims=True) + 1e-12)
