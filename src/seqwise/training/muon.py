"""Muon (Jordan and others, 2024): momentum, with each update's singular values made about equal."""

import torch
from torch import Tensor, nn

from seqwise.kernels.simd import HAS_BFLOAT16
from seqwise.nn.layers import Dense, product
from seqwise.nn.recurrent.layer import Recurrent

MOMENTUM = 0.95

# Minimax polynomials a·s + b·s³ + c·s⁵, which in turn take every singular value from 0.02 to 1 within 0.11 of 1.
_POLYNOMIALS = [(7.237, -19.62, 13.787), (3.31, -2.575, 0.553), (2.223, -1.557, 0.384)]


def hidden_matrices(network: nn.Module) -> set[str]:
    """The names of the matrices that lie between hidden layers. Embeddings and outputs learn better by AdamW."""
    return {
        name
        for prefix, module in network.named_modules()
        if isinstance(module, Recurrent) or (isinstance(module, Dense) and not prefix.endswith("output"))
        for name, parameter in module.named_parameters(prefix)
        if "weight" in name.removeprefix(prefix)
    }


def remember(mean: Tensor, gradient: Tensor) -> None:
    mean.lerp_(gradient, 1 - MOMENTUM)


def muon(weight: Tensor, mean: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
    """One step, scaled to the size of AdamW's, so that the two can share a learning rate."""
    remember(mean, gradient)
    ahead = gradient.lerp_(mean, MOMENTUM)
    # A recurrent layer's weights are (directions, H, G) or (D, directions, G): a matrix for each direction.
    axis = int(weight.shape[1] < weight.shape[0])
    parts = zip(weight.unbind(axis), ahead.unbind(axis), strict=True) if weight.ndim == 3 else [(weight, ahead)]
    for matrix, update in parts:
        matrix.mul_(1 - rate * decay).add_(orthogonalise(update), alpha=-0.2 * rate * max(matrix.shape) ** 0.5)


def orthogonalise(matrix: Tensor) -> Tensor:
    """About `U Vᵀ`, where `matrix = U S Vᵀ`, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    with torch.autocast(x.device.type, torch.bfloat16, enabled=HAS_BFLOAT16 or x.is_cuda):
        for index, (a, b, c) in enumerate(_POLYNOMIALS):
            gram = product(x, x.T)
            if not index:  # This bounds the largest singular value more tightly than the matrix's own norm.
                bound = gram.norm() + 1e-12
                gram = gram.div_(bound)
                x = x.div_(bound.sqrt())
            mix = product(gram, gram).mul_(c).add_(gram, alpha=b)
            mix.diagonal().add_(a)
            x = product(mix, x)
    return x
