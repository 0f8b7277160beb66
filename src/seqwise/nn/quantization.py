"""Run a frozen network's linear layers in 8-bit integers: a quarter of the size, and three times the speed.

Each token has its own scale, so its result does not depend on the batch. ONNX Runtime's own quantizer takes one scale
for a whole batch.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

LARGEST_INPUT = 127
LARGEST_WEIGHT = 63  # With an eighth bit, processors without VNNI would overflow their 16-bit sums.

_ZERO_POINT = 128  # Inputs are unsigned, which is what x86 multiplies fastest.
_LEAST_SCALE = 1e-12


class Int8Linear(nn.Module):
    """A frozen linear layer. Inputs are first multiplied by `smoothing`, which its weights undo, as in SmoothQuant."""

    weight: Tensor
    scale: Tensor
    bias: Tensor
    smoothing: Tensor | None

    def __init__(self, layer: nn.Linear, smoothing: Tensor | None) -> None:
        super().__init__()
        weight = layer.weight.detach()
        if smoothing is not None:
            weight = weight / smoothing
        scale = weight.abs().amax(1).clamp(_LEAST_SCALE) / LARGEST_WEIGHT
        self.register_buffer("weight", (weight.T / scale).round().to(torch.int8).contiguous())  # (D, H)
        self.register_buffer("scale", scale)
        self.register_buffer("bias", torch.zeros_like(scale) if layer.bias is None else layer.bias.detach())
        self.register_buffer("smoothing", smoothing)

    def forward(self, x: Tensor) -> Tensor:
        if self.smoothing is not None:
            x = x * self.smoothing
        token_scale = x.abs().amax(-1, keepdim=True) / LARGEST_INPUT + _LEAST_SCALE
        return _integer_product(x / token_scale, self.weight) * self.scale * token_scale + self.bias


def _integer_product(x: Tensor, weight: Tensor) -> Tensor:
    """Return `x.round() @ weight`, in float32."""
    if not torch.compiler.is_exporting():
        return x.round() @ weight.float()
    operator = torch.onnx.ops.symbolic
    zero_point = torch.tensor(_ZERO_POINT, dtype=torch.uint8)
    rounded = operator("QuantizeLinear", (x, torch.tensor(1.0), zero_point), dtype=torch.uint8, shape=x.shape)
    shape = (*x.shape[:-1], weight.shape[1])
    return operator("MatMulInteger", (rounded, weight, zero_point), dtype=torch.int32, shape=shape).float()


@torch.no_grad()
def quantize(network: nn.Module, run_trial: Callable[[], object]) -> None:
    """Replace the network's linear layers, in place. `run_trial` calls it on some input, to find its outliers."""
    layers = {layer: name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)}
    inputs: dict[nn.Module, Tensor] = {}
    for layer in layers:
        layer.register_forward_pre_hook(lambda called, arguments: inputs.update({called: arguments[0]}))
    run_trial()

    # Layers that read the same tensor share its smoothing, so that ONNX Runtime quantizes it once.
    smoothing_of = {x: _smoothing(x) for x in inputs.values()}
    for layer, name in layers.items():
        # Outliers keep to the same channels after a layer norm, but not after the wide layer of a feed-forward block.
        is_smoothed = layer in inputs and layer.in_features <= layer.out_features
        network.set_submodule(name, Int8Linear(layer, smoothing_of[inputs[layer]] if is_smoothed else None))


def _smoothing(x: Tensor) -> Tensor:
    """Return the factors (D,) that move half of each channel's excess, on a log scale, into the weights."""
    return x.abs().flatten(0, -2).amax(0).clamp(1).rsqrt()
