"""The names that weights have in a model's file, which must stay whatever the network calls them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from torch import nn


@dataclass(frozen=True)
class SavedNames:
    prefixes: Mapping[str, str] = field(default_factory=dict)  # From the network's to the file's. The first fit counts.

    def __call__(self, name: str) -> str:
        for prefix, saved in self.prefixes.items():
            if name.startswith(prefix):
                return saved + name.removeprefix(prefix)
        return name

    def to_file(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {self(name): array for name, array in weights.items()}

    def from_file(self, weights: Mapping[str, np.ndarray], network: nn.Module) -> dict[str, np.ndarray]:
        return {name: weights[self(name)] for name in network.state_dict() if self(name) in weights}
