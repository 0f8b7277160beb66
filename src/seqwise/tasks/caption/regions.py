"""What the decoder sees of a picture: a grid of regions, each a vector from the frozen encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.images import read_image
from seqwise.runtime.threads import map_batches, threads_together
from seqwise.runtime.vision import ImageEncoder

SIZE = 224  # pixels on a side. A picture is stretched, so that none of it is cut off.

_BATCH = 2


def regions_of(images: Sequence[Any], encoder: ImageEncoder, threads: int | None) -> np.ndarray:
    """(B, regions, C)."""

    together = threads_together(threads) if len(images) <= _BATCH else 1

    def see(batch: Sequence[Any]) -> np.ndarray:
        features = encoder(np.stack([read_image(image, SIZE) for image in batch]), together)
        return features.reshape(len(batch), -1, features.shape[-1])

    return np.concatenate(map_batches(see, [images[at : at + _BATCH] for at in range(0, len(images), _BATCH)], threads))


def as_sources(regions: np.ndarray) -> Ragged:
    return Ragged(
        regions.reshape(-1, regions.shape[-1]).astype(np.float32, copy=False), np.full(len(regions), regions.shape[1])
    )
