"""A series' local shapes as words, which give the n-gram path something to count.

A few dozen series are too few for a network to learn filters from, but random ones need no learning. Each window is
read at several spacings, and the signs of ten filters over it spell one word.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from seqwise.data.batches import Ragged, starts_of

_SPACINGS, _TAPS = 12, 7
_WORDS, _BITS = 3, 10  # for each spacing. Word k also says which of k parts of the series it is in.
_LEVEL_BITS = 2  # The other filters add up to zero, and so see only a window's shape.
_USUAL_WINDOWS, _FEWEST_WINDOWS, _MOST_WINDOWS = 256, 16, 4096  # in a series
_ALL_WINDOWS = 100_000  # of up to 8 channels. With many more, the network learns better filters of its own.
_GRAIN = 2**16  # Whole numbers multiply exactly, so no sign depends on the batch.


class Shapes(NamedTuple):
    filters: np.ndarray  # (spacings, 2, taps * channels, words * bits) for the values, and for their changes
    spacings: np.ndarray  # steps between taps
    hop: np.ndarray  # () steps between windows

    @classmethod
    def suiting(cls, lengths: list[int], channels: int) -> Self | None:
        usual = max(np.median(lengths), 1)
        hop = math.ceil(max(usual / _USUAL_WINDOWS, sum(lengths) * max(channels / 8, 1) / _ALL_WINDOWS))
        if hop > max(usual / _FEWEST_WINDOWS, 1):
            return None
        drawn = np.random.default_rng(0).integers(-8, 9, (_SPACINGS, 2, _TAPS, channels, _WORDS, _BITS))
        filters = _TAPS * drawn - drawn.sum(2, keepdims=True) * (np.arange(_BITS) >= _LEVEL_BITS)
        spacings = np.geomspace(1, max(usual / (_TAPS - 1), 1), _SPACINGS).astype(np.int64)
        return cls(filters.reshape(_SPACINGS, 2, -1, _WORDS * _BITS).astype(np.int8), spacings, np.array(hop))

    def words(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        """A number for each word, and the series that it is in."""
        values, owners = np.rint(batch.values * _GRAIN, dtype=float), batch.owners()
        hops = np.maximum(self.hop, -(-batch.lengths // _MOST_WINDOWS))
        centres = np.flatnonzero(batch.places() % hops[owners] == 0)[:, None]  # (N, 1)
        owners = owners[centres]
        first, lengths = starts_of(batch.lengths)[owners], batch.lengths[owners]
        last, parts = first + lengths - 1, (centres - first) * np.arange(1, _WORDS + 1) // lengths  # (N, words)
        found: list[tuple[np.ndarray, np.ndarray]] = []
        for spacing, both_filters in zip(self.spacings, self.filters, strict=True):
            taps = (centres + spacing * (np.arange(_TAPS) - _TAPS // 2)).clip(first, last)  # (N, taps)
            windows = values[taps], values[np.minimum(taps + 1, last)] - values[taps]
            for window, filters in zip(windows, both_filters, strict=True):
                signs = (window.reshape(-1, len(filters)) @ filters > 0).reshape(-1, _WORDS, _BITS)
                kinds = (len(found) * _WORDS + np.arange(_WORDS)) * _WORDS + parts
                found.append((((kinds << _BITS) + signs @ (1 << np.arange(_BITS))).ravel(), owners.repeat(_WORDS)))
        return found
