"""AdamW with clipping, for dense and sparse gradients alike, and Muon for hidden matrices."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from seqwise.core.settings import NetworkSettings
from seqwise.training.muon import hidden_matrices, muon, remember

BETAS = (0.9, 0.98)

_LARGE_VOCABULARY = 1500
_DECAY_EVERY = 4  # steps, for a whole table


class OptimizerConfig(NamedTuple):
    table_rate: float = 1.0  # the learning rate of tables with sparse gradients, relative to the rest
    weight_decay: float = 0.05
    muon: bool = False
    table_decay: float = 0.0  # If set, all of a table's rows decay by this, and not only those in use.

    @classmethod
    def forgetting_in(
        cls, steps: float, settings: NetworkSettings, vocabulary: int, boldness: float
    ) -> "OptimizerConfig":
        """Muon, with a decay under which weights fade in about this many steps.

        In a large vocabulary most rows are seldom used. They would keep what they memorised, so they decay all the
        time, and learn `boldness` times as fast to make up for it.
        """
        assert settings.learning_rate is not None
        decay = min(max(1 / (settings.learning_rate * steps), 0.03), 0.5)
        if vocabulary < _LARGE_VOCABULARY:
            return cls(1, decay, muon=True)
        return cls(boldness, decay, muon=True, table_decay=2 * decay)


class Optimizer:
    """A table with a sparse gradient has its own learning rate, and changes only in the rows that the batch used."""

    def __init__(
        self, network: nn.Module, optimizer_config: OptimizerConfig, clip_norm: float, clip_value: float
    ) -> None:
        self.parameters: dict[str, Tensor] = dict(network.named_parameters())
        self.optimizer_config = optimizer_config
        self.clip_norm = clip_norm
        self.clip_value = clip_value
        self.hidden = hidden_matrices(network) if optimizer_config.muon else set()
        self.left_to_others: set[str] = set()  # hidden matrices that another rank updates
        self.state: dict[str, Tensor] = {}
        for name, parameter in self.parameters.items():
            self.state[f"{name}/mean"] = torch.zeros_like(parameter)
            if name not in self.hidden:
                self.state[f"{name}/square"] = torch.zeros_like(parameter)
                self.state[f"{name}/steps"] = parameter.new_zeros(())

    @torch.no_grad()
    def step(self, rate: float) -> bool:
        """Apply and clear the gradients. If any is not finite, change nothing and return False."""
        rows = {}
        gradients = {}
        for name, parameter in self.parameters.items():
            gradient = parameter.grad
            parameter.grad = None
            if gradient is not None and gradient.is_sparse:
                rows[name], gradients[name] = _distinct_rows(gradient)
            elif gradient is not None:
                gradients[name] = gradient.contiguous()
        if not self._clip(list(gradients.values())):
            return False
        for name, gradient in gradients.items():
            self._update(name, gradient, rows.get(name), rate)
        return True

    def _update(self, name: str, gradient: Tensor, rows: Tensor | None, rate: float) -> None:
        decay = self.optimizer_config.weight_decay
        if name in self.left_to_others:
            remember(self.state[f"{name}/mean"], gradient)  # for the checkpoint
            return
        if name in self.hidden:
            muon(self.parameters[name], self.state[f"{name}/mean"], gradient, rate, decay)
            return
        whole = self.parameters[name], self.state[f"{name}/mean"], self.state[f"{name}/square"]
        if rows is None:
            _adamw(*whole, gradient, self.state[f"{name}/steps"], rate, decay * (gradient.ndim > 1 or not self.hidden))
            return
        if self.optimizer_config.table_decay:
            decay = 0
            if self.state[f"{name}/steps"] % _DECAY_EVERY == 0:
                whole[0].mul_((1 - rate * self.optimizer_config.table_decay) ** _DECAY_EVERY)
        weight, mean, square = (table.index_select(0, rows) for table in whole)
        _adamw(
            weight, mean, square, gradient, self.state[f"{name}/steps"], rate * self.optimizer_config.table_rate, decay
        )
        for table, part in zip(whole, (weight, mean, square), strict=True):
            table.index_copy_(0, rows, part)

    def _clip(self, gradients: list[Tensor]) -> bool:
        norm = _norm(gradients)
        if not math.isfinite(norm):
            return False
        if self.clip_value:
            norm = _norm([gradient.clamp_(-self.clip_value, self.clip_value) for gradient in gradients])
        if 0 < self.clip_norm < norm:
            for gradient in gradients:
                gradient.mul_(self.clip_norm / norm)
        return True


def _adamw(
    weight: Tensor, mean: Tensor, square: Tensor, gradient: Tensor, steps: Tensor, rate: float, decay: float
) -> None:
    adamw(
        [weight],
        [gradient],
        [mean],
        [square],
        [],
        [steps],
        fused=True,
        amsgrad=False,
        beta1=BETAS[0],
        beta2=BETAS[1],
        lr=rate,
        weight_decay=decay,
        eps=1e-8,
        maximize=False,
    )


def _distinct_rows(gradient: Tensor) -> tuple[Tensor, Tensor]:
    if (gradient._indices()[0].diff() <= 0).any():
        gradient = gradient.coalesce()
    return gradient._indices()[0], gradient._values().contiguous()


def _norm(gradients: list[Tensor]) -> float:
    return math.sqrt(sum(gradient.view(-1) @ gradient.view(-1) for gradient in gradients))
