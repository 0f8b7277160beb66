"""GloVe: count co-occurrences through the disk, and set the kernel up to fit them."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from seqwise.data.disk_array import DiskArray
from seqwise.kernels import glove as kernel
from seqwise.tasks.embed.dataset import Dataset
from seqwise.tasks.embed.hogwild import vector_tables

RUN_KEYS = 1 << 23  # pairs that a thread sorts at once
_MOST_SORTERS = 4  # Each holds about 200 MB.
_WORK_PER_DIMENSION = 20.0  # multiply-adds for a pair, roughly

log = logging.getLogger(__name__)


def count_pairs(text: DiskArray, window: int, x_max: float, threads: int, pairs: DiskArray) -> None:
    """Append every pair of neighbouring words to `pairs`, with its target and weight.

    This is an external merge sort. Stretches of text become sorted runs on disk, which merge one range of keys at
    a time.
    """
    stretch = max(1, RUN_KEYS // window)
    starts = range(0, len(text), stretch)
    edges = np.linspace(0, 2**kernel.KEY_BITS, 2 * len(starts) + 1).astype(np.int64)

    with DiskArray(kernel.COUNT) as runs, ThreadPoolExecutor(min(threads, _MOST_SORTERS)) as pool:

        def write_run(start: int) -> np.ndarray:
            """Write one sorted run, and return where each range of keys begins on disk."""
            overlap = min(start, window)
            words = text.read(start - overlap, stretch + overlap)
            keys = np.empty(len(words) * window, np.uint64)
            keys = keys[: kernel.list_pairs(words, overlap, window, keys)]
            keys.sort()
            totals = np.empty(len(keys), kernel.COUNT)
            totals = totals[: kernel.total_pairs(keys, totals)]
            return runs.append(totals) + totals["key"].searchsorted(edges)

        def merge(part: int) -> np.ndarray:
            """Return the pairs in one range of keys, summed over the runs."""
            spans = bounds[:, part : part + 2].tolist()
            totals = np.concatenate([runs.read(start, end - start) for start, end in spans])
            keys = np.ascontiguousarray(totals["key"])
            order = keys.argsort(kind="stable")
            keys = keys[order]
            firsts = np.flatnonzero(np.diff(keys, prepend=-1))
            merged = np.empty(len(firsts), kernel.PAIR)
            counts = np.add.reduceat(totals["count"][order], firsts, dtype=float)
            kernel.weigh_pairs(keys[firsts], counts, x_max, merged)
            return merged

        bounds = np.stack(list(pool.map(write_run, starts)))
        parts = range(len(edges) - 1)
        for first in parts[::_MOST_SORTERS]:  # A few at a time, so that results cannot pile up in memory.
            for merged in pool.map(merge, parts[first : first + _MOST_SORTERS]):
                pairs.append(merged)


class GloVe:
    """GloVe's tables and pairs, as a Method for the HogwildTrainer."""

    unit = "pairs"

    def __init__(self, dataset: Dataset, pairs: DiskArray, threads: int) -> None:
        settings = dataset.settings
        assert settings.window and settings.x_max and settings.dim
        count_pairs(dataset.corpus.text, settings.window, settings.x_max, threads, pairs)
        log.info("Counted %s different pairs of neighbours.", f"{len(pairs):,}")
        self.items = pairs
        self._dim = settings.dim
        self._vectors = vector_tables(dataset, (0.5, 0.5))
        for table in self._vectors:
            dataset.inherit(table, share=0.5)
        first_extras = np.array([0, 1, 1, 0], np.float32)  # the bias, AdaGrad's two sums of squares, and padding
        self._extras = np.tile(first_extras, (2, len(dataset.corpus.words), 1))
        self.tables = {"vectors": self._vectors[..., : self._dim], "extras": self._extras}
        self.work_per_item = _WORK_PER_DIMENSION * self._vectors.shape[2]

    def learn(self, items: np.ndarray, rate: float, seed: int) -> tuple[float, int]:
        return kernel.learn_pairs(items, self._vectors, self._extras, self._dim, rate)

    def vectors(self) -> np.ndarray:
        return self.tables["vectors"].sum(0)
