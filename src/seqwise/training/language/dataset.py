"""What a task gives to have a language model taught, whether its tokens are text or music."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.data.disk_array import DiskArray
from seqwise.training.language.settings import LanguageSettings


@dataclass(frozen=True)
class Tokens:
    """A corpus on disk, in which an END follows each line or piece. It is read as a ring."""

    disk_array: DiskArray
    rows: np.ndarray | None = None  # what the stored numbers stand for, if they were given before the vocabulary was

    def __len__(self) -> int:
        return len(self.disk_array)

    def windows(self, starts: np.ndarray, size: int) -> np.ndarray:
        stored = np.empty((len(starts), size), np.int64)
        for window, start in zip(stored, (starts % len(self)).tolist(), strict=True):
            filled = len(part := self.disk_array.read(start, size))
            window[:filled] = part
            if filled < size:
                window[filled:] = self.disk_array.read(0, size - filled)
        return stored if self.rows is None else self.rows[stored]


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
    vary: Callable[[np.ndarray, np.random.Generator], np.ndarray] = field(default=lambda ids, _: ids)
