"""Which examples a model has learned, so that a model that goes on from it is never scored on them."""

import zlib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

_BITS = "learned.bits"  # among a model's arrays
_COUNT = "learned.count"
_BITS_PER_EXAMPLE = 16
_MOST_BITS = 1 << 25


@dataclass(frozen=True)
class SeenExamples:
    """A Bloom filter with one hash. It never misses a learned example, but it also claims about 5% of all others.

    That is on purpose: the filter cannot be searched for what the examples said.
    """

    bits: np.ndarray  # Their number is a power of two.
    count: int  # of the examples

    @classmethod
    def nothing(cls) -> Self:
        return cls(np.zeros(8, bool), 0)

    @classmethod
    def anything(cls, count: int) -> Self:
        """Return the filter of a model that did not record its examples, and so may have learned any."""
        return cls(np.ones(8, bool), count)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self | None:
        if _BITS not in arrays:
            return None
        return cls(np.unpackbits(arrays[_BITS]).view(bool), int(arrays[_COUNT]))

    @property
    def false_share(self) -> float:
        """Return the share of new examples that is taken for learned."""
        return float(self.bits.mean())

    def has(self, hashes: np.ndarray) -> np.ndarray:
        return self.bits[hashes % len(self.bits)]

    def adding(self, hashes: np.ndarray) -> Self:
        """Return the filter with these examples too, enlarged to hold them."""
        next_power_of_two = 1 << (_BITS_PER_EXAMPLE * len(hashes)).bit_length()
        size = min(next_power_of_two, _MOST_BITS)
        bits = np.tile(self.bits, max(1, size // len(self.bits)))  # Every old hash still finds its bit in a copy.
        bits[hashes % len(bits)] = True
        count = self.count + np.count_nonzero(~self.has(hashes))
        return type(self)(bits, max(int(count), len(hashes)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {_BITS: np.packbits(self.bits), _COUNT: np.array(self.count)}


def hashes_of(inputs: Iterable[Hashable]) -> np.ndarray:
    """Return a hash of each input that, unlike Python's own, is the same in every process."""
    return np.fromiter((zlib.crc32(str(one).encode(errors="replace")) for one in inputs), np.uint32)
