"""The neural probabilistic language model: a context's embeddings, one hidden layer, and a softmax over the word."""

import contextlib
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSettings
from seqwise.kernels.words import LINE_END
from seqwise.nn.layers import Dense, product
from seqwise.tasks.embed.dataset import Dataset
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer
from seqwise.training.optimizer import OptimizerConfig

_PIECE = 64  # consecutive words read from the disk at once


class Network(nn.Module):
    noise: Tensor
    cumulative_noise: Tensor

    def __init__(self, counts: np.ndarray, dim: int, context: int, hidden: int, negative: int | None) -> None:
        super().__init__()
        self.negative = negative
        self.embeddings = nn.Parameter(0.01 * torch.randn(len(counts) + 1, dim))  # The last row is a line's edge.
        self.hidden = Dense(context * dim, hidden)
        self.outputs = nn.Parameter(0.01 * torch.randn(len(counts), hidden))
        self.biases = nn.Parameter(torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)[:, None])
        noise = torch.tensor(counts**0.75 / (counts**0.75).sum())
        self.register_buffer("noise", noise.log().float(), persistent=False)
        self.register_buffer("cumulative_noise", noise.cumsum(0)[:-1], persistent=False)

    def loss(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """The summed cross-entropy of `targets` (B,) given `contexts` (B, C)."""
        hidden = self.hidden(embedding(contexts, self.embeddings, sparse=True).flatten(1)).tanh()  # (B, H)
        if self.negative is None:
            return cross_entropy(product(hidden, self.outputs.T) + self.biases.T, targets, reduction="sum")
        # Sampled softmax: the true word against a few shared draws, each corrected for how often it is drawn.
        drawn = torch.searchsorted(self.cumulative_noise, torch.rand(self.negative).to(self.cumulative_noise))
        words = torch.cat([targets, drawn])
        batch = len(targets)
        outputs = embedding(words, self.outputs, sparse=True)
        biases = embedding(words, self.biases, sparse=True)[:, 0] - self.noise[words]
        true = (hidden * outputs[:batch]).sum(1) + biases[:batch]
        false = (product(hidden, outputs[batch:].T) + biases[batch:]).masked_fill(targets[:, None] == drawn, -math.inf)
        return cross_entropy(torch.cat([true[:, None], false], 1), torch.zeros_like(targets), reduction="sum")


def windows(text: np.ndarray, window: int, both_sides: bool, edge: int) -> tuple[np.ndarray, np.ndarray]:
    """Contexts and targets for all of `text` but `window` words at each end. Beyond its line, a context is `edge`."""
    around = np.lib.stride_tricks.sliding_window_view(text, 2 * window + 1, axis=-1).reshape(-1, 2 * window + 1)
    around = around[around[:, window] != LINE_END].astype(np.int64)
    sides = [around[:, window - 1 :: -1], around[:, window + 1 :]][: 1 + both_sides]
    within_line = [np.where(np.minimum.accumulate(side, 1) == LINE_END, edge, side) for side in sides]
    return np.hstack(within_line), around[:, window]


class NplmModule(TrainingModule):
    network: Network
    optimizer_config = OptimizerConfig()

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        settings = dataset.settings
        corpus = dataset.corpus
        assert settings.dim and settings.window and settings.hidden
        self._window = settings.window
        self._both_sides = settings.context == "both"
        context = settings.window * (1 + self._both_sides)
        self.network = Network(corpus.counts, settings.dim, context, settings.hidden, settings.negative)
        dataset.inherit(self.network.embeddings.detach().numpy())
        self._starts = np.arange(0, len(corpus.text), _PIECE)
        pieces = len(self._starts)
        self.plan = dataset.plan("words", math.ceil(pieces / min(32, max(2, pieces // 200))))

    def batches(self, random: np.random.Generator) -> list[np.ndarray]:
        return np.array_split(random.permutation(self._starts), self.plan.steps_per_epoch)

    def loss(self, batch: np.ndarray, device: torch.device) -> tuple[Tensor, int]:
        text = np.full((len(batch), _PIECE + 2 * self._window), LINE_END)
        for row, start in zip(text, batch.tolist(), strict=True):
            missing = max(0, self._window - start)
            words = self.dataset.corpus.text.read(start - self._window + missing, len(row) - missing)
            row[missing : missing + len(words)] = words
        arrays = windows(text, self._window, self._both_sides, edge=len(self.dataset.corpus.words))
        return self.network.loss(*(torch.from_numpy(array).to(device) for array in arrays)), len(arrays[1])

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.bundle(weights["embeddings"])


def nplm_trainer(dataset: Dataset, clock: Clock) -> contextlib.AbstractContextManager[GradientTrainer]:
    given = dataset.settings
    settings = NetworkSettings(
        seed=given.seed, threads=given.threads, device=given.device, learning_rate=given.learning_rate
    )
    return gradient_trainer(lambda: NplmModule(dataset), settings, clock)
