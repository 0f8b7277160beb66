"""Set up skip-gram or CBOW for the kernel."""

from queue import SimpleQueue

import numpy as np

from seqwise.kernels import word2vec as kernel
from seqwise.kernels.sampling_tables import CERTAIN, alias_table, huffman_paths
from seqwise.kernels.word2vec import Tables, Word2VecConfig, scratch_for
from seqwise.tasks.embed.dataset import Dataset
from seqwise.tasks.embed.hogwild import vector_tables

_PRIVATE_NODES = 255  # at the top of the Huffman tree, of which each thread has a copy
_NOISE_POWER = 0.75  # Negatives are drawn in proportion to their counts to this power.
_WORK_OVERHEAD = 5.0  # multiply-adds for each dimension of a target, roughly, besides those of skip-gram's window
_LAYERS = {"negative": kernel.NEGATIVE, "hierarchical": kernel.HIERARCHICAL, "softmax": kernel.SOFTMAX}


def keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """Return each word's probability of surviving subsampling.

    This follows word2vec's code and gensim, which keep a little more than the paper's formula.
    """
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    return np.minimum(1, np.sqrt(ratio) + ratio)


class Word2Vec:
    """Word2vec's tables and text, as a Method for the HogwildTrainer."""

    unit = "words"

    def __init__(self, dataset: Dataset, threads: int) -> None:
        settings = dataset.settings
        counts = dataset.corpus.counts
        assert settings.loss and settings.window and settings.sample is not None
        self.items = dataset.corpus.text
        self._config = Word2VecConfig(
            settings.method == "cbow", _LAYERS[settings.loss], settings.window, settings.negative or 0
        )
        self._top = slice(max(0, len(counts) - 1 - _PRIVATE_NODES), len(counts) - 1)
        self._copies = threads if settings.loss == "hierarchical" and threads > 1 else 0
        self._free_copies: SimpleQueue[int] = SimpleQueue()
        for copy in range(self._copies):
            self._free_copies.put(len(counts) + copy * _PRIVATE_NODES - self._top.start)
        inputs, outputs = vector_tables(dataset, (1, 0), spare=self._copies * _PRIVATE_NODES)
        dataset.inherit(inputs)
        self.tables = {
            "inputs": inputs[: len(counts), : settings.dim],
            "outputs": outputs[: len(counts), : settings.dim],
        }

        probabilities = np.append(keep_probabilities(counts, settings.sample), 1)  # Line ends always stay.
        keep = (probabilities * (CERTAIN + 1)).astype(np.uint64)
        starts = np.zeros(1, np.int64)
        paths = np.zeros(0, np.int32)
        if settings.loss == "hierarchical":
            starts, paths = huffman_paths(counts)
        self._tables = Tables(inputs, outputs, keep, alias_table(counts**_NOISE_POWER), starts, paths)
        targets = len(scratch_for(self._tables, self._config).targets)
        work = _WORK_OVERHEAD if self._config.averages else _WORK_OVERHEAD + settings.window
        self.work_per_item = targets * inputs.shape[1] * work

    def learn(self, items: np.ndarray, rate: float, seed: int) -> tuple[float, int]:
        tables = self._tables
        scratch = scratch_for(self._tables, self._config)
        if not self._copies:
            return kernel.learn_text(items, tables, self._config, scratch, rate, seed)
        # Threads that all wrote to the top of the tree would spend their time passing it between their caches.
        top = self._top
        shift = self._free_copies.get()
        own = tables.outputs[top.start + shift : top.stop + shift]
        before = tables.outputs[top].copy()
        own[:] = before
        config = self._config._replace(first_private=top.start, private_shift=shift)
        result = kernel.learn_text(items, tables, config, scratch, rate, seed)
        tables.outputs[top] += (own - before) / self._copies  # Each corrects the same errors, so a sum would overshoot.
        self._free_copies.put(shift)
        return result

    def vectors(self) -> np.ndarray:
        return self.tables["inputs"]
