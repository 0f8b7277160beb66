"""The names that weights have in a model's file, which must stay whatever the network calls them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from torch import nn


@dataclass(frozen=True)
class SavedNames:
    """Maps the prefixes of names in a network to those in the file. The first prefix that matches is used."""

    prefixes: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, name: str) -> str:
        """Return the name that one of the network's weights has in the file."""
        for prefix, saved in self.prefixes.items():
            if name.startswith(prefix):
                return saved + name.removeprefix(prefix)
        return name

    def to_file(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {self(name): array for name, array in weights.items()}

    def from_file(self, weights: Mapping[str, np.ndarray], network: nn.Module) -> dict[str, np.ndarray]:
        """Return those of a file's weights that the network has, under the network's names."""
        return {name: weights[self(name)] for name in network.state_dict() if self(name) in weights}
