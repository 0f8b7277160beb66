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

_PIECE_WORDS = 64  # consecutive words read from the disk at once

# A batch has as many pieces as give about this many steps in an epoch, within these bounds.
_STEPS_PER_EPOCH = 200
_LEAST_BATCH_PIECES = 2
_MOST_BATCH_PIECES = 32

_NOISE_EXPONENT = 0.75  # as in word2vec


class NplmNetwork(nn.Module):
    """Predicts a word from its context, by a sampled softmax with `negative` draws, or else by the full one."""

    log_noise: Tensor
    cumulative_noise: Tensor

    def __init__(self, counts: np.ndarray, dim: int, context: int, hidden: int, negative: int | None) -> None:
        super().__init__()
        self.negative = negative
        self.embeddings = nn.Parameter(0.01 * torch.randn(len(counts) + 1, dim))  # The last row is a line's edge.
        self.hidden = Dense(context * dim, hidden)
        self.outputs = nn.Parameter(0.01 * torch.randn(len(counts), hidden))
        log_frequencies = np.log(counts / counts.sum())
        self.biases = nn.Parameter(torch.tensor(log_frequencies, dtype=torch.float32)[:, None])
        damped = counts**_NOISE_EXPONENT
        noise = torch.tensor(damped / damped.sum())
        self.register_buffer("log_noise", noise.log().float(), persistent=False)
        self.register_buffer("cumulative_noise", noise.cumsum(0)[:-1], persistent=False)

    def loss(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """Return the summed cross-entropy of `targets` (B,) given `contexts` (B, C)."""
        x = embedding(contexts, self.embeddings, sparse=True).flatten(1)  # (B, C * D)
        hidden = self.hidden(x).tanh()  # (B, H)
        if self.negative is not None:
            return self._sampled_loss(hidden, targets, self.negative)
        logits = product(hidden, self.outputs.T) + self.biases.T  # (B, V)
        return cross_entropy(logits, targets, reduction="sum")

    def _sampled_loss(self, hidden: Tensor, targets: Tensor, negative_count: int) -> Tensor:
        """Score each true word against a few shared draws, each corrected for how often it is drawn."""
        uniform = torch.rand(negative_count).to(self.cumulative_noise)
        negatives = torch.searchsorted(self.cumulative_noise, uniform)
        words = torch.cat([targets, negatives])
        outputs = embedding(words, self.outputs, sparse=True)
        biases = embedding(words, self.biases, sparse=True)[:, 0] - self.log_noise[words]

        batch_size = len(targets)
        true_logits = (hidden * outputs[:batch_size]).sum(1) + biases[:batch_size]  # (B,)
        negative_logits = product(hidden, outputs[batch_size:].T) + biases[batch_size:]  # (B, negative_count)
        is_target = targets[:, None] == negatives
        negative_logits = negative_logits.masked_fill(is_target, -math.inf)
        logits = torch.cat([true_logits[:, None], negative_logits], 1)  # The true word is class 0.
        return cross_entropy(logits, torch.zeros_like(targets), reduction="sum")


def windows(text: np.ndarray, window: int, both_sides: bool, edge: int) -> tuple[np.ndarray, np.ndarray]:
    """Return contexts and targets for all of `text` but `window` words at each end.

    Beyond its target's line, a context holds `edge`.
    """
    width = 2 * window + 1
    spans = np.lib.stride_tricks.sliding_window_view(text, width, axis=-1).reshape(-1, width)
    has_target = spans[:, window] != LINE_END
    spans = spans[has_target].astype(np.int64)
    sides = [spans[:, window - 1 :: -1]]  # Each side runs outwards from the target.
    if both_sides:
        sides.append(spans[:, window + 1 :])
    contexts = []
    for side in sides:
        is_beyond_line = np.minimum.accumulate(side, 1) == LINE_END  # It is less than any word's number.
        contexts.append(np.where(is_beyond_line, edge, side))
    return np.hstack(contexts), spans[:, window]


class NplmModule(TrainingModule):
    network: NplmNetwork
    optimizer_config = OptimizerConfig()

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        settings = dataset.settings
        corpus = dataset.corpus
        assert settings.dim and settings.window and settings.hidden
        self._window = settings.window
        self._both_sides = settings.context == "both"
        context = 2 * settings.window if self._both_sides else settings.window
        self.network = NplmNetwork(corpus.counts, settings.dim, context, settings.hidden, settings.negative)
        dataset.inherit(self.network.embeddings.detach().numpy())
        self._starts = np.arange(0, len(corpus.text), _PIECE_WORDS)
        pieces = len(self._starts)
        batch_pieces = int(np.clip(pieces // _STEPS_PER_EPOCH, _LEAST_BATCH_PIECES, _MOST_BATCH_PIECES))
        self.plan = dataset.plan("words", math.ceil(pieces / batch_pieces))

    def batches(self, random: np.random.Generator) -> list[np.ndarray]:
        return np.array_split(random.permutation(self._starts), self.plan.steps_per_epoch)

    def loss(self, batch: np.ndarray, device: torch.device) -> tuple[Tensor, int]:
        text = np.full((len(batch), _PIECE_WORDS + 2 * self._window), LINE_END)
        for row, start in zip(text, batch.tolist(), strict=True):
            missing = max(0, self._window - start)  # the context that lies before the start of the corpus
            words = self.dataset.corpus.text.read(start - self._window + missing, len(row) - missing)
            row[missing : missing + len(words)] = words
        contexts, targets = windows(text, self._window, self._both_sides, edge=len(self.dataset.corpus.words))
        loss = self.network.loss(torch.from_numpy(contexts).to(device), torch.from_numpy(targets).to(device))
        return loss, len(targets)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.bundle(weights["embeddings"])


def nplm_trainer(dataset: Dataset, clock: Clock) -> contextlib.AbstractContextManager[GradientTrainer]:
    given = dataset.settings
    settings = NetworkSettings(
        seed=given.seed, threads=given.threads, device=given.device, learning_rate=given.learning_rate
    )
    return gradient_trainer(lambda: NplmModule(dataset), settings, clock)
