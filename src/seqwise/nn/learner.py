"""Gradient descent for any network: a task gives it batches and a loss."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqwise.errors import InputError
from seqwise.kernels import buffers
from seqwise.kernels.simd import HAS_BFLOAT16
from seqwise.nn.distributed import Team, process_group
from seqwise.nn.optimizer import Optimizer, Recipe
from seqwise.runtime.bundle import Bundle
from seqwise.training.budget import Clock, rate_factor
from seqwise.training.learner import Loss, Workload
from seqwise.training.ranks import local_rank, rank, rank_count
from seqwise.training.settings import NetworkSettings

WARM_UP_STEPS = 50


class Lesson(ABC):
    """What a task gives to be learned."""

    network: nn.Module
    workload: Workload
    recipe: Recipe
    carried: Mapping[str, Tensor] = {}  # whatever passes from one batch to the next, which a checkpoint must keep

    @abstractmethod
    def batches(self, random: np.random.Generator) -> Sequence[Any]:
        """One epoch's batches, `workload.steps_per_epoch` of them."""

    @abstractmethod
    def loss(self, batch: Any, device: torch.device) -> tuple[Tensor, int]:
        """The loss summed over the batch's items, and their number."""

    @abstractmethod
    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        """The model with these weights, scored on the dev split."""

    def review(self, model: Bundle) -> None:  # noqa: B027
        """Say whatever is worth knowing about the finished model."""


class GradientLearner:
    """Under `torchrun`, each rank takes its own run of an epoch's batches, and a step joins one from each."""

    def __init__(self, lesson: Lesson, settings: NetworkSettings, clock: Clock) -> None:
        self.lesson, self.settings, self._rank, self._ranks = lesson, settings, rank(), rank_count()
        steps = math.ceil(lesson.workload.steps_per_epoch / self._ranks)
        self.workload = replace(lesson.workload, steps_per_epoch=steps)
        self.device = choose_device(settings.device)
        self.network = lesson.network.to(self.device).train()
        self.optimizer = Optimizer(self.network, lesson.recipe, settings.clip_norm, settings.clip_value)
        self._epoch = -1
        self._batches: Sequence[Any] = ()
        with clock.compiling():
            self._loss(0)[0].backward()
        self._team = Team(self.network) if self._ranks > 1 else None
        if self._team:
            hidden = {name: self.optimizer.parameters[name] for name in self.optimizer.hidden}
            self.optimizer.left_to_others = self._team.divide(hidden)
        self.network.zero_grad()

    def step(self, index: int, progress: float) -> Loss:
        assert self.settings.learning_rate is not None
        loss = self._backpropagate(index)
        warmth = min(1, (index + 1) / min(WARM_UP_STEPS, 2 * self.workload.steps_per_epoch))
        rate = self.settings.learning_rate * warmth * rate_factor(progress)
        if math.isfinite(loss.total) and self.optimizer.step(rate):
            if self._team:
                self._team.share_updates()
            return loss
        self.network.zero_grad()
        return Loss(math.nan, loss.items)

    def agree(self, progress: float, stops: bool) -> tuple[float, bool]:
        return self._team.agree(progress, stops) if self._team else (progress, stops)

    def snapshot(self) -> Bundle:
        return self.lesson.bundle({name: array.copy() for name, array in _arrays(self.network.state_dict()).items()})

    def review(self, model: Bundle) -> None:
        self.lesson.review(model)

    def state(self) -> dict[str, np.ndarray]:
        return _arrays(self._tensors())

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(state[name]))

    def _tensors(self) -> dict[str, Tensor]:
        parameters = {name: parameter.data for name, parameter in self.optimizer.parameters.items()}
        return {**parameters, **self.optimizer.state, **self.lesson.carried}

    def _backpropagate(self, index: int) -> Loss:
        if self._team:
            return Loss(*self._team.backpropagate(lambda: self._loss(index)))
        total, items = self._loss(index)
        (total / max(items, 1)).backward()
        return Loss(total.item(), items)

    def _loss(self, index: int) -> tuple[Tensor, int]:
        epoch, place = divmod(index, self.workload.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self.lesson.batches(np.random.default_rng([self.settings.seed, epoch]))
        # PyTorch's CPU generator reads only the low 32 bits of a seed.
        generators = torch.cuda.default_generators if self.device.type == "cuda" else ()
        for generator in (torch.default_generator, *generators):
            generator.manual_seed(index * self._ranks + self._rank + 1 + self.settings.seed * 0x9E3779B1 & 0xFFFFFFFF)
        with torch.autocast("cpu", enabled=HAS_BFLOAT16):
            place = (place + self._rank * self.workload.steps_per_epoch) % len(self._batches)
            return self.lesson.loss(self._batches[place], self.device)


def choose_device(name: str) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in ("auto", *choices):
        raise InputError(f"--device is {name!r}, but this machine offers only: {', '.join(choices)}.")
    name = choices[bool(gpus)] if name == "auto" else name
    return torch.device(gpus[local_rank() % len(gpus)] if name == "cuda" and rank_count() > 1 else name)


@contextlib.contextmanager
def _training_state(settings: NetworkSettings) -> Iterator[None]:
    """Set PyTorch up for a run, and leave the caller's threads and random state as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads or threads)
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())), torch.enable_grad():
            torch.manual_seed(settings.seed)
            yield
    finally:
        torch.set_num_threads(threads)
        buffers.release()


@contextlib.contextmanager
def teaching(lesson: Callable[[], Lesson], settings: NetworkSettings, clock: Clock) -> Iterator[GradientLearner]:
    """The lesson is made here, so that its first weights follow from the seed."""
    together = process_group(choose_device(settings.device)) if rank_count() > 1 else contextlib.nullcontext()
    with _training_state(settings), together:
        yield GradientLearner(lesson(), settings, clock)


def inherit_weights(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Copy an earlier model's weights. Where a vocabulary has grown, its new rows or columns come last."""
    for name, tensor in network.state_dict().items():
        if name in weights:
            tensor[tuple(map(slice, weights[name].shape))] = torch.tensor(weights[name])


def _arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
