"""Everyday layers, in the forms that train fastest on a CPU and export to plain ONNX."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqwise.kernels.buffers import borrow
from seqwise.kernels.simd import LANES
from seqwise.nn.products import matmul, wants_bfloat16

_BYTE_VALUES = 256
_ALIGNMENT = 16  # The kernels are fastest on inputs whose width is a multiple of this.


def padding_to_align(size: int) -> int:
    """Return how many columns to add to `size` to reach a width that suits the kernels."""
    return -size % _ALIGNMENT


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Apply dropout. Each 64-bit random number serves eight units, so the rate is rounded to a multiple of 1/256."""
    if not training or not rate:
        return x
    threshold = min(round(_BYTE_VALUES * rate), _BYTE_VALUES - 1)
    random_bits = torch.empty((x.numel() + 7) // 8, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    random_bytes = random_bits.view(torch.uint8)[: x.numel()].view(x.shape)
    keep = random_bytes.ge_(threshold)
    scale = _BYTE_VALUES / (_BYTE_VALUES - threshold)
    return x * keep.to(x.dtype).mul_(scale)


def drop_rows(x: Tensor, rate: float, training: bool) -> Tensor:
    """Zero whole rows at random, without rescaling, so that the network learns to use a token's context."""
    if not training or not rate:
        return x
    keep = torch.rand(len(x), 1, device=x.device) >= rate
    return x * keep


def product(x: Tensor, weight: Tensor) -> Tensor:
    """Return (N, D) @ (D, H), in float32. PyTorch's bfloat16 product would compile anew for each N."""
    if torch.compiler.is_exporting() or not x.is_cpu or not len(x):
        return (x @ weight).float()
    depth, width = weight.shape
    depth_padding = -depth % LANES
    width_padding = -width % LANES
    if depth_padding or width_padding:
        weight = functional.pad(weight, (0, width_padding, 0, depth_padding))
    if depth_padding:
        x = functional.pad(x, (0, depth_padding))
    result = _Product.apply(_kernel_layout(x.float()), _kernel_layout(weight))
    return result[:, :width] if width_padding else result


def max_pool(x: Tensor, lengths: Tensor) -> Tensor:
    """Return the maximum (B, D) over each of the sequences in `x` (N, D). None may be empty."""
    lengths = lengths.to(x.device)
    starts = lengths.cumsum(0) - lengths
    if not torch.compiler.is_exporting():
        return functional.embedding_bag(torch.arange(len(x), device=x.device), x, starts, mode="max")
    longest = lengths.max().item()
    torch._check(longest > 0)
    positions = torch.arange(longest, device=x.device).minimum(lengths[:, None] - 1)  # (B, T), repeating the last
    return functional.embedding(starts[:, None] + positions, x).amax(1)


class Dense(nn.Module):
    """A linear layer that uses `product`. Its weight is (input, output), the transpose of `nn.Linear`'s."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(input_size, output_size).uniform_(-1, 1) * input_size**-0.5)
        self.bias = nn.Parameter(torch.zeros(output_size))

    def forward(self, x: Tensor) -> Tensor:
        return product(x, self.weight) + self.bias


class _Product(torch.autograd.Function):
    """A matrix product whose forward and backward passes run on Seqwise's own kernel."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        context.use_bfloat16 = wants_bfloat16()
        return _multiply(x.detach().numpy(), weight.detach().numpy(), context.use_bfloat16)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight = (_kernel_layout(tensor.detach()).numpy() for tensor in context.saved_tensors)
        d_out = _kernel_layout(gradients[0].detach()).numpy()
        d_x = None
        if context.needs_input_grad[0]:
            d_x = _multiply(d_out, weight.T, context.use_bfloat16)
        # The gradient is laid out as its weight is.
        if weight.flags.c_contiguous:
            d_weight = _multiply(x.T, d_out, context.use_bfloat16)
        else:
            d_weight = _multiply(d_out.T, x, context.use_bfloat16).T
        return d_x, d_weight


def _kernel_layout(matrix: Tensor) -> Tensor:
    """Return the matrix in a layout that the kernel reads: by rows, or by columns if those hold whole SIMD vectors."""
    if matrix.T.is_contiguous() and len(matrix) % LANES == 0:
        return matrix
    return matrix.contiguous()


def _multiply(left: np.ndarray, right: np.ndarray, use_bfloat16: bool) -> Tensor:
    out = borrow(len(left), right.shape[1])
    matmul(left, right, out, use_bfloat16)
    return torch.from_numpy(out)
