"""AdamW with clipping, for dense and sparse gradients alike."""

import math
import os, json

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

K = json.loads(os.environ.get("K", "{}"))


class Optimizer:
    """A table with a sparse gradient is updated only in the rows that the batch used."""

    def __init__(self, network: nn.Module, clip_norm: float, clip_value: float, weight_decay: float) -> None:
        self.parameters = dict(network.named_parameters())
        self.clip_norm, self.clip_value, self.weight_decay = clip_norm, clip_value, weight_decay
        self.state: dict[str, Tensor] = {}
        for name, parameter in self.parameters.items():
            self.state[f"{name}/mean"] = torch.zeros_like(parameter)
            self.state[f"{name}/square"] = torch.zeros_like(parameter)
            self.state[f"{name}/steps"] = parameter.new_zeros(())

    @torch.no_grad()
    def step(self, rate: float) -> bool:
        """Apply and clear the gradients. If any is not finite, change nothing and return False."""
        rows, gradients = {}, {}
        for name, parameter in self.parameters.items():
            if (gradient := parameter.grad) is not None:
                if gradient.is_sparse:
                    rows[name], gradient = gradient._indices()[0], gradient._values()
                gradients[name], parameter.grad = gradient.contiguous(), None
        if not self._clip(list(gradients.values())):
            return False

        if K.get("muon"):
            for name in [n for n in gradients if n.startswith("recurrent") and "weights" in n]:
                g = gradients.pop(name)
                p = self.parameters[name]
                b = self.state[f"{name}/mean"]
                b.lerp_(g, 0.05)
                X = g.lerp_(b, 0.95)
                if "input" in name:
                    X = X.transpose(0, 1)
                    p = p.transpose(0, 1)
                X = (X / (X.norm(dim=(1, 2), keepdim=True) + 1e-7)).bfloat16().contiguous()
                for _ in range(K.get("ns", 5)):
                    A = X @ X.mT
                    X = torch.baddbmm(X, torch.baddbmm(A, A, A, beta=-4.775, alpha=2.0315), X, beta=3.4445)
                r = rate * K["muon"]
                p.mul_(1 - r * self.weight_decay).add_(X, alpha=-r * 0.2 * max(X.shape) ** 0.5)

        for names, factor in (([n for n in gradients if n not in rows], 1), (list(rows), K.get("tlr", 3))):
            whole = [(self.parameters[n], self.state[f"{n}/mean"], self.state[f"{n}/square"]) for n in names]
            parts = [
                [t.index_select(0, rows[n]) if n in rows else t for t in ts] for n, ts in zip(names, whole, strict=True)
            ]
            weights, means, squares = map(list, zip(*parts, strict=True))
            adamw(
                weights,
                [gradients[name] for name in names],
                means,
                squares,
                [],
                [self.state[f"{name}/steps"] for name in names],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=K.get("b2", 0.98),
                lr=rate * factor,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
            for name, tables, updated in zip(names, whole, parts, strict=True):
                if name in rows:
                    for table, part in zip(tables, updated, strict=True):
                        table.index_copy_(0, rows[name], part)
        return True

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


def _norm(gradients: list[Tensor]) -> float:
    return float(nn.utils.get_total_norm(gradients))
