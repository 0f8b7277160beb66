"""A frozen image encoder, which travels inside the models that use it."""

import threading
from functools import cache
from typing import Self

import numpy as np

from seqwise.runtime.bundle import Bundle, Graph
from seqwise.runtime.session import Session


class ImageEncoder:
    """Its weights are stored in half precision, which halves the file and does not change what it sees."""

    def __init__(self, graph: Graph, weights: dict[str, np.ndarray]) -> None:
        self.graphs, self.weights = {"see": graph}, {name: weights[name] for name in graph.weights}
        self._session, self._opening = cache(self._open), threading.Lock()

    @classmethod
    def restored(cls, bundle: Bundle) -> Self:
        return cls(bundle.graphs["see"], bundle.weights)

    def __call__(self, pixels: np.ndarray, threads: int = 1) -> np.ndarray:
        """RGB bytes (B, size, size, 3) to features (B, rows, columns, C). Any number of threads may call at once."""
        with self._opening:
            session = self._session(threads)
        return session(np.ascontiguousarray(pixels))[0]

    def _open(self, threads: int) -> Session:
        weights = {name: w.astype(np.float32) if w.dtype == np.float16 else w for name, w in self.weights.items()}
        return Session(Bundle("", {}, {}, weights, self.graphs), "see", threads)
