"""Gradient descent for any network: a task gives it batches and a loss."""

import contextlib
import logging
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.settings import NetworkSettings
from seqwise.core.torchrun import local_rank, rank, rank_count
from seqwise.errors import InputError
from seqwise.kernels import buffers
from seqwise.kernels.simd import HAS_BFLOAT16
from seqwise.training.budget import rate_factor
from seqwise.training.distributed import DistributedSync, process_group
from seqwise.training.optimizer import Optimizer, OptimizerConfig
from seqwise.training.trainer import Loss, TrainingPlan

WARM_UP_STEPS = 50

_WARM_UP_EPOCHS = 2  # if that is fewer steps
_SEED_STRIDE = 0x9E3779B1  # This keeps the steps of different seeds far apart.

log = logging.getLogger(__name__)


class TrainingModule(ABC):
    """A task's network, batches and loss."""

    network: nn.Module
    plan: TrainingPlan
    optimizer_config: OptimizerConfig
    carried: Mapping[str, Tensor] = {}  # whatever passes from one batch to the next, which a checkpoint must keep

    @abstractmethod
    def batches(self, random: np.random.Generator) -> Sequence[Any]:
        """Return one epoch's batches, `plan.steps_per_epoch` of them."""

    @abstractmethod
    def loss(self, batch: Any, device: torch.device) -> tuple[Tensor, int]:
        """Return the loss summed over the batch's items, and their number."""

    @abstractmethod
    def bundle(self, weights: dict[str, np.ndarray]) -> Bundle:
        """Return the model with these weights, scored on the dev split."""

    def review(self, model: Bundle) -> None:  # noqa: B027
        """Say whatever is worth knowing about the finished model."""


class GradientTrainer:
    """Under `torchrun`, each rank takes its own run of an epoch's batches, and a step joins one from each."""

    def __init__(self, module: TrainingModule, settings: NetworkSettings, clock: Clock, device: torch.device) -> None:
        self.module = module
        self.settings = settings
        self._rank = rank()
        self._ranks = rank_count()
        steps = math.ceil(module.plan.steps_per_epoch / self._ranks)
        self.plan = replace(module.plan, steps_per_epoch=steps)
        self.device = device
        self.network = module.network.to(self.device).train()
        self.optimizer = Optimizer(self.network, module.optimizer_config, settings.clip_norm, settings.clip_value)
        self._epoch = -1
        self._batches: Sequence[Any] = ()
        with clock.compiling():
            self._loss(0)[0].backward()
        self._sync = DistributedSync(self.network) if self._ranks > 1 else None
        if self._sync:
            hidden = {name: self.optimizer.parameters[name] for name in self.optimizer.hidden}
            self.optimizer.updated_elsewhere = self._sync.assign_matrices(hidden)
        self.network.zero_grad()

    def step(self, index: int, progress: float) -> Loss:
        assert self.settings.learning_rate is not None
        loss = self._backpropagate(index)
        warm_up_steps = min(WARM_UP_STEPS, _WARM_UP_EPOCHS * self.plan.steps_per_epoch)
        warm_up = min(1, (index + 1) / warm_up_steps)
        rate = self.settings.learning_rate * warm_up * rate_factor(progress)
        if math.isfinite(loss.total) and self.optimizer.step(rate):
            if self._sync:
                self._sync.share_updates()
            return loss
        self.network.zero_grad()
        return Loss(math.nan, loss.items)

    def agree(self, progress: float, stops: bool) -> tuple[float, bool]:
        return self._sync.agree(progress, stops) if self._sync else (progress, stops)

    def snapshot(self) -> Bundle:
        weights = _arrays(self.network.state_dict())
        return self.module.bundle({name: array.copy() for name, array in weights.items()})

    def review(self, model: Bundle) -> None:
        self.module.review(model)

    def state(self) -> dict[str, np.ndarray]:
        return _arrays(self._tensors())

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(state[name]))

    def _tensors(self) -> dict[str, Tensor]:
        parameters = {name: parameter.data for name, parameter in self.optimizer.parameters.items()}
        return {**parameters, **self.optimizer.state, **self.module.carried}

    def _backpropagate(self, index: int) -> Loss:
        if self._sync:
            return Loss(*self._sync.backpropagate(lambda: self._loss(index)))
        total, items = self._loss(index)
        (total / max(items, 1)).backward()
        return Loss(total.item(), items)

    def _loss(self, index: int) -> tuple[Tensor, int]:
        epoch, position = divmod(index, self.plan.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch = epoch
            self._batches = self.module.batches(np.random.default_rng([self.settings.seed, epoch]))
        seed = index * self._ranks + self._rank + 1 + self.settings.seed * _SEED_STRIDE
        _seed(seed & 0xFFFFFFFF, self.device)  # PyTorch's CPU generator reads only the low 32 bits of a seed.
        with torch.autocast("cpu", enabled=HAS_BFLOAT16):
            position = (position + self._rank * self.plan.steps_per_epoch) % len(self._batches)
            return self.module.loss(self._batches[position], self.device)


def choose_device(name: str) -> torch.device:
    """Return the device that `--device` names.

    A GPU is chosen only once it has computed something, since PyTorch also counts those that it cannot drive.
    """
    if name == "cpu":
        return torch.device("cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if name not in ("auto", *choices):
        raise InputError(f"--device is {name!r}, but this machine offers only: {', '.join(choices)}.")
    if not gpus:
        return torch.device("cpu")
    try:
        with warnings.catch_warnings(action="ignore"):  # The error says the same.
            return _tried_gpu(name, gpus)
    except Exception as error:  # Not all of CUDA's start-up errors are RuntimeErrors.
        first_line = str(error).strip().partition("\n")[0]
        reason = first_line.partition(". ")[0]
    if name != "auto" or rank_count() > 1:  # One rank cannot move to the CPU without the others.
        raise InputError(
            f"--device is {name!r}, but the GPU cannot be used ({reason}). Check its driver, or give --device cpu."
        )
    log.warning("The GPU cannot be used (%s), so training is on the CPU.", reason)
    return torch.device("cpu")


def _tried_gpu(name: str, gpus: list[str]) -> torch.device:
    if name not in gpus:
        index = local_rank() % len(gpus) if rank_count() > 1 else torch.cuda.current_device()
        name = gpus[index]
    trial = torch.ones(2, 2, device=name)
    (trial @ trial).sum().item()  # Reading the result waits for it, and so for any error.
    return torch.device(name)


def _seed(seed: int, device: torch.device) -> None:
    """Seed the CPU and this device only. `torch.manual_seed` would also seed every other device."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


@contextlib.contextmanager
def _training_state(settings: NetworkSettings, device: torch.device) -> Iterator[None]:
    """Set PyTorch up for a run, and leave the caller's threads and random state as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads or threads)
    gpus = [device] if device.type == "cuda" else []
    try:
        with torch.random.fork_rng(gpus, device_type="cuda"), torch.enable_grad():
            _seed(settings.seed, device)
            yield
    finally:
        torch.set_num_threads(threads)
        buffers.release()


@contextlib.contextmanager
def gradient_trainer(
    module: Callable[[], TrainingModule], settings: NetworkSettings, clock: Clock
) -> Iterator[GradientTrainer]:
    """Yield a trainer. The module is built here, so that its first weights follow from the seed."""
    device = choose_device(settings.device)
    group = process_group(device) if rank_count() > 1 else contextlib.nullcontext()
    with _training_state(settings, device), group:
        yield GradientTrainer(module(), settings, clock, device)


def inherit_weights(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Copy an earlier model's weights. Where a vocabulary has grown, its new rows or columns come last."""
    for name, tensor in network.state_dict().items():
        if name in weights:
            old_part = tuple(slice(size) for size in weights[name].shape)
            tensor[old_part] = torch.tensor(weights[name])


def _arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
