"""A frozen image encoder, which travels inside the models that use it."""

from functools import cached_property
from typing import Self

import numpy as np

from seqwise.runtime.bundle import Bundle, Graph
from seqwise.runtime.session import Session


class ImageEncoder:
    """Its weights are stored in half precision, which halves the file and does not change what it sees."""

    def __init__(self, graph: Graph, weights: dict[str, np.ndarray]) -> None:
        self.graphs, self.weights = {"see": graph}, {name: weights[name] for name in graph.weights}

    @classmethod
    def restored(cls, bundle: Bundle) -> Self:
        return cls(bundle.graphs["see"], bundle.weights)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """RGB bytes (B, size, size, 3) to features (B, rows, columns, C). Any number of threads may call at once."""
        return self._session(np.ascontiguousarray(pixels))[0]

    @cached_property
    def _session(self) -> Session:
        weights = {name: w.astype(np.float32) if w.dtype == np.float16 else w for name, w in self.weights.items()}
        return Session(Bundle("", {}, {}, weights, self.graphs), "see")
