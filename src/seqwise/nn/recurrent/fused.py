"""One recurrent layer on the CPU kernels, as an autograd function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from seqwise.kernels import cells, recurrence
from seqwise.kernels.buffers import borrow
from seqwise.kernels.recurrence import Plan, Sweep, Tape
from seqwise.kernels.simd import LANES
from seqwise.nn.products import matmul, thread_count, wants_bfloat16
from seqwise.nn.recurrent.cells import Cell, Weights


@dataclass(frozen=True)
class _Job:
    cell: int
    plan: Plan
    order: np.ndarray
    output_rows: int
    half: bool

    def sweep(self, tape: Tape, arrays: Sweep, backward: bool) -> tuple[Tensor, Tensor]:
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
    """One layer over `tokens` (N, D), sequence after sequence. Outputs have a row per token, or `padded` rows each."""
    if torch.compiler.is_compiling():  # As a decorator, `disable` would cost every user a second of imports.
        return torch.compiler.disable(run_fused)(cell, weights, tokens, lengths, hidden, memory, padded)
    directions, batch, size = hidden.shape
    groups = min(batch, -(-thread_count() // directions))
    plan, order = recurrence.make_plan(lengths.numpy(), groups, padded)
    job = _Job(cell.kernel, plan, order, len(tokens) if padded is None else batch * padded, wants_bfloat16())

    # The kernels work on whole vectors. A unit whose weights are all zero stays at zero and disturbs no other.
    if more_inputs := -tokens.shape[1] % LANES:
        tokens = pad(tokens, (0, more_inputs))
        weights = weights._replace(input=pad(weights.input, (0, 0, 0, 0, 0, more_inputs)))
    if more_units := -size % LANES:
        weights = weights._replace(hidden=pad(weights.hidden, (0, 0, 0, more_units)))
        weights = Weights(*(pad(part.unflatten(-1, (-1, size)), (0, more_units)).flatten(-2) for part in weights))
        hidden = pad(hidden, (0, more_units))
        memory = pad(memory, (0, more_units))
    outputs, hidden, memory = _Fused.apply(job, tokens.float(), *weights, hidden.float(), memory.float())
    if more_units:
        outputs = outputs[..., :size]
        hidden = hidden[..., :size]
        memory = memory[..., :size]
    return outputs.flatten(1), hidden, memory


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _forward(job: _Job, *tensors: Tensor) -> tuple[Tape, Tensor, Tensor, Tensor]:
    tokens, input_weights, hidden_weights, bias, hidden, memory = map(_array, tensors)
    count = len(tokens)
    (directions, size, width) = hidden_weights.shape
    tape = Tape(borrow(count, directions, width), borrow(count, directions, size), borrow(count, directions, size))
    matmul(tokens, input_weights.reshape(-1, directions * width), tape.gates.reshape(count, -1), job.half)
    outputs = torch.from_numpy(borrow(job.output_rows, directions, size))
    if job.output_rows > count:
        outputs.zero_()
    last = job.sweep(tape, Sweep(hidden_weights, bias[None], hidden, memory, outputs.numpy()), backward=False)
    return tape, outputs, *last


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, job: _Job, *tensors: Tensor) -> tuple[Tensor, ...]:
        context.job = job
        context.save_for_backward(*tensors)
        context.tape, *results = _forward(job, *tensors)
        return tuple(results)

    @staticmethod
    @once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        job = context.job
        saved = context.saved_tensors
        # Gradients overwrite the tape, so a second backward pass (`retain_graph`) records it again.
        tape = context.tape or _forward(job, *saved)[0]
        context.tape = None
        tokens, input_weights, hidden_weights, bias = map(_array, saved[:4])
        d_outputs, d_hidden, d_memory = map(_array, gradients)
        d_biases = np.zeros((len(job.plan.bounds) - 1, *bias.shape), np.float32)
        d_first = job.sweep(tape, Sweep(hidden_weights, d_biases, d_hidden, d_memory, d_outputs), backward=True)

        d_gates = tape.gates.reshape(len(tokens), -1)
        d_input_weights = borrow(*input_weights.shape)
        matmul(tokens.T, d_gates, d_input_weights.reshape(-1, d_gates.shape[1]), job.half)
        d_tokens = None
        if context.needs_input_grad[1]:
            d_tokens = torch.from_numpy(borrow(*tokens.shape))
            matmul(d_gates, input_weights.reshape(-1, d_gates.shape[1]).T, d_tokens.numpy(), job.half)
        d_weights = d_input_weights, _hidden_weights_gradient(job, tape), d_biases.sum(0)
        return None, d_tokens, *map(torch.from_numpy, d_weights), *d_first


def _hidden_weights_gradient(job: _Job, tape: Tape) -> np.ndarray:
    _, directions, size = tape.previous.shape
    gradient = borrow(directions, size, tape.gates.shape[2])
    for direction, out in enumerate(gradient):
        d_gates, previous, kept = (part[:, direction] for part in tape)
        joint = slice(2 * size if job.cell in (cells.GRU, cells.GRU_CUDNN) else None)
        matmul(previous.T, d_gates[:, joint], out[:, joint], job.half)
        if job.cell == cells.GRU:  # The candidate read `r * a`.
            matmul(kept.T, d_gates[:, -size:], out[:, -size:], job.half)
        elif job.cell == cells.GRU_CUDNN:  # The candidate's product passed through the reset gate.
            matmul(previous.T, kept, out[:, -size:], job.half)
    return gradient
