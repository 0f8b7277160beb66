"""The data set on which a language model trains, whether its tokens are text or music."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.data.disk_array import DiskArray
from seqwise.training.language.settings import LanguageSettings


@dataclass(frozen=True)
class Tokens:
    """Holds a corpus on disk, in which an END follows each line or piece."""

    disk_array: DiskArray
    rows: np.ndarray | None = None  # each stored number's token, if the corpus was stored before its vocabulary

    def __len__(self) -> int:
        return len(self.disk_array)

    def windows(self, starts: np.ndarray, size: int) -> np.ndarray:
        """Return (B, size) tokens from each of the starts. A window wraps around at the corpus's end."""
        starts = starts % len(self)
        stored = np.empty((len(starts), size), np.int64)
        for window, start in zip(stored, starts.tolist(), strict=True):
            part = self.disk_array.read(start, size)
            window[: len(part)] = part
            if len(part) < size:
                window[len(part) :] = self.disk_array.read(0, size - len(part))
        return stored if self.rows is None else self.rows[stored]


def _no_augmentation(ids: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return ids


@dataclass(frozen=True)
class LanguageDataset:
    settings: LanguageSettings
    tokens: Tokens
    counts: np.ndarray  # (V,) how often training reads each token
    fingerprint: str
    dev_size: int  # in tokens
    finish: Callable[[dict[str, np.ndarray], dict[str, Graph]], Bundle]  # the model with these parts, scored on dev
    inherited: dict[str, np.ndarray]  # the weights of --from
    is_running: bool = False  # The state carries on from line to line.
    augment: Callable[[np.ndarray, np.random.Generator], np.ndarray] = _no_augmentation
