"""The front end for time series."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqwise.data.batches import Ragged
from seqwise.data.frames import windows
from seqwise.errors import InputError
from seqwise.runtime.bundle import Bundle
from seqwise.tasks.classify.front_end import FrontEnd, check_lengths
from seqwise.tasks.classify.shapes import Shapes

_STEPS = 50  # A typical series is read in about this many windows.
_NOISE = 0.2  # in standard deviations
_LARGEST = 20.0
_OPTIONAL = 0.05  # A channel that this share of the training series lacks is one that the model can do without.

log = logging.getLogger(__name__)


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
class Series(FrontEnd):
    unit = "steps"

    means: list[float]
    deviations: list[float]
    stride: int
    shapes: Shapes | None = None
    names: Sequence[str] = ()  # of the channels, if they were a table's columns
    optional: Sequence[int] = ()

    @classmethod
    def suiting(cls, series: Sequence[np.ndarray]) -> Self:
        fitting = [one for one in series if one.shape[1] == series[0].shape[1]]
        values = np.ma.masked_invalid(np.concatenate(fitting))
        lacking = np.mean([np.isnan(one).all(0) for one in fitting if len(one)] or [[]], 0)
        deviations = values.std(0).filled(0)
        lengths = list(map(len, series))
        stride, shapes = int(np.clip(np.median(lengths) // _STEPS, 1, 64)), Shapes.suiting(lengths, len(deviations))
        return cls(
            means=values.mean(0).filled(0).tolist(),
            deviations=np.where(deviations, deviations, 1).tolist(),
            stride=stride,
            shapes=shapes,
            optional=np.flatnonzero(lacking >= _OPTIONAL).tolist(),
        )

    @classmethod
    def restored(cls, bundle: Bundle, threads: int | None) -> Self:
        parts = [bundle.weights[key] for name in Shapes._fields if (key := f"shapes.{name}") in bundle.weights]
        names = bundle.preparation["columns"].get("channels", ())
        return cls(**bundle.preparation["front_end"], shapes=Shapes(*parts) if parts else None, names=names)

    def saved(self) -> dict[str, Any]:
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
