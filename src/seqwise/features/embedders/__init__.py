"""Frozen embedders, which give each token a vector that training does not change.

The file `NAME.py` in this package holds one subclass of `FrozenEmbedder`. The tagger and the classifier of texts both
join its vectors to those that they learn, so neither needs to know of it. If the class has a method
`fit(sentences, settings)`, then `--vectors NAME` chooses it.
"""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.settings import VectorSettings
from seqwise.errors import InputError

ARRAY_PREFIX = "frozen."  # of an embedder's arrays, among those of the model


class FrozenEmbedder(ABC):
    """It runs in prediction too, so it may not need PyTorch."""

    is_contextual: ClassVar[bool] = False  # A token's vector depends on the rest of its sentence.

    @property
    @abstractmethod
    def size(self) -> int:
        """The length of a token's vector, which must be even."""

    @property
    def is_cased(self) -> bool:
        """Whether letter case changes the vectors."""
        return True

    def summary(self) -> dict[str, Any]:
        """Return what `info` says of the embedder."""
        return {}

    @abstractmethod
    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return (N, size) float16 vectors for all the tokens."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return what the model's manifest keeps of the embedder."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return what the model's weights keep of it."""

    def graphs(self) -> dict[str, Graph]:
        return {}

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        """Rebuild the embedder from what `to_dict` returned, and from the model that holds its arrays and graphs."""

    def add_to(self, bundle: Bundle) -> None:
        bundle.weights = bundle.weights | {ARRAY_PREFIX + name: array for name, array in self.arrays().items()}
        bundle.graphs = bundle.graphs | self.graphs()


def embedder_arrays(bundle: Bundle) -> dict[str, np.ndarray]:
    """Return the `arrays` of the model's embedder."""
    names = [name for name in bundle.weights if name.startswith(ARRAY_PREFIX)]
    return {name.removeprefix(ARRAY_PREFIX): bundle.weights[name] for name in names}


def fit_embedder(sentences: Sequence[Sequence[str]], settings: VectorSettings) -> FrozenEmbedder | None:
    """Return the embedder that `--vectors` names, or None if that is a file's path."""
    if str(settings.vectors) not in _names():
        return None
    fit = getattr(_class_in(str(settings.vectors)), "fit", None)
    return fit(sentences, settings) if fit else None


def embedder_to_dict(embedder: FrozenEmbedder) -> dict[str, Any]:
    name = type(embedder).__module__.rpartition(".")[2]
    return {"name": name, "state": embedder.to_dict()}


def embedder_from_dict(saved: dict[str, Any], bundle: Bundle, threads: int | None) -> FrozenEmbedder:
    if saved["name"] not in _names():  # A model's file must not choose what else is imported.
        raise InputError(f"This Seqwise does not know the model's embedder, {saved['name']!r}. Upgrade Seqwise.")
    return _class_in(saved["name"]).from_dict(saved["state"], bundle, threads)


def _names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


def _class_in(name: str) -> type[FrozenEmbedder]:
    module = importlib.import_module(f"{__name__}.{name}")
    own = [value for value in vars(module).values() if isinstance(value, type) and value.__module__ == module.__name__]
    return next(candidate for candidate in own if issubclass(candidate, FrozenEmbedder))
