"""The featurizer of video: frames through a frozen image encoder."""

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

DEFAULT_ENCODER = "timm/resnet18.a1_in1k"
SIZE = 160  # pixels on a side
RATE = 8.0  # frames a second

_FRAMES_AT_ONCE = 4
# These scales bring both parts of a step to a similar size.
_APPEARANCE_SCALE = 0.5
_MOTION_SCALE = 2.0
_SHORTEST_CROP = 0.5  # of a clip, in training
_EPSILON = 1e-12


@dataclass(frozen=True)
class VideoFeaturizer(Featurizer):
    unit = "frames"

    encoder: ImageEncoder
    threads: int | None = None

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        return cls(ImageEncoder.from_bundle(bundle), threads)

    def to_dict(self) -> dict[str, Any]:
        return {}

    def add_to(self, bundle: Bundle) -> None:
        bundle.weights = bundle.weights | self.encoder.weights
        bundle.graphs = bundle.graphs | self.encoder.graphs

    def check(self, item: Any, place: str) -> Path | str:
        return check_path(item, place, "videos")

    def encode(self, items: Sequence[Path | str]) -> Ragged:
        clips = map_batches(self._encode_clip, items, self.threads)
        width = max(clip.shape[1] for clip in clips)  # An empty input has no columns yet.
        return Ragged.of([clip.reshape(len(clip), width) for clip in clips])

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        """Return each frame's features, and their difference from its clip's mean, which omits scene and actor."""
        if random is not None:
            batch = _random_crops(batch, random)
        sums = np.add.reduceat(batch.values, starts_of(batch.lengths))
        means = sums / batch.lengths[:, None].astype(np.float32)
        changes = batch.values - means[batch.segment_ids()]
        values = np.concatenate([_APPEARANCE_SCALE * batch.values, _MOTION_SCALE * changes], 1)
        return Ragged(values, batch.lengths), 1

    def _encode_clip(self, path: Path | str) -> np.ndarray:
        """Return each frame's features (T, C), averaged over the picture and scaled to a mean square of 1."""
        if not path:
            return np.zeros((0, 0), np.float32)
        pooled = []
        for frames in chunks_of(read_frames(Path(path), SIZE, RATE), _FRAMES_AT_ONCE):
            regions = self.encoder(np.stack(frames))  # (T, rows, columns, C)
            pooled.append(regions.mean((1, 2)))
        if not pooled:
            raise InputError(f"{path}: the video has no frames. Remove it.")
        features = np.concatenate(pooled)
        mean_squares = np.square(features).mean(1, keepdims=True)
        return features / np.sqrt(mean_squares + _EPSILON)


def _random_crops(clips: Ragged, random: np.random.Generator) -> Ragged:
    """Return a random run of consecutive frames from each clip."""
    shares = random.uniform(_SHORTEST_CROP, 1, len(clips.lengths))
    lengths = np.ceil(clips.lengths * shares).astype(int)
    offsets = random.integers(clips.lengths - lengths + 1)
    starts = starts_of(clips.lengths) + offsets
    return Ragged(clips.values[ranges(starts, lengths)], lengths)
