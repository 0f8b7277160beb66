"""The featurizer of time series: standardised windows, and random convolutions for the linear model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged
from seqwise.errors import InputError
from seqwise.features.featurizer import Featurizer, check_lengths
from seqwise.features.random_convolutions import RandomConvFeatures
from seqwise.features.windows import windows

_USUAL_WINDOWS = 50  # The network reads a typical series in about this many windows.
_LONGEST_STRIDE = 64
_STRIDES_PER_WINDOW = 3
_NOISE = 0.2  # standard deviations, added in training
_MAX_STANDARDISED = 20.0  # standard deviations
_MAX_RAW = 1e100  # Standardising a larger value could overflow.
_OPTIONAL_SHARE = 0.05  # A channel that this share of the training series lacks is one that the model can do without.
_ARRAY_PREFIX = "shapes."  # of the random convolutions, among a model's weights

log = logging.getLogger(__name__)


def as_series(item: Any, place: str) -> np.ndarray:
    """Return (T, channels), with gaps filled by linear interpolation. A channel with no values at all stays NaN."""
    values = _as_numbers(item)
    if values is None or values.ndim not in (1, 2):
        raise InputError(
            f"{place}: found {str(item)[:60]!r}, but this model reads series: a .ts file, a table with an id "
            "column, or in Python an array of shape (steps, channels)."
        )
    if values.ndim == 1:
        values = values[:, None]
    if not np.isfinite(values).all():
        for channel in values.T:
            _fill_gaps(channel)
    return values


def _as_numbers(item: Any) -> np.ndarray | None:
    if isinstance(item, str):
        return None
    try:
        return np.array(item, float)
    except (TypeError, ValueError):
        return None


def _fill_gaps(channel: np.ndarray) -> None:
    known = np.flatnonzero(np.isfinite(channel))
    if len(known):
        channel[:] = np.interp(np.arange(len(channel)), known, channel[known])
    else:
        channel[:] = np.nan


@dataclass(frozen=True)
class SeriesFeaturizer(Featurizer):
    unit = "steps"

    means: list[float]
    deviations: list[float]
    stride: int
    convolutions: RandomConvFeatures | None = None
    names: Sequence[str] = ()  # of the channels, if they were a table's columns
    optional: Sequence[int] = ()  # the channels that a series may lack

    @classmethod
    def fit(cls, series: Sequence[np.ndarray]) -> Self:
        channels = series[0].shape[1]
        matching = [one for one in series if one.shape[1] == channels]  # `checked` refuses the others.
        values = np.ma.masked_invalid(np.concatenate(matching))
        deviations = values.std(0).filled(0)
        lengths = list(map(len, series))
        stride = np.clip(np.median(lengths) // _USUAL_WINDOWS, 1, _LONGEST_STRIDE)
        return cls(
            means=values.mean(0).filled(0).tolist(),
            deviations=np.where(deviations == 0, 1, deviations).tolist(),
            stride=int(stride),
            convolutions=RandomConvFeatures.fit(lengths, channels),
            optional=_often_missing_channels(matching),
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        keys = [_ARRAY_PREFIX + name for name in RandomConvFeatures._fields]
        arrays = [bundle.weights[key] for key in keys if key in bundle.weights]
        convolutions = RandomConvFeatures(*arrays) if arrays else None
        names = bundle.preprocessor["columns"].get("channels", ())
        return cls(**saved, convolutions=convolutions, names=names)

    def to_dict(self) -> dict[str, Any]:
        return {"means": self.means, "deviations": self.deviations, "stride": self.stride, "optional": self.optional}

    def arrays(self) -> dict[str, np.ndarray]:
        if self.convolutions is None:
            return {}
        return {_ARRAY_PREFIX + name: array for name, array in self.convolutions._asdict().items()}

    def check(self, item: Any, place: str) -> np.ndarray:
        values = as_series(item, place)
        channels = len(self.means)
        if len(values) and values.shape[1] != channels:
            raise InputError(
                f"{place}: the series has {values.shape[1]} channels, but the model's have {channels}. "
                "In Python, give arrays of shape (steps, channels)."
            )
        values = values.reshape(-1, channels)
        # Gaps have been filled, so a channel that starts with NaN has no values.
        missing = np.flatnonzero(np.isnan(values[:1]).any(0)).tolist()
        lacks_required = not set(missing).issubset(self.optional)
        if lacks_required or len(missing) == channels:
            names = " or ".join(map(self._channel_name, missing))
            log.warning("%s: the series has no value in the channel %s, so it counts as empty.", place, names)
            return values[:0]
        return values

    def encode(self, items: Sequence[np.ndarray]) -> Ragged:
        values, lengths = Ragged.of(items)
        check_lengths(lengths, self.unit)
        standardised = (values.clip(-_MAX_RAW, _MAX_RAW) - self.means) / self.deviations
        standardised = np.nan_to_num(standardised)  # A missing channel is at its mean.
        standardised = standardised.clip(-_MAX_STANDARDISED, _MAX_STANDARDISED)
        return Ragged(standardised.astype(np.float32), lengths)

    def steps(self, batch: Ragged, random: np.random.Generator | None = None) -> tuple[Ragged, int]:
        if random is not None:
            noise = _NOISE * random.standard_normal(batch.values.shape, np.float32)
            batch = Ragged(batch.values + noise, batch.lengths)
        return windows(batch, _STRIDES_PER_WINDOW * self.stride, self.stride), 1

    def ngrams(self, batch: Ragged) -> list[tuple[np.ndarray, np.ndarray]]:
        if self.convolutions is None:
            return []
        return self.convolutions.words(batch)

    def _channel_name(self, channel: int) -> str:
        return repr(self.names[channel]) if self.names else f"number {channel + 1}"


def _often_missing_channels(series: Sequence[np.ndarray]) -> list[int]:
    is_missing = [np.isnan(one).all(0) for one in series if len(one)]  # (B, channels)
    if not is_missing:
        return []
    missing_shares = np.mean(is_missing, 0)
    return np.flatnonzero(missing_shares >= _OPTIONAL_SHARE).tolist()
