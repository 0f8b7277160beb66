"""Set up skip-gram or CBOW for the kernel."""

from queue import SimpleQueue

import numpy as np

from seqwise.kernels import word2vec as kernel
from seqwise.kernels.sampling_tables import CERTAIN, alias_table, huffman_paths
from seqwise.kernels.word2vec import Recipe, Tables, scratch_for
from seqwise.tasks.embed.course import Course
from seqwise.tasks.embed.lock_free import vector_tables

_PRIVATE_NODES = 255
_LAYERS = {"negative": kernel.NEGATIVE, "hierarchical": kernel.HIERARCHICAL, "softmax": kernel.SOFTMAX}


def keep_chances(counts: np.ndarray, sample: float) -> np.ndarray:
    """Subsampling as word2vec's code and gensim do it, which keeps a little more than the paper's formula."""
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    return np.minimum(1, np.sqrt(ratio) + ratio)


class Word2Vec:
    unit = "words"

    def __init__(self, course: Course, threads: int) -> None:
        settings, counts = course.settings, course.corpus.counts
        assert settings.loss and settings.window and settings.sample is not None
        self.items = course.corpus.text
        self._recipe = Recipe(
            settings.method == "cbow", _LAYERS[settings.loss], settings.window, settings.negative or 0
        )
        self._top = slice(max(0, len(counts) - 1 - _PRIVATE_NODES), len(counts) - 1)
        self._copies = threads if settings.loss == "hierarchical" and threads > 1 else 0
        self._free_copies: SimpleQueue[int] = SimpleQueue()
        for copy in range(self._copies):
            self._free_copies.put(len(counts) + copy * _PRIVATE_NODES - self._top.start)
        inputs, outputs = vector_tables(course, (1, 0), spare=self._copies * _PRIVATE_NODES)
        course.inherit(inputs)
        self.tables = {
            "inputs": inputs[: len(counts), : settings.dim],
            "outputs": outputs[: len(counts), : settings.dim],
        }

        keep = (np.append(keep_chances(counts, settings.sample), 1) * (CERTAIN + 1)).astype(np.uint64)
        starts, paths = np.zeros(1, np.int64), np.zeros(0, np.int32)
        if settings.loss == "hierarchical":
            starts, paths = huffman_paths(counts)
        self._tables = Tables(inputs, outputs, keep, alias_table(counts**0.75), starts, paths)
        targets = len(scratch_for(self._tables, self._recipe).targets)
        self.work_per_item = targets * inputs.shape[1] * (5.0 if self._recipe.averages else settings.window + 5)

    def learn(self, items: np.ndarray, rate: float, seed: int) -> tuple[float, int]:
        tables, scratch = self._tables, scratch_for(self._tables, self._recipe)
        if not self._copies:
            return kernel.learn_text(items, tables, self._recipe, scratch, rate, seed)
        # Threads that all wrote to the top of the tree would spend their time passing it between their caches.
        top, shift = self._top, self._free_copies.get()
        own, before = tables.outputs[top.start + shift : top.stop + shift], tables.outputs[top].copy()
        own[:] = before
        recipe = self._recipe._replace(first_private=top.start, private_shift=shift)
        result = kernel.learn_text(items, tables, recipe, scratch, rate, seed)
        tables.outputs[top] += (own - before) / self._copies  # Each corrects the same errors, so a sum would overshoot.
        self._free_copies.put(shift)
        return result

    def vectors(self) -> np.ndarray:
        return self.tables["inputs"]
