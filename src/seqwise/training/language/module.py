"""A language model's batches and its loss."""

import math
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor

from seqwise.core.bundle import Bundle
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

_FRESH_START = 2000  # Running text starts afresh at a line about once in this many tokens, as `run` and `sample` do.

Batch = tuple[np.ndarray, int, int]  # where each stream starts, the step's place in its epoch, and the epoch's seed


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
        size = len(dataset.tokens)
        assert settings.batch_tokens and settings.window and settings.dim
        self.window = min(settings.window, settings.batch_tokens, size)
        self.streams = max(1, min(settings.batch_tokens, size) // self.window)
        self.network = network = LanguageNetwork(TiedEmbedding(dataset.counts, settings.dim), settings.sizes())
        inherit_weights(network, dataset.inherited)
        self.carried = {"state": network.recurrent.zero_state(self.streams)}
        steps = math.ceil(size / (self.streams * self.window))
        self.optimizer_config = OptimizerConfig.forgetting_in(1.2 * steps, settings, len(dataset.counts), boldness=4)
        self.plan = TrainingPlan(
            unit="tokens",
            steps_per_epoch=steps,
            default_epochs=default_epochs(size, len(dataset.counts)),
            validation_steps=10 + dataset.dev_size * (1.5 + len(dataset.counts) / 4000) / settings.batch_tokens,
            fingerprint=dataset.fingerprint,
            most_epochs=MOST_EPOCHS,
        )
        ids = torch.zeros(19, dtype=torch.long)
        state = network.recurrent.zero_state(3)
        examples = {
            "read": (ids, torch.tensor([5, 3, 11]), state),
            "score": (torch.zeros(19, network.tokens.weight.shape[1]), ids),
            "step": (ids[:3], state),
        }
        with clock.compiling():
            self.graphs = {
                name: export(getattr(network, name), inputs, str(network)) for name, inputs in examples.items()
            }

    def batches(self, random: np.random.Generator) -> list[Batch]:
        size = len(self.dataset.tokens)
        starts = random.integers(size) + np.arange(self.streams) * size // self.streams
        seed = int(random.integers(2**32))
        return [(starts, place, seed) for place in range(self.plan.steps_per_epoch)]

    def loss(self, batch: Batch, device: torch.device) -> tuple[Tensor, int]:
        starts, place, seed = batch
        ids = self.dataset.tokens.windows(starts + place * self.window, self.window + 1)  # (B, T + 1)
        ids = self.dataset.vary(ids, np.random.default_rng(seed))
        random = np.random.default_rng([seed, place])
        inputs = ids[:, :-1].ravel()
        targets = ids[:, 1:].ravel()

        is_fresh = inputs == END
        if self.dataset.is_running:
            is_fresh &= random.random(len(inputs)) * self.network.tokens.shares[END] * _FRESH_START < 1
        firsts = np.flatnonzero(is_fresh | (np.arange(len(inputs)) % self.window == 0))  # of each unbroken stretch
        goes_on = torch.from_numpy(~is_fresh[firsts] & (place > 0)).to(device)[:, None, None]
        state = self.carried["state"].to(device)[firsts // self.window].where(goes_on, 0)

        candidates = self.network.tokens.draw(ids.ravel(), random)
        lengths = np.diff(firsts, append=len(inputs))
        expected, state = self.network.expect(candidates.embed(inputs), torch.from_numpy(lengths), state)
        self.carried["state"].copy_(state.detach()[np.flatnonzero((firsts + lengths) % self.window == 0)].nan_to_num())
        return candidates.loss(expected, targets, np.arange(len(targets)) // self.window), len(targets)

    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        return self.dataset.finish(weights, self.graphs)
