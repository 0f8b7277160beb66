"""The training module of a language model: its batches and its loss."""

import math
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.clock import Clock
from seqwise.features.text.vocabulary import END
from seqwise.nn.embedders.tokens import TiedEmbedding
from seqwise.nn.export import export
from seqwise.nn.language import LanguageNetwork
from seqwise.training.gradient import GradientTrainer, TrainingModule, gradient_trainer, inherit_weights
from seqwise.training.language.dataset import LanguageDataset
from seqwise.training.language.settings import MOST_EPOCHS, default_epochs
from seqwise.training.optimizer import OptimizerConfig
from seqwise.training.trainer import TrainingPlan

# In running text the state is reset at a line's end about once in this many tokens, since `run` and `sample` start so.
_TOKENS_PER_RESET = 2000
_DECAY_EPOCHS = 1.2  # Weight decay makes weights fade in about this many epochs.
# A validation costs some steps to start. Each dev token then costs as much as several in training, and one more for
# every so many entries of the vocabulary, since the softmax is exact.
_VALIDATION_START_STEPS = 10
_DEV_TOKEN_COST = 1.5
_ENTRIES_PER_TOKEN_COST = 4000


class Batch(NamedTuple):
    starts: np.ndarray  # (B,) where each stream starts in this epoch
    step: int  # within the epoch
    seed: int  # of the epoch


def trainer_for(dataset: LanguageDataset, clock: Clock) -> AbstractContextManager[GradientTrainer]:
    return gradient_trainer(lambda: LanguageModule(dataset, clock), dataset.settings, clock)


class LanguageModule(TrainingModule):
    """The corpus is read as parallel streams, a window at a time, and each stream's state carries on to its next.

    Gradients stop at a window's start. Independent lines are the same, with the state set to zero after each.
    """

    network: LanguageNetwork

    def __init__(self, dataset: LanguageDataset, clock: Clock) -> None:
        self.dataset = dataset
        settings = dataset.settings
        assert settings.batch_tokens and settings.window and settings.dim
        token_count = len(dataset.tokens)
        vocabulary_size = len(dataset.counts)
        batch_tokens = min(settings.batch_tokens, token_count)
        self.window = min(settings.window, batch_tokens)
        self.streams = max(1, batch_tokens // self.window)
        self.network = LanguageNetwork(TiedEmbedding(dataset.counts, settings.dim), settings.sizes())
        inherit_weights(self.network, dataset.inherited)
        self.carried = {"state": self.network.recurrent.zero_state(self.streams)}

        steps = math.ceil(token_count / (self.streams * self.window))
        decay_steps = _DECAY_EPOCHS * steps
        self.optimizer_config = OptimizerConfig.with_decay_over(decay_steps, settings, vocabulary_size, table_rate=4)
        dev_token_cost = _DEV_TOKEN_COST + vocabulary_size / _ENTRIES_PER_TOKEN_COST
        self.plan = TrainingPlan(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=default_epochs(token_count, vocabulary_size),
            validation_steps=_VALIDATION_START_STEPS + dataset.dev_size * dev_token_cost / settings.batch_tokens,
            fingerprint=dataset.fingerprint,
            most_epochs=MOST_EPOCHS,
        )
        with clock.compiling():
            self.graphs = self._export()

    def batches(self, random: np.random.Generator) -> list[Batch]:
        token_count = len(self.dataset.tokens)
        offset = random.integers(token_count)
        starts = offset + np.arange(self.streams) * token_count // self.streams
        seed = int(random.integers(2**32))
        return [Batch(starts, step, seed) for step in range(self.plan.steps_per_epoch)]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        starts, step, seed = batch
        ids = self.dataset.tokens.windows(starts + step * self.window, self.window + 1)  # (B, T + 1)
        ids = self.dataset.augment(
            ids, np.random.default_rng(seed)
        )  # A stream is augmented alike all through an epoch.
        random = np.random.default_rng([seed, step])
        inputs = ids[:, :-1].ravel()  # (N,)
        targets = ids[:, 1:].ravel()  # (N,)
        stream_ids, positions = np.divmod(np.arange(len(inputs)), self.window)

        # The network reads segments, each of which runs up to a reset of the state or to its window's end.
        is_reset = self._draw_resets(inputs, random)
        segment_starts = np.flatnonzero(is_reset | (positions == 0))
        lengths = np.diff(segment_starts, append=len(inputs))
        keeps_state = ~is_reset[segment_starts] & (step > 0)  # An epoch starts with no state.
        state = self.carried["state"].to(device)[stream_ids[segment_starts]]
        state = state.where(torch.from_numpy(keeps_state).to(device)[:, None, None], 0)

        candidates = self.network.tokens.sample_candidates(ids.ravel(), random)
        outputs, state = self.network.predict_embeddings(candidates.embed(inputs), torch.from_numpy(lengths), state)
        last_segments = np.flatnonzero((segment_starts + lengths) % self.window == 0)  # of each stream
        self.carried["state"].copy_(state.detach()[last_segments].nan_to_num())
        return candidates.loss(outputs, targets, stream_ids), len(targets)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.finish(weights, self.graphs)

    def _draw_resets(self, inputs: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return whether the state is zeroed before each input: at every END, or in running text at a few."""
        is_end = inputs == END
        if not self.dataset.is_running:
            return is_end
        lines_per_reset = self.network.tokens.shares[END] * _TOKENS_PER_RESET
        is_drawn = random.random(len(inputs)) * lines_per_reset < 1
        return is_end & is_drawn

    def _export(self) -> dict[str, Graph]:
        """Trace the graphs. The examples' sizes are arbitrary, but differ, so that no two axes are taken for one."""
        network = self.network
        lengths = torch.tensor([5, 3, 11])
        ids = torch.zeros(int(lengths.sum()), dtype=torch.long)
        state = network.recurrent.zero_state(len(lengths))
        outputs = torch.zeros(len(ids), network.tokens.size)
        architecture = str(network)
        return {
            "read": export(network.read, (ids, lengths, state), architecture),
            "score": export(network.score, (outputs, ids), architecture),
            "step": export(network.step, (ids[: len(lengths)], state), architecture),
        }
