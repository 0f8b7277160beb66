"""The featurizer of time series: standardised windows, and random convolutions for the linear model."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged, starts_of
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer, check_lengths
from seqwise.features.windows import windows

_SPACINGS = 12
_TAPS = 7
# for each spacing. Word k also says which of k parts of the series it is in.
_WORDS = 3
_BITS = 10
_LEVEL_BITS = 2  # The other filters add up to zero, and so see only a window's shape.
# in a series
_USUAL_WINDOWS = 256
_FEWEST_WINDOWS = 16
_MOST_WINDOWS = 4096
_ALL_WINDOWS = 100_000  # of up to 8 channels. With many more, the network learns better filters of its own.
_GRAIN = 2**16  # Whole numbers multiply exactly, so no sign depends on the batch.

_STEPS = 50  # A typical series is read in about this many windows.
_NOISE = 0.2  # in standard deviations
_LARGEST = 20.0
_OPTIONAL = 0.05  # A channel that this share of the training series lacks is one that the model can do without.

log = logging.getLogger(__name__)


class RandomConvFeatures(NamedTuple):
    filters: np.ndarray  # (spacings, 2, taps * channels, words * bits) for the values, and for their changes
    spacings: np.ndarray  # steps between taps
    hop: np.ndarray  # () steps between windows

    @classmethod
    def fit(cls, lengths: list[int], channels: int) -> Self | None:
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
        values = np.rint(batch.values * _GRAIN, dtype=float)
        segment_ids = batch.segment_ids()
        hops = np.maximum(self.hop, -(-batch.lengths // _MOST_WINDOWS))
        centres = np.flatnonzero(batch.positions() % hops[segment_ids] == 0)[:, None]  # (N, 1)
        segment_ids = segment_ids[centres]
        first = starts_of(batch.lengths)[segment_ids]
        lengths = batch.lengths[segment_ids]
        # (N, words)
        last = first + lengths - 1
        parts = (centres - first) * np.arange(1, _WORDS + 1) // lengths
        found: list[tuple[np.ndarray, np.ndarray]] = []
        for spacing, both_filters in zip(self.spacings, self.filters, strict=True):
            taps = (centres + spacing * (np.arange(_TAPS) - _TAPS // 2)).clip(first, last)  # (N, taps)
            windows = values[taps], values[np.minimum(taps + 1, last)] - values[taps]
            for window, filters in zip(windows, both_filters, strict=True):
                signs = (window.reshape(-1, len(filters)) @ filters > 0).reshape(-1, _WORDS, _BITS)
                kinds = (len(found) * _WORDS + np.arange(_WORDS)) * _WORDS + parts
                found.append((((kinds << _BITS) + signs @ (1 << np.arange(_BITS))).ravel(), segment_ids.repeat(_WORDS)))
        return found


def as_series(item: Any, place: str) -> np.ndarray:
    """(T, channels), with any gaps filled in along a straight line. A channel with no values at all stays NaN."""
    try:
        values = np.array(item, float) if not isinstance(item, str) else np.empty(())
    except (TypeError, ValueError):
        values = np.empty(())
    if values.ndim not in (1, 2):
        raise InputError(
            f"{place}: found {str(item)[:60]!r}, but this model reads series: a .ts file, a table with an id "
            "column, or in Python an array of shape (steps, channels)."
        )
    values = values[:, None] if values.ndim == 1 else values
    for channel in values.T if not np.isfinite(values).all() else ():
        known = np.isfinite(channel)
        channel[:] = np.interp(np.arange(len(known)), known.nonzero()[0], channel[known]) if known.any() else np.nan
    return values


@dataclass(frozen=True)
class SeriesFeaturizer(Featurizer):
    unit = "steps"

    means: list[float]
    deviations: list[float]
    stride: int
    shapes: RandomConvFeatures | None = None
    names: Sequence[str] = ()  # of the channels, if they were a table's columns
    optional: Sequence[int] = ()

    @classmethod
    def fit(cls, series: Sequence[np.ndarray]) -> Self:
        fitting = [one for one in series if one.shape[1] == series[0].shape[1]]
        values = np.ma.masked_invalid(np.concatenate(fitting))
        lacking = np.mean([np.isnan(one).all(0) for one in fitting if len(one)] or [[]], 0)
        deviations = values.std(0).filled(0)
        lengths = list(map(len, series))
        stride = int(np.clip(np.median(lengths) // _STEPS, 1, 64))
        shapes = RandomConvFeatures.fit(lengths, len(deviations))
        return cls(
            means=values.mean(0).filled(0).tolist(),
            deviations=np.where(deviations, deviations, 1).tolist(),
            stride=stride,
            shapes=shapes,
            optional=np.flatnonzero(lacking >= _OPTIONAL).tolist(),
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        parts = [
            bundle.weights[key] for name in RandomConvFeatures._fields if (key := f"shapes.{name}") in bundle.weights
        ]
        names = bundle.preprocessor["columns"].get("channels", ())
        return cls(**saved, shapes=RandomConvFeatures(*parts) if parts else None, names=names)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("shapes", "names")}

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"shapes.{name}": part for name, part in self.shapes._asdict().items()} if self.shapes else {}

    def checked(self, item: Any, place: str) -> np.ndarray:
        values = as_series(item, place)
        if len(values) and values.shape[1] != len(self.means):
            raise InputError(
                f"{place}: the series has {values.shape[1]} channels, but the model's have {len(self.means)}. "
                "In Python, give arrays of shape (steps, channels)."
            )
        values = values.reshape(-1, len(self.means))
        empty = np.flatnonzero(np.isnan(values[:1]).any(0)).tolist()
        if len(empty) == len(self.means) or not set(empty).issubset(self.optional):
            names = [repr(self.names[channel]) if self.names else f"number {channel + 1}" for channel in empty]
            log.warning(
                "%s: the series has no value in the channel %s, so it counts as empty.", place, " or ".join(names)
            )
            return values[:0]
        return values

    def encode(self, items: Sequence[np.ndarray]) -> Ragged:
        values, lengths = check_lengths(Ragged.of(items), self.unit)
        scaled = np.nan_to_num((values.clip(-1e100, 1e100) - self.means) / self.deviations).clip(-_LARGEST, _LARGEST)
        return Ragged(scaled.astype(np.float32), lengths)

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        if random is not None:
            batch = Ragged(
                batch.values + _NOISE * random.standard_normal(batch.values.shape, np.float32), batch.lengths
            )
        return windows(batch, 3 * self.stride, self.stride), 1

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        return self.shapes.words(batch) if self.shapes else []
