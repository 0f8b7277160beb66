"""The recurrent cells: their weights' layout, and their plain equations, which every faster path must match."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from seqwise.kernels import cells as kernel


@dataclass(frozen=True)
class Cell:
    """Gates are named by letters: update, reset, forget, output, candidate.

    The foreign orders use the same letters, and `z` for the opposite of the update gate, `1 - u`.
    """

    kernel: int
    gates: str
    onnx_operator: str
    onnx_gates: str
    torch_module: type[torch.nn.RNNBase] | None = None
    torch_gates: str = ""

    @property
    def biases(self) -> int:
        """The number of biases for each unit."""
        if self.kernel == kernel.GRU_CUDNN:  # It has a second bias for the candidate, inside the reset.
            return len(self.gates) + 1
        return len(self.gates)


CELLS = {
    "rnn": Cell(kernel.RNN, "c", "RNN", "c", torch.nn.RNN, "c"),
    "gru-simple": Cell(kernel.GRU_SIMPLE, "uc", "GRU", "zrc"),
    "gru": Cell(kernel.GRU, "urc", "GRU", "zrc"),
    "gru-cudnn": Cell(kernel.GRU_CUDNN, "urc", "GRU", "zrc", torch.nn.GRU, "rzc"),
    "lstm": Cell(kernel.LSTM, "ufoc", "LSTM", "uofc", torch.nn.LSTM, "ufco"),
}


class Weights(NamedTuple):
    """One layer's weights. G is the number of gates times H."""

    input: Tensor  # (D, directions, G)
    hidden: Tensor  # (directions, H, G)
    bias: Tensor  # (directions, biases * H)


def reorder(weights: Tensor, source: str, target: str, absent: float = 0.0) -> Tensor:
    """Rearrange the gates along the last axis. `1 - σ(x) = σ(-x)`, so `u` and `z` are each other's negatives."""
    # Slices, unlike `chunk`, export as operators that ONNX Runtime works out once, when it loads the model.
    size = weights.shape[-1] // len(source)
    blocks = {gate: weights[..., index * size : (index + 1) * size] for index, gate in enumerate(source)}

    def block(gate: str) -> Tensor:
        if gate in blocks:
            return blocks[gate]
        if gate == "r":
            return torch.full_like(blocks["c"], absent)
        opposite = "u" if gate == "z" else "z"
        return -blocks[opposite]

    return torch.cat([block(gate) for gate in target], -1)


def split_bias(cell: Cell, bias: Tensor, order: str, absent: float = 0.0) -> tuple[Tensor, Tensor]:
    """Return the input's bias and the state's, as PyTorch and ONNX keep them, with the candidate last in a GRU."""
    size = bias.shape[-1] // cell.biases
    outer = reorder(bias[..., : len(cell.gates) * size], cell.gates, order, absent)
    if cell.kernel != kernel.GRU_CUDNN:
        return outer, torch.zeros_like(outer)
    return outer, torch.cat([torch.zeros_like(outer[..., size:]), bias[..., -size:]], -1)


def step(cell: Cell, x: Tensor, a: Tensor, c: Tensor, weights: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Return the next `a` and `c`, each (B, H), given the input's share `x` (B, G) of the gates."""
    size = a.shape[-1]
    x = x + bias[: x.shape[-1]]
    gates = torch.sigmoid(x[:, :-size] + a @ weights[:, :-size]).split(size, -1)
    x = x[:, -size:]
    weights = weights[:, -size:]
    match cell.kernel:
        case kernel.RNN:
            return torch.tanh(x + a @ weights), c
        case kernel.LSTM:
            update, forget, output = gates
            c = update * torch.tanh(x + a @ weights) + forget * c
            return output * torch.tanh(c), c
        case kernel.GRU_SIMPLE:
            candidate = torch.tanh(x + a @ weights)
        case kernel.GRU:
            candidate = torch.tanh(x + (gates[1] * a) @ weights)
        case _:
            candidate = torch.tanh(x + gates[1] * (a @ weights + bias[-size:]))
    return gates[0] * candidate + (1 - gates[0]) * a, c


def run_plain(
    cell: Cell, weights: Weights, inputs: Tensor, lengths: Tensor, hidden: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Run one layer over padded inputs (B, T, D), on any device and in any precision."""
    live = (torch.arange(inputs.shape[1]) < lengths[:, None]).to(inputs.device)[..., None]  # (B, T, 1)
    inputs = torch.where(live, inputs, 0)
    all_outputs = []
    hiddens = []
    memories = []
    times = range(inputs.shape[1])
    for direction, (a, c) in enumerate(zip(hidden, memory, strict=True)):
        shares = (inputs @ weights.input[:, direction]).unbind(1)
        outputs = {}
        for t in reversed(times) if direction else times:
            next_a, next_c = step(cell, shares[t], a, c, weights.hidden[direction], weights.bias[direction])
            a = torch.where(live[:, t], next_a, a)
            c = torch.where(live[:, t], next_c, c)
            outputs[t] = a
        all_outputs.append(torch.stack([outputs[t] for t in times], 1) * live)
        hiddens.append(a)
        memories.append(c)
    return torch.cat(all_outputs, -1), torch.stack(hiddens), torch.stack(memories)
