"""One recurrent layer on the CPU kernels, as an autograd function."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from seqwise.kernels import cells, recurrence
from seqwise.kernels.buffers import borrow
from seqwise.kernels.recurrence import PassArrays, Plan, Tape
from seqwise.kernels.simd import LANES
from seqwise.nn.products import matmul, thread_count, wants_bfloat16
from seqwise.nn.recurrent.cells import Cell, Weights


@dataclass(frozen=True)
class _Call:
    """What the forward and backward passes of one call share, besides tensors."""

    cell: int
    plan: Plan
    order: np.ndarray
    output_rows: int
    half: bool

    def run(self, tape: Tape, arrays: PassArrays, backward: bool) -> tuple[Tensor, Tensor]:
        """Run the time loop from the states in `arrays`, and return the states that it ends in."""
        hidden = arrays.hidden.take(self.order, 1)
        memory = arrays.memory.take(self.order, 1)
        arrays = arrays._replace(hidden=hidden, memory=memory)
        recurrence.run(self.cell, self.plan, tape, arrays, half=self.half, backward=backward, threads=thread_count())
        original = self.order.argsort()
        return torch.from_numpy(hidden.take(original, 1)), torch.from_numpy(memory.take(original, 1))


def run_fused(
    cell: Cell, weights: Weights, tokens: Tensor, lengths: Tensor, hidden: Tensor, memory: Tensor, padded: int | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Run one layer over `tokens` (N, D), sequence after sequence.

    Outputs have a row for each token, or else `padded` rows for each sequence.
    """
    if torch.compiler.is_compiling():  # As a decorator, `disable` would cost every user a second of imports.
        return torch.compiler.disable(run_fused)(cell, weights, tokens, lengths, hidden, memory, padded)
    directions, batch, size = hidden.shape
    groups = min(batch, math.ceil(thread_count() / directions))
    plan, order = recurrence.make_plan(lengths.numpy(), groups, padded)
    output_rows = len(tokens) if padded is None else batch * padded
    call = _Call(cell.kernel, plan, order, output_rows, wants_bfloat16())

    # The kernels work on whole vectors. A unit whose weights are all zero stays at zero and disturbs no other.
    more_inputs = -tokens.shape[1] % LANES
    more_units = -size % LANES
    if more_inputs:
        tokens = pad(tokens, (0, more_inputs))
        weights = weights._replace(input=pad(weights.input, (0, 0, 0, 0, 0, more_inputs)))
    if more_units:
        weights = weights._replace(hidden=pad(weights.hidden, (0, 0, 0, more_units)))
        weights = Weights(*(_pad_gates(part, size, more_units) for part in weights))
        hidden = pad(hidden, (0, more_units))
        memory = pad(memory, (0, more_units))
    outputs, hidden, memory = _Fused.apply(call, tokens.float(), *weights, hidden.float(), memory.float())
    if more_units:
        outputs = outputs[..., :size]
        hidden = hidden[..., :size]
        memory = memory[..., :size]
    return outputs.flatten(1), hidden, memory


def _pad_gates(weights: Tensor, size: int, more_units: int) -> Tensor:
    """Add zero units to each gate along the last axis."""
    by_gate = weights.unflatten(-1, (-1, size))
    return pad(by_gate, (0, more_units)).flatten(-2)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _forward(call: _Call, *tensors: Tensor) -> tuple[Tape, Tensor, Tensor, Tensor]:
    tokens, input_weights, hidden_weights, bias, hidden, memory = map(_array, tensors)
    count = len(tokens)
    directions, size, width = hidden_weights.shape
    tape = Tape(borrow(count, directions, width), borrow(count, directions, size), borrow(count, directions, size))
    matmul(tokens, input_weights.reshape(-1, directions * width), tape.gates.reshape(count, -1), call.half)
    outputs = torch.from_numpy(borrow(call.output_rows, directions, size))
    if call.output_rows > count:
        outputs.zero_()
    last = call.run(tape, PassArrays(hidden_weights, bias[None], hidden, memory, outputs.numpy()), backward=False)
    return tape, outputs, *last


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, call: _Call, *tensors: Tensor) -> tuple[Tensor, ...]:
        context.call = call
        context.save_for_backward(*tensors)
        context.tape, *results = _forward(call, *tensors)
        return tuple(results)

    @staticmethod
    @once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        call = context.call
        saved = context.saved_tensors
        # Gradients overwrite the tape, so a second backward pass (`retain_graph`) records it again.
        tape = context.tape
        if tape is None:
            tape, *_ = _forward(call, *saved)
        context.tape = None
        tokens, input_weights, hidden_weights, bias = map(_array, saved[:4])
        d_outputs, d_hidden, d_memory = map(_array, gradients)
        d_biases = np.zeros((len(call.plan.bounds) - 1, *bias.shape), np.float32)
        d_first = call.run(tape, PassArrays(hidden_weights, d_biases, d_hidden, d_memory, d_outputs), backward=True)

        d_gates = tape.gates.reshape(len(tokens), -1)
        d_input_weights = borrow(*input_weights.shape)
        matmul(tokens.T, d_gates, d_input_weights.reshape(-1, d_gates.shape[1]), call.half)
        d_tokens = None
        if context.needs_input_grad[1]:
            d_tokens = torch.from_numpy(borrow(*tokens.shape))
            matmul(d_gates, input_weights.reshape(-1, d_gates.shape[1]).T, d_tokens.numpy(), call.half)
        d_weights = d_input_weights, _hidden_weights_gradient(call, tape), d_biases.sum(0)
        return None, d_tokens, *map(torch.from_numpy, d_weights), *d_first


def _hidden_weights_gradient(call: _Call, tape: Tape) -> np.ndarray:
    _, directions, size = tape.previous.shape
    gradient = borrow(directions, size, tape.gates.shape[2])
    for direction, out in enumerate(gradient):
        d_gates, previous, saved = (part[:, direction] for part in tape)
        has_reset = call.cell in (cells.GRU, cells.GRU_CUDNN)
        joint = slice(2 * size) if has_reset else slice(None)  # the gates that read the previous state directly
        matmul(previous.T, d_gates[:, joint], out[:, joint], call.half)
        if call.cell == cells.GRU:  # The candidate read `r * a`.
            matmul(saved.T, d_gates[:, -size:], out[:, -size:], call.half)
        elif call.cell == cells.GRU_CUDNN:  # The candidate's product passed through the reset gate.
            matmul(previous.T, saved, out[:, -size:], call.half)
    return gradient
