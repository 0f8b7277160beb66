"""The recurrent layer: every cell, depth and direction, on the fastest path that the device offers."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from seqwise.nn.layers import dropout
from seqwise.nn.recurrent import conversion
from seqwise.nn.recurrent.cells import CELLS, Weights, run_plain
from seqwise.nn.recurrent.fused import run_fused

State = Tensor | tuple[Tensor, Tensor]


class Recurrent(nn.Module):
    """A stack of recurrent layers: `rnn`, `gru-simple`, `gru`, `gru-cudnn` or `lstm`.

    >>> layer = Recurrent("lstm", input_size=8, hidden_size=16, layers=2, bidirectional=True)
    >>> outputs, (hidden, memory) = layer(torch.randn(3, 5, 8), lengths=[5, 2, 4])
    >>> outputs.shape, hidden.shape
    (torch.Size([3, 5, 32]), torch.Size([4, 3, 16]))

    A state is (layers * directions, B, H), and the LSTM's is a pair of those, as in PyTorch. `dropout` acts between
    layers; `weight_dropout` drops recurrent weights, with one mask for a whole call.
    """

    def __init__(
        self,
        cell: str,
        input_size: int,
        hidden_size: int,
        layers: int = 1,
        bidirectional: bool = False,
        dropout: float = 0.0,
        weight_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        if cell not in CELLS:
            raise ValueError(f"There is no cell {cell!r}. Choose one of: {', '.join(CELLS)}.")
        if min(input_size, hidden_size, layers) < 1 or not (0 <= dropout < 1 and 0 <= weight_dropout < 1):
            raise ValueError("Sizes and layers must be at least 1, and dropout rates at least 0 and below 1.")
        self.cell = cell
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.layers = layers
        directions = 2 if bidirectional else 1
        self.directions = directions
        self.dropout = dropout
        self.weight_dropout = weight_dropout

        gates = CELLS[cell].gates
        width = len(gates) * hidden_size
        bound = hidden_size**-0.5
        sizes = [input_size] + [directions * hidden_size] * (layers - 1)
        bias = torch.zeros(directions, CELLS[cell].biases, hidden_size)
        if "f" in gates:  # Start by remembering, so that gradients reach far back.
            bias[:, gates.index("f")] = 1
        self.input_weights = nn.ParameterList(torch.empty(d, directions, width).uniform_(-bound, bound) for d in sizes)
        self.hidden_weights = nn.ParameterList(
            torch.empty(directions, hidden_size, width).uniform_(-bound, bound) for _ in sizes
        )
        self.biases = nn.ParameterList(bias.flatten(1).clone() for _ in sizes)

    @classmethod
    def from_torch(cls, module: nn.RNNBase) -> Self:
        """Return a layer with the weights of an `nn.LSTM`, `nn.GRU` or `nn.RNN`. Its inputs are always batch first."""
        cell = {"LSTM": "lstm", "GRU": "gru-cudnn", "RNN_TANH": "rnn"}.get(module.mode)
        if cell is None or module.proj_size:
            raise ValueError("Projections and ReLU cells have no counterpart here.")
        layer = cls(
            cell, module.input_size, module.hidden_size, module.num_layers, module.bidirectional, module.dropout
        )
        layer.to(next(module.parameters())).train(module.training)
        layer.requires_grad_(any(parameter.requires_grad for parameter in module.parameters()))
        with torch.no_grad():
            for depth in range(layer.layers):
                theirs = conversion.weights_from_torch(CELLS[cell], module, depth)
                for mine, value in zip(layer.weights(depth), theirs, strict=True):
                    mine.copy_(value)
        return layer

    def weights(self, depth: int) -> Weights:
        return Weights(self.input_weights[depth], self.hidden_weights[depth], self.biases[depth])

    def forward(
        self, inputs: Tensor, lengths: Tensor | Sequence[int] | None = None, state: State | None = None
    ) -> tuple[Tensor, State]:
        """Read `inputs` (B, T, D). Outputs (B, T, directions * H) are zero past each length."""
        self._check_inputs(inputs, "batch", "time")
        batch, steps, _ = inputs.shape
        lengths = torch.full((batch,), steps) if lengths is None else _as_lengths(lengths)
        if not torch.compiler.is_exporting() and (len(lengths) != batch or (lengths > steps).any()):
            raise ValueError(f"Give one length for each of the {batch} sequences, at most {steps}.")
        if not self._is_fused(inputs, lengths):
            return self._stack(inputs, lengths, state)
        tokens = inputs.flatten(0, 1)
        if lengths.min() < steps:
            tokens = tokens.index_select(0, _token_rows(lengths, steps))
        outputs, state = self._stack(tokens, lengths, state, padded=steps)
        return outputs.unflatten(0, (batch, steps)), state

    def ragged(
        self, tokens: Tensor, lengths: Tensor | Sequence[int], state: State | None = None
    ) -> tuple[Tensor, State]:
        """Read `tokens` (N, D), one sequence after another without padding. Outputs are (N, directions * H)."""
        self._check_inputs(tokens, "tokens")
        lengths = _as_lengths(lengths)
        if not torch.compiler.is_exporting() and lengths.sum() != len(tokens):
            raise ValueError(f"The lengths add up to {int(lengths.sum())}, but there are {len(tokens)} tokens.")
        if self._is_fused(tokens, lengths):
            return self._stack(tokens, lengths, state)
        steps = torch.cat([lengths, lengths.new_zeros(1)]).max().item()
        torch._check(steps >= 0)
        rows = (lengths.cumsum(0) - lengths)[:, None] + torch.arange(steps)  # (B, T)
        padded = nn.functional.embedding(rows.clamp(max=tokens.shape[0] - 1).to(tokens.device), tokens)
        outputs, state = self._stack(padded, lengths, state)
        return outputs.flatten(0, 1).index_select(0, _token_rows(lengths, steps).to(tokens.device)), state

    def step(self, x: Tensor, packed: Tensor) -> tuple[Tensor, Tensor]:
        """Read one input (B, D) from a packed state."""
        outputs, state = self(x[:, None], state=self.unpack(packed))
        return outputs[:, 0], self.pack(state)

    def zero_state(self, batch: int) -> Tensor:
        """Return a packed state of zeros: (B, parts, H), with the LSTM's memory after its hidden state."""
        return torch.zeros(batch, self._state_tensors * self.layers * self.directions, self.hidden_size)

    def pack(self, state: State) -> Tensor:
        """Turn a state into one tensor, with a row for each sequence."""
        joined = state if isinstance(state, Tensor) else torch.cat(state)
        return joined.transpose(0, 1)

    def unpack(self, packed: Tensor) -> State:
        count = self.layers * self.directions
        state = packed.reshape(packed.shape[0], self._state_tensors * count, self.hidden_size).transpose(0, 1)
        if self.cell == "lstm":
            return state[:count], state[count:]
        return state

    @property
    def _state_tensors(self) -> int:
        return 2 if self.cell == "lstm" else 1

    def _stack(
        self, x: Tensor, lengths: Tensor, state: State | None, padded: int | None = None
    ) -> tuple[Tensor, State]:
        """Run every layer: fused over tokens (N, D), or some other way over padded inputs (B, T, D)."""
        cell = CELLS[self.cell]
        hidden, memory = self._first_state(state, lengths.shape[0])
        last = []
        for depth in range(self.layers):
            weights = self.weights(depth)
            weights = weights._replace(hidden=dropout(weights.hidden, self.weight_dropout, self.training))
            if depth > 0:
                x = dropout(x, self.dropout, self.training)
            rows = slice(depth * self.directions, (depth + 1) * self.directions)
            arguments = (cell, weights, x, lengths, hidden[rows], memory[rows])
            if torch.compiler.is_exporting() and torch.onnx.is_in_onnx_export():
                x, *ends = conversion.run_onnx(*arguments)
            elif x.numel() == 0:
                x = x.new_zeros(*x.shape[:2], self.directions * self.hidden_size)
                ends = [hidden[rows], memory[rows]]
            elif x.ndim == 2:
                is_top = depth == self.layers - 1
                x, *ends = run_fused(*arguments, padded if is_top else None)
            elif x.is_cuda and cell.torch_module:
                x, *ends = conversion.run_torch(*arguments)
            else:
                x, *ends = run_plain(*arguments)
            last.append(ends)
        hidden, memory = (torch.cat(parts) for parts in zip(*last, strict=True))
        if self.cell == "lstm":
            return x, (hidden, memory)
        return x, hidden

    def _first_state(self, state: State | None, batch: int) -> tuple[Tensor, Tensor]:
        shape = (self.layers * self.directions, batch, self.hidden_size)
        zeros = self.biases[0].new_zeros(shape)
        if state is None:
            return zeros, zeros
        parts = (state,) if isinstance(state, Tensor) else tuple(state)
        if len(parts) != self._state_tensors or any(part.shape != shape for part in parts):
            wanted = "a pair of tensors" if self.cell == "lstm" else "a tensor"
            raise ValueError(f"The state must be {wanted} of shape {shape}, not {[tuple(p.shape) for p in parts]}.")
        memory = parts[1] if self.cell == "lstm" else zeros
        return parts[0], memory

    def _is_fused(self, inputs: Tensor, lengths: Tensor) -> bool:
        if torch.compiler.is_exporting() or not inputs.is_cpu or inputs.dtype == torch.float64:
            return False
        return self.biases[0].dtype == torch.float32 and bool(lengths.any())

    def _check_inputs(self, inputs: Tensor, *axes: str) -> None:
        if inputs.ndim != len(axes) + 1 or inputs.shape[-1] != self.input_size:
            wanted = f"({', '.join(axes)}, {self.input_size})"
            raise ValueError(f"Inputs must have the shape {wanted}, not {tuple(inputs.shape)}.")

    def extra_repr(self) -> str:
        return f"{self.cell!r}, {self.input_size}, {self.hidden_size}, {self.layers}, {self.directions == 2}"


def _as_lengths(lengths: Tensor | Sequence[int]) -> Tensor:
    if isinstance(lengths, tuple) and any(isinstance(part, Tensor) and part.ndim for part in lengths):
        raise ValueError("The second argument is the lengths. Give a state as `state=`.")
    lengths = torch.as_tensor(lengths).cpu()
    if not torch.compiler.is_exporting():
        is_invalid = (lengths < 0) | (lengths % 1 != 0)
        if lengths.ndim != 1 or is_invalid.any():
            raise ValueError("Lengths must be a list of whole numbers, none negative. Give a state as `state=`.")
    return lengths.long()


def _token_rows(lengths: Tensor, steps: float) -> Tensor:
    """Return the rows of the real tokens, in a padded batch whose first two axes are flattened."""
    return (torch.arange(steps) < lengths[:, None]).flatten().nonzero()[:, 0]
