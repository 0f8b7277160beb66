"""The features of a picture's regions, from a frozen encoder that is saved inside the model."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.session import Session
from seqwise.core.threads import map_batches, threads_per_job
from seqwise.data.batches import Ragged
from seqwise.io.image import read_image

SIZE = 224  # pixels on a side. A picture is stretched, so that none of it is cut off.

_BATCH = 2  # pictures
_GRAPH = "see"  # its name in saved files


class ImageEncoder:
    """A frozen encoder. Its weights are stored in half precision, which halves the file and changes no answer."""

    def __init__(self, graph: Graph, weights: dict[str, np.ndarray]) -> None:
        self.graphs = {_GRAPH: graph}
        self.weights = {name: weights[name] for name in graph.weights}
        self._session = cache(self._open)
        self._opening = threading.Lock()

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(bundle.graphs[_GRAPH], bundle.weights)

    def __call__(self, pixels: np.ndarray, threads: int = 1) -> np.ndarray:
        """Map RGB bytes (B, size, size, 3) to features (B, rows, columns, C). Many threads may call at once."""
        with self._opening:
            session = self._session(threads)
        return session(np.ascontiguousarray(pixels))[0]

    def _open(self, threads: int) -> Session:
        weights = dict(self.weights)
        for name, weight in self.weights.items():
            if weight.dtype == np.float16:
                weights[name] = weight.astype(np.float32)
        return Session(Bundle("", {}, {}, weights, self.graphs), _GRAPH, threads)


def regions_of(images: Sequence[Any], encoder: ImageEncoder, threads: int | None) -> np.ndarray:
    """Return the features (B, regions, C) of the pictures."""
    threads_per_batch = threads_per_job(threads) if len(images) <= _BATCH else 1

    def encode(batch: Sequence[Any]) -> np.ndarray:
        pixels = np.stack([read_image(image, SIZE) for image in batch])
        features = encoder(pixels, threads_per_batch)
        return features.reshape(len(batch), -1, features.shape[-1])

    batches = [images[start : start + _BATCH] for start in range(0, len(images), _BATCH)]
    return np.concatenate(map_batches(encode, batches, threads))


def as_sources(regions: np.ndarray) -> Ragged:
    """Return each picture's regions as a sequence for a decoder to attend to."""
    count, regions_each, channels = regions.shape
    values = regions.reshape(-1, channels).astype(np.float32, copy=False)
    return Ragged(values, np.full(count, regions_each))
