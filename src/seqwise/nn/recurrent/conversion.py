"""One recurrent layer as PyTorch (and so cuDNN) and ONNX define it."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from seqwise.kernels import cells as kernel
from seqwise.nn.recurrent.cells import Cell, Weights, reorder, split_bias

_OPEN = 100.0  # A bias that holds ONNX's reset gate at 1, which turns its GRU into the simplified one.
_SUFFIXES = ("", "_reverse")


def weights_from_torch(cell: Cell, module: torch.nn.RNNBase, layer: int) -> Weights:
    """Return one layer of a PyTorch module's weights, in our layout."""
    suffixes = _SUFFIXES if module.bidirectional else _SUFFIXES[:1]

    def read(name: str) -> Tensor:
        if name.startswith("bias") and not module.bias:
            return torch.zeros_like(read("weight_ih")[..., 0, :])
        parts = [getattr(module, f"{name}_l{layer}{suffix}").t() for suffix in suffixes]
        return reorder(torch.stack(parts), cell.torch_gates, cell.gates)

    outer = read("bias_ih")
    inner = read("bias_hh")
    size = module.hidden_size
    bias = outer + inner
    if cell.kernel == kernel.GRU_CUDNN:
        bias = torch.cat([bias[:, :-size], outer[:, -size:], inner[:, -size:]], -1)
    return Weights(read("weight_ih").transpose(0, 1), read("weight_hh"), bias)


def run_torch(
    cell: Cell, weights: Weights, inputs: Tensor, lengths: Tensor, hidden: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Run PyTorch's own layer over padded inputs (B, T, D), with our weights. On CUDA that is cuDNN."""
    assert cell.torch_module is not None
    directions, _, size = hidden.shape
    parameters = {}
    for direction, suffix in enumerate(_SUFFIXES[:directions]):
        for name, matrix in (("ih", weights.input[:, direction]), ("hh", weights.hidden[direction])):
            parameters[f"weight_{name}_l0{suffix}"] = reorder(matrix, cell.gates, cell.torch_gates).T.contiguous()
        biases = split_bias(cell, weights.bias[direction], cell.torch_gates)
        parameters[f"bias_ih_l0{suffix}"], parameters[f"bias_hh_l0{suffix}"] = biases
    module = cell.torch_module(inputs.shape[2], size, bidirectional=directions == 2, device="meta")  # type: ignore[call-arg, arg-type]

    # Packing refuses empty sequences, so they take one step over zeros, whose results are dropped.
    filled = (lengths > 0).to(inputs.device)[:, None]
    inputs = torch.where(filled[..., None], inputs, 0)
    packed = pack_padded_sequence(inputs, lengths.clamp(min=1), batch_first=True, enforce_sorted=False)
    has_memory = cell.kernel == kernel.LSTM
    state = (hidden, memory) if has_memory else hidden
    packed, last = torch.func.functional_call(module, parameters, (packed, state))
    last_hidden, last_memory = last if has_memory else (last, memory)
    outputs, _ = pad_packed_sequence(packed, batch_first=True, total_length=inputs.shape[1])
    return outputs * filled[..., None], last_hidden.where(filled, hidden), last_memory.where(filled, memory)


def run_onnx(
    cell: Cell, weights: Weights, inputs: Tensor, lengths: Tensor, hidden: Tensor, memory: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Apply ONNX's own operator to padded inputs (B, T, D). It computes nothing until the graph is exported."""
    directions, size, _ = weights.hidden.shape
    batch = hidden.shape[1]
    states = (hidden, memory) if cell.kernel == kernel.LSTM else (hidden,)
    attributes = {"hidden_size": size, "direction": "bidirectional" if directions == 2 else "forward"}
    if cell.kernel == kernel.GRU_CUDNN:
        attributes["linear_before_reset"] = 1
    outputs, *last = torch.onnx.ops.symbolic_multi_out(
        cell.onnx_operator,
        (
            inputs.transpose(0, 1),
            reorder(weights.input, cell.gates, cell.onnx_gates).permute(1, 2, 0),
            reorder(weights.hidden, cell.gates, cell.onnx_gates).transpose(1, 2),
            torch.cat(split_bias(cell, weights.bias, cell.onnx_gates, _OPEN), -1),
            lengths.int(),
            *states,
        ),
        attributes,  # type: ignore[arg-type]
        dtypes=[inputs.dtype] * (1 + len(states)),
        shapes=[(inputs.shape[1], directions, batch, size), *(state.shape for state in states)],
    )
    filled = (lengths > 0)[:, None]  # ONNX Runtime would end an empty sequence in zeros.
    last = [after.where(filled, before) for after, before in zip(last, states, strict=True)]
    last_memory = last[1] if cell.kernel == kernel.LSTM else memory
    return outputs.permute(2, 0, 1, 3).flatten(2), last[0], last_memory
