"""Frozen embedders, which give each token a vector that training does not change.

The file `NAME.py` in this package holds one subclass of `FrozenEmbedder`, which `--vectors NAME` chooses. The tagger
and the classifier of texts both join its vectors to those that they learn, so neither needs to know of it.
"""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from seqwise.core.settings import VectorSettings
from seqwise.errors import InputError

ARRAY_PREFIX = "frozen."  # of an embedder's arrays, among those of the model


class FrozenEmbedder(ABC):
    """It runs in prediction too, so it may not need PyTorch."""

    size: int  # of a token's vector

    @classmethod
    @abstractmethod
    def fit(cls, sentences: Sequence[Sequence[str]], settings: VectorSettings) -> Self:
        """Return an embedder for these training sentences."""

    @abstractmethod
    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return (N, size) float32 vectors for all the tokens. Each may depend on the rest of its own sentence."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return what the model's manifest keeps of the embedder."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Return what the model's weights keep of it."""

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the embedder from what `to_dict` and `arrays` returned."""


def fit_embedder(sentences: Sequence[Sequence[str]], settings: VectorSettings) -> FrozenEmbedder | None:
    """Return the embedder that `--vectors` names, or None if that is a file's path."""
    if str(settings.vectors) not in _names():
        return None
    return _class_in(str(settings.vectors)).fit(sentences, settings)


def embedder_to_dict(embedder: FrozenEmbedder) -> dict[str, Any]:
    name = type(embedder).__module__.rpartition(".")[2]
    return {"name": name, "state": embedder.to_dict()}


def embedder_arrays(embedder: FrozenEmbedder) -> dict[str, np.ndarray]:
    return {ARRAY_PREFIX + name: array for name, array in embedder.arrays().items()}


def embedder_from_dict(saved: dict[str, Any], weights: Mapping[str, np.ndarray]) -> FrozenEmbedder:
    if saved["name"] not in _names():  # A model's file must not choose what else is imported.
        raise InputError(f"This Seqwise does not know the model's embedder, {saved['name']!r}. Upgrade Seqwise.")
    arrays = {
        name.removeprefix(ARRAY_PREFIX): array for name, array in weights.items() if name.startswith(ARRAY_PREFIX)
    }
    return _class_in(saved["name"]).from_dict(saved["state"], arrays)


def _names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


def _class_in(name: str) -> type[FrozenEmbedder]:
    module = importlib.import_module(f"{__name__}.{name}")
    own = [value for value in vars(module).values() if isinstance(value, type) and value.__module__ == module.__name__]
    return next(candidate for candidate in own if issubclass(candidate, FrozenEmbedder))
