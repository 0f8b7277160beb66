"""AdamW with clipping, for dense and sparse gradients alike, and Muon for hidden matrices."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from seqwise.core.settings import NetworkSettings
from seqwise.training.muon import hidden_matrices, muon, update_momentum

BETAS = (0.9, 0.98)

_LARGE_VOCABULARY = 1500
_DECAY_EVERY = 4  # steps, for a whole table
_MIN_DECAY = 0.03
_MAX_DECAY = 0.5


class OptimizerConfig(NamedTuple):
    table_rate: float = 1.0  # the learning rate of tables with sparse gradients, relative to the rest
    weight_decay: float = 0.05
    muon: bool = False
    table_decay: float = 0.0  # If set, all of a table's rows decay by this, and not only those in use.

    @classmethod
    def with_decay_over(
        cls, steps: float, settings: NetworkSettings, vocabulary: int, table_rate: float
    ) -> "OptimizerConfig":
        """Return a config for Muon, with a decay under which weights fade in about this many steps.

        In a large vocabulary most rows are seldom used. They would keep what they memorised, so they decay all the
        time, and learn `table_rate` times as fast to make up for it.
        """
        assert settings.learning_rate is not None
        decay = 1 / (settings.learning_rate * steps)
        decay = min(max(decay, _MIN_DECAY), _MAX_DECAY)
        if vocabulary < _LARGE_VOCABULARY:
            return cls(1, decay, muon=True)
        return cls(table_rate, decay, muon=True, table_decay=2 * decay)


class Optimizer:
    """A table with a sparse gradient has its own learning rate, and changes only in the rows that the batch used."""

    def __init__(self, network: nn.Module, config: OptimizerConfig, clip_norm: float, clip_value: float) -> None:
        self.parameters: dict[str, Tensor] = dict(network.named_parameters())
        self.config = config
        self.clip_norm = clip_norm
        self.clip_value = clip_value
        self.hidden = hidden_matrices(network) if config.muon else set()
        self.updated_elsewhere: set[str] = set()  # hidden matrices that another rank updates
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
        weight = self.parameters[name]
        mean = self.state[f"{name}/mean"]
        decay = self.config.weight_decay
        if name in self.updated_elsewhere:
            update_momentum(mean, gradient)  # for the checkpoint
        elif name in self.hidden:
            muon(weight, mean, gradient, rate, decay)
        elif rows is not None:
            self._update_rows(name, gradient, rows, rate)
        else:
            if self.hidden and gradient.ndim <= 1:  # Beside Muon, biases and gains do not decay.
                decay = 0.0
            _adamw(weight, mean, self.state[f"{name}/square"], gradient, self.state[f"{name}/steps"], rate, decay)

    def _update_rows(self, name: str, gradient: Tensor, rows: Tensor, rate: float) -> None:
        """Take an AdamW step on some rows of a table."""
        table = self.parameters[name]
        steps = self.state[f"{name}/steps"]
        decay = self.config.weight_decay
        if self.config.table_decay:
            decay = 0.0
            if steps % _DECAY_EVERY == 0:
                table.mul_((1 - rate * self.config.table_decay) ** _DECAY_EVERY)
        wholes = (table, self.state[f"{name}/mean"], self.state[f"{name}/square"])
        weight, mean, square = (whole.index_select(0, rows) for whole in wholes)
        _adamw(weight, mean, square, gradient, steps, rate * self.config.table_rate, decay)
        for whole, part in zip(wholes, (weight, mean, square), strict=True):
            whole.index_copy_(0, rows, part)

    def _clip(self, gradients: list[Tensor]) -> bool:
        """Clip the gradients in place, and say whether they are finite."""
        norm = _norm(gradients)
        if not math.isfinite(norm):
            return False
        if self.clip_value:
            for gradient in gradients:
                gradient.clamp_(-self.clip_value, self.clip_value)
            norm = _norm(gradients)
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
    """Return a sparse gradient's rows, each once, and their values."""
    may_repeat = (gradient._indices()[0].diff() <= 0).any()
    if may_repeat:
        gradient = gradient.coalesce()
    return gradient._indices()[0], gradient._values().contiguous()


def _norm(gradients: list[Tensor]) -> float:
    return math.sqrt(sum(gradient.view(-1) @ gradient.view(-1) for gradient in gradients))
