"""The n-gram path: a linear model beside the network, which small data cannot overfit as easily."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seqwise.data.batches import Ragged, starts_of

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Found = Sequence[tuple[np.ndarray, np.ndarray]]  # hashes, and the input that each is in


def hashed_ngrams(ids: Ragged, sizes: Iterable[int], salt: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each size, the 64-bit hashes of the runs of that many known ids, and the sequence that each is in."""
    sizes, values, owners = list(sizes), ids.values.astype(np.uint64), ids.owners()
    hashes, is_whole, found = np.full(len(values), salt + 1, np.uint64), np.ones(len(values), bool), []
    for size in range(1, max(sizes) + 1):
        last = values[size - 1 :]
        hashes = (hashes[: len(last)] * _MULTIPLIER + last) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        is_whole = is_whole[: len(last)] & (last > 0) & (owners[size - 1 :] == owners[: len(last)])
        if size in sizes:
            found.append((hashes[is_whole].view(np.int64), owners[: len(last)][is_whole]))
    return found


class NgramPath(NamedTuple):
    """An input's scores are the sum of its distinct n-grams' weights over the root of their number, plus a bias."""

    hashes: np.ndarray  # (V,) sorted
    weights: np.ndarray  # (V + 1, K), with the bias last

    @classmethod
    def restored(cls, weights: dict[str, np.ndarray]) -> "NgramPath":
        return cls(weights["ngrams.hashes"], weights["ngrams.weights"])

    def arrays(self) -> dict[str, np.ndarray]:
        return {"ngrams.hashes": self.hashes, "ngrams.weights": self.weights}

    def bags(self, found: Found, count: int) -> Ragged:
        """For each of `count` inputs, the rows of its distinct, known n-grams."""
        size, codes = len(self.hashes), [np.zeros(0, np.int64)]
        for hashes, owners in found if size else ():
            order = hashes.argsort()  # A search in order stays in the cache.
            rows = self.hashes.searchsorted(hashes[order]).clip(max=size - 1)
            codes.append((owners[order] * size + rows)[self.hashes[rows] == hashes[order]])
        ordered = np.sort(np.concatenate(codes))
        owners, rows = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], max(size, 1))
        return Ragged(rows.astype(np.int32), np.bincount(owners, minlength=count))

    def scores(self, bags: Ragged) -> np.ndarray:
        sums, filled = np.zeros((len(bags.lengths), self.weights.shape[1]), np.float32), bags.lengths > 0
        if filled.any():
            sums[filled] = np.add.reduceat(
                self.weights.take(bags.values, 0), starts_of(bags.lengths)[filled], dtype=np.float32
            )
        return sums / np.sqrt(bags.lengths.clip(1), dtype=np.float32)[:, None] + self.weights[-1]
