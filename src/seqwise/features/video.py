"""The front end for video: frames through a frozen image encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.threads import map_batches
from seqwise.data.batches import Ragged, chunks_of, ranges, starts_of
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer, check_path
from seqwise.features.image import ImageEncoder
from seqwise.io.video import read_frames

USUAL_ENCODER = "timm/resnet18.a1_in1k"
# pixels on a side, and frames a second
SIZE = 160
RATE = 8.0

_BATCH = 4
# scales that bring both parts of a step to a like size
_STILL = 0.5
_MOVING = 2.0
_SHORTEST_SHARE = 0.5  # of a clip that training may show


@dataclass(frozen=True)
class VideoFeaturizer(Featurizer):
    unit = "frames"

    encoder: ImageEncoder
    threads: int | None = None

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        return cls(ImageEncoder.from_dict(bundle), threads)

    def to_dict(self) -> dict[str, Any]:
        return {}

    def add_to(self, bundle: Bundle) -> None:
        bundle.weights = bundle.weights | self.encoder.weights
        bundle.graphs = bundle.graphs | self.encoder.graphs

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
        changes = batch.values - means[batch.segment_ids()]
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
