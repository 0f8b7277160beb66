"""The trainer for kernels that update shared tables from every thread, without locks or autograd."""

import math
from concurrent.futures import Executor
from typing import Protocol

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.data.disk_array import DiskArray
from seqwise.kernels.buffers import aligned_empty
from seqwise.kernels.simd import LANES
from seqwise.tasks.embed.dataset import Dataset
from seqwise.training.trainer import Loss, Trainer, diverged

_PIECES_PER_STEP = 64  # Threads take pieces as they become free.
_LEAST_STEPS = 20  # in an epoch, so that the learning rate falls smoothly
_STEP_WORK = 3e9  # multiply-adds: a tenth of a second or so, so that Ctrl-C and --minutes act promptly
_LEAST_ITEMS = 1000  # in a step or a piece, where the work allows, so that overheads stay small


class Method(Protocol):
    """A way to learn word vectors, which any number of threads may run at once."""

    unit: str
    items: DiskArray
    work_per_item: float  # about how many multiply-adds
    tables: dict[str, np.ndarray]  # views of all that it learns

    def learn(self, items: np.ndarray, rate: float, seed: int) -> tuple[float, int]:
        """Learn from these items, and return their summed loss and its number of terms."""

    def vectors(self) -> np.ndarray: ...


class HogwildTrainer(Trainer):
    def __init__(self, method: Method, dataset: Dataset, pool: Executor, clock: Clock) -> None:
        self.method = method
        self.dataset = dataset
        self.pool = pool
        size = len(method.items)
        most_by_work = _STEP_WORK / method.work_per_item
        most_by_size = max(size / _LEAST_STEPS, _LEAST_ITEMS)
        per_step = max(1, min(most_by_work, most_by_size))
        smallest_piece = min(per_step / 2, _LEAST_ITEMS)
        self._piece = math.ceil(max(per_step / _PIECES_PER_STEP, smallest_piece))
        self._piece = math.ceil(max(per_step / _PIECES_PER_STEP, min(per_step / 2, 1000)))
        self._starts = np.arange(0, size, self._piece)
        self.plan = dataset.plan(method.unit, min(len(self._starts), math.ceil(size / per_step)))
        self._epoch = -1
        self._steps: list[np.ndarray] = []
        with clock.compiling():
            method.learn(method.items.read(0, 0), 0.0, 0)

    def step(self, index: int, progress: float) -> Loss:
        settings = self.dataset.settings
        assert settings.learning_rate is not None
        epoch, position = divmod(index, self.plan.steps_per_epoch)
        if epoch != self._epoch:  # Pieces come in a new order each epoch, so a corpus sorted by topic does no harm.
            order = np.random.default_rng([settings.seed, epoch]).permutation(self._starts)
            self._epoch = epoch
            self._steps = np.array_split(order, self.plan.steps_per_epoch)
        starts = self._steps[position].tolist()
        rate = settings.learning_rate * (1 - progress)
        seeds = np.random.default_rng([settings.seed, epoch, position]).integers(2**63, size=len(starts)).tolist()

        def learn_piece(start: int, seed: int) -> tuple[float, int]:
            return self.method.learn(self.method.items.read(start, self._piece), rate, seed)

        results = list(self.pool.map(learn_piece, starts, seeds))
        total = sum(loss for loss, _ in results)
        terms = sum(count for _, count in results)
        if not math.isfinite(total):  # The tables are already spoilt, so the step cannot be skipped.
            raise diverged(index + 1)
        items_read = sum(min(self._piece, len(self.method.items) - start) for start in starts)
        return Loss(total, terms, items_read)

    def snapshot(self) -> Bundle:
        return self.dataset.bundle(self.method.vectors())

    def state(self) -> dict[str, np.ndarray]:
        return self.method.tables

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, table in self.state().items():
            table[:] = state[name]


def vector_tables(dataset: Dataset, scales: tuple[float, float], spare: int = 0) -> np.ndarray:
    """Return two tables of small random vectors, (2, V + spare, D), with rows padded by zeros to whole vectors."""
    dim = dataset.settings.dim
    words = len(dataset.corpus.words)
    random = np.random.default_rng(dataset.settings.seed)
    assert dim is not None
    padded_dim = math.ceil(dim / LANES) * LANES
    tables = aligned_empty(2, words + spare, padded_dim)
    tables.fill(0)
    for table, scale in zip(tables, scales, strict=True):
        if scale:
            rows = random.random(dtype=np.float32, out=table[:words])
            rows -= 0.5
            rows *= 2 * scale / dim
            rows[:, dim:] = 0
    return tables
