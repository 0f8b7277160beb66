"""Muon (Jordan and others, 2024): momentum, with each update's singular values made about equal."""

import torch
from torch import Tensor, nn

from seqwise.kernels.simd import HAS_BFLOAT16
from seqwise.nn.layers import Dense, product
from seqwise.nn.recurrent.layer import Recurrent

# This is not `torch.optim.Muon`, which refuses the recurrent layers' 3-D weights, and always multiplies in bfloat16.
# CPU milliseconds for a step, on one thread of an AMD EPYC with PyTorch 2.13, given a matrix for each direction:
#
#                                      with bfloat16      limited to AVX2
#                                      here   PyTorch     here   PyTorch
#     translator, Multi30k (H = 224)     24        34       77     2,370
#     language model, PTB (H = 384)      19        28       73     2,830
#
# With three iterations, as here, in place of its five, PyTorch's takes 21 and 18, or 1,540 and 1,680 with AVX2.

MOMENTUM = 0.95

_ADAMW_RMS = 0.2  # the usual root mean square of AdamW's update
_EPSILON = 1e-12

# Minimax polynomials a·s + b·s³ + c·s⁵, which in turn take every singular value from 0.02 to 1 within 0.11 of 1.
_POLYNOMIALS = [(7.237, -19.62, 13.787), (3.31, -2.575, 0.553), (2.223, -1.557, 0.384)]


def hidden_matrices(network: nn.Module) -> set[str]:
    """Return the names of the matrices between hidden layers. Embeddings and outputs learn better by AdamW."""
    names = set()
    for prefix, module in network.named_modules():
        is_hidden_dense = isinstance(module, Dense) and not prefix.endswith("output")
        if is_hidden_dense or isinstance(module, Recurrent):
            for name, _ in module.named_parameters(prefix):
                if "weight" in name.removeprefix(prefix):
                    names.add(name)
    return names


def update_momentum(momentum: Tensor, gradient: Tensor) -> None:
    momentum.lerp_(gradient, 1 - MOMENTUM)


def muon(weight: Tensor, momentum: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
    """Take one step, scaled to the size of AdamW's, so that the two can share a learning rate."""
    update_momentum(momentum, gradient)
    nesterov = gradient.lerp_(momentum, MOMENTUM)
    for matrix, update in zip(_matrices(weight), _matrices(nesterov), strict=True):
        step_size = _ADAMW_RMS * rate * max(matrix.shape) ** 0.5
        matrix.mul_(1 - rate * decay)
        matrix.add_(orthogonalise(update), alpha=-step_size)


def _matrices(weight: Tensor) -> tuple[Tensor, ...]:
    """Return a view for each direction of a recurrent layer's weights: (directions, H, G) or (D, directions, G)."""
    if weight.ndim != 3:
        return (weight,)
    direction_axis = 1 if weight.shape[1] < weight.shape[0] else 0
    return weight.unbind(direction_axis)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Return about `U Vᵀ`, where `matrix = U S Vᵀ`, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + _EPSILON)
    with torch.autocast(x.device.type, torch.bfloat16, enabled=HAS_BFLOAT16 or x.is_cuda):
        for index, (a, b, c) in enumerate(_POLYNOMIALS):
            gram = product(x, x.T)
            if index == 0:  # This bounds the largest singular value more tightly than the matrix's own norm.
                bound = gram.norm() + _EPSILON
                gram = gram.div_(bound)
                x = x.div_(bound.sqrt())
            mix = product(gram, gram).mul_(c).add_(gram, alpha=b)
            mix.diagonal().add_(a)
            x = product(mix, x)
    return x
