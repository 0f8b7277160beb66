"""Everyday layers, in the forms that train fastest on a CPU and export to plain ONNX."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.kernels.buffers import borrow
from seqwise.kernels.simd import LANES
from seqwise.nn.products import matmul, wants_bfloat16


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Dropout that cuts each random word into eight bytes, so its rate is rounded to a multiple of 1/256."""
    if not training or not rate:
        return x
    threshold = min(round(256 * rate), 255)
    words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    keep = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(threshold)
    return x * keep.to(x.dtype).mul_(256 / (256 - threshold))


def drop_rows(x: Tensor, rate: float, training: bool) -> Tensor:
    """Hide whole tokens now and then, so that their context alone has to do."""
    return x * (torch.rand(len(x), 1, device=x.device) >= rate) if training and rate else x


def product(x: Tensor, weight: Tensor) -> Tensor:
    """(N, D) @ (D, H), in float32. PyTorch's bfloat16 product would compile anew for each N."""
    if torch.compiler.is_exporting() or not x.is_cpu or not len(x):
        return (x @ weight).float()
    depth, width = weight.shape
    if depth % LANES or width % LANES:
        weight = functional.pad(weight, (0, -width % LANES, 0, -depth % LANES))
    if depth % LANES:
        x = functional.pad(x, (0, -depth % LANES))
    result = _Product.apply(_dense(x.float()), _dense(weight))
    return result[:, :width] if width % LANES else result


def max_pool(x: Tensor, lengths: Tensor) -> Tensor:
    """(N, D) to (B, D), over each of the sequences, none of which is empty."""
    lengths = lengths.to(x.device)
    starts = lengths.cumsum(0) - lengths
    if not torch.compiler.is_exporting():
        return functional.embedding_bag(torch.arange(len(x), device=x.device), x, starts, mode="max")
    longest = lengths.max().item()
    torch._check(longest > 0)
    places = torch.arange(longest, device=x.device).minimum(lengths[:, None] - 1)  # (B, T), repeating the last
    return functional.embedding(starts[:, None] + places, x).amax(1)


class Dense(nn.Module):
    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(input_size, output_size).uniform_(-1, 1) * input_size**-0.5)
        self.bias = nn.Parameter(torch.zeros(output_size))

    def forward(self, x: Tensor) -> Tensor:
        return product(x, self.weight) + self.bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        context.half = wants_bfloat16()
        return _multiply(x.detach().numpy(), weight.detach().numpy(), context.half)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight, d_out = (_dense(tensor.detach()).numpy() for tensor in (*context.saved_tensors, *gradients))
        d_x = _multiply(d_out, weight.T, context.half) if context.needs_input_grad[0] else None
        if not weight.flags.c_contiguous:  # The gradient is stored as its weight is.
            return d_x, _multiply(d_out.T, x, context.half).T
        return d_x, _multiply(x.T, d_out, context.half)


def _dense(matrix: Tensor) -> Tensor:
    """The kernel reads a matrix by rows or by columns, if whole vectors fit along that axis."""
    return matrix if matrix.T.is_contiguous() and len(matrix) % LANES == 0 else matrix.contiguous()


def _multiply(left: np.ndarray, right: np.ndarray, half: bool) -> Tensor:
    out = borrow(len(left), right.shape[1])
    matmul(left, right, out, half)
    return torch.from_numpy(out)
