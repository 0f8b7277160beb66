"""The features of a picture's regions, from a frozen encoder that is saved inside the model."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.session import Session
from seqwise.core.threads import map_batches, threads_together
from seqwise.data.batches import Ragged
from seqwise.io.image import read_image

SIZE = 224  # pixels on a side. A picture is stretched, so that none of it is cut off.

_BATCH = 2


class ImageEncoder:
    """Its weights are stored in half precision, which halves the file and does not change what it sees."""

    def __init__(self, graph: Graph, weights: dict[str, np.ndarray]) -> None:
        self.graphs = {"see": graph}
        self.weights = {name: weights[name] for name in graph.weights}
        self._session = cache(self._open)
        self._opening = threading.Lock()

    @classmethod
    def from_dict(cls, bundle: Bundle) -> Self:
        return cls(bundle.graphs["see"], bundle.weights)

    def __call__(self, pixels: np.ndarray, threads: int = 1) -> np.ndarray:
        """RGB bytes (B, size, size, 3) to features (B, rows, columns, C). Any number of threads may call at once."""
        with self._opening:
            session = self._session(threads)
        return session(np.ascontiguousarray(pixels))[0]

    def _open(self, threads: int) -> Session:
        weights = {name: w.astype(np.float32) if w.dtype == np.float16 else w for name, w in self.weights.items()}
        return Session(Bundle("", {}, {}, weights, self.graphs), "see", threads)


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
