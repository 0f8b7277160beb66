"""Random convolutions, which turn a time series into a bag of words for the linear model.

A word is the signs of several random filters on one window, together with the part of the series that the window is in.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from seqwise.data.batches import Ragged, starts_of

_SPACINGS = 12  # dilations, from 1 to that at which a filter spans the median series
_TAPS = 7
_MAX_WEIGHT = 8  # of a tap, as it is drawn
_WORDS = 3  # for each spacing. Word k also says which of k parts of the series it is in.
_BITS = 10  # filters in a word
_LEVEL_BITS = 2  # The other filters add up to zero, and so see only a window's shape.
_FIXED_POINT_SCALE = 2**16  # Whole numbers multiply exactly, so no sign depends on the batch.

# Windows in one series.
_USUAL_WINDOWS = 256
_FEWEST_WINDOWS = 16
_MOST_WINDOWS = 4096
# Windows in all the training series. With many more, the network learns better filters of its own.
_TOTAL_WINDOWS = 100_000
_CHANNELS_PER_WINDOW = 8  # A window with more channels counts as several towards that total.


class RandomConvFeatures(NamedTuple):
    filters: np.ndarray  # (spacings, 2, taps * channels, words * bits) for the values, and for their changes
    spacings: np.ndarray  # steps between taps
    hop: np.ndarray  # () steps between windows

    @classmethod
    def fit(cls, lengths: list[int], channels: int) -> Self | None:
        """Draw filters for series of these lengths, or return None if there is too much data for them to help."""
        usual_length = max(np.median(lengths), 1)
        total_cost = sum(lengths) * max(channels / _CHANNELS_PER_WINDOW, 1)
        hop = math.ceil(max(usual_length / _USUAL_WINDOWS, total_cost / _TOTAL_WINDOWS))
        longest_hop = max(usual_length / _FEWEST_WINDOWS, 1)
        if hop > longest_hop:
            return None

        shape = (_SPACINGS, 2, _TAPS, channels, _WORDS, _BITS)
        drawn = np.random.default_rng(0).integers(-_MAX_WEIGHT, _MAX_WEIGHT + 1, shape)
        filters = _TAPS * drawn  # The mean over the taps is then a whole number.
        filters[..., _LEVEL_BITS:] -= drawn[..., _LEVEL_BITS:].sum(2, keepdims=True)
        filters = filters.reshape(_SPACINGS, 2, -1, _WORDS * _BITS).astype(np.int8)

        widest_spacing = max(usual_length / (_TAPS - 1), 1)
        spacings = np.geomspace(1, widest_spacing, _SPACINGS).astype(np.int64)
        return cls(filters, spacings, np.array(hop))

    def words(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each bank of filters, return a number for each word, and the series that each word is in."""
        values = np.rint(batch.values * _FIXED_POINT_SCALE, dtype=float)
        centres, segment_ids = self._window_centres(batch)  # (N, 1) each
        lengths = batch.lengths[segment_ids]
        first = starts_of(batch.lengths)[segment_ids]
        last = first + lengths - 1
        parts = (centres - first) * np.arange(1, _WORDS + 1) // lengths  # (N, words)
        tap_offsets = np.arange(_TAPS) - _TAPS // 2
        bit_values = 1 << np.arange(_BITS)

        found: list[tuple[np.ndarray, np.ndarray]] = []
        for spacing, filter_banks in zip(self.spacings, self.filters, strict=True):
            taps = (centres + spacing * tap_offsets).clip(first, last)  # (N, taps)
            levels = values[taps]
            changes = values[np.minimum(taps + 1, last)] - levels
            for windows, filters in zip((levels, changes), filter_banks, strict=True):
                is_positive = windows.reshape(-1, len(filters)) @ filters > 0
                signs = is_positive.reshape(-1, _WORDS, _BITS) @ bit_values  # (N, words)
                # The bits above the signs say which bank, which of its words and which part of the series.
                bank = len(found)
                kinds = (bank * _WORDS + np.arange(_WORDS)) * _WORDS + parts
                words = (kinds << _BITS) + signs
                found.append((words.ravel(), segment_ids.repeat(_WORDS)))
        return found

    def _window_centres(self, batch: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Return the row at the centre of each window, and the series that it is in, both as (N, 1)."""
        segment_ids = batch.segment_ids()
        shortest_hops = (batch.lengths + _MOST_WINDOWS - 1) // _MOST_WINDOWS
        hops = np.maximum(self.hop, shortest_hops)
        is_centre = batch.positions() % hops[segment_ids] == 0
        centres = np.flatnonzero(is_centre)[:, None]
        return centres, segment_ids[centres]
