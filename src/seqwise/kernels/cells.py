"""The equations of each recurrent cell and their derivatives, for one token and one vector of units.

A token's gates lie side by side in one row, H numbers each. The arguments are rows too:

    gates    the input's share of each gate; then the gate's value; in the backward pass, its gradient
    mixed    the previous state's share of each gate; in the backward pass, that share's gradient
    hidden   the state `a`, or its gradient; `memory` is the LSTM's `c`, or its gradient
    kept     one more thing that the backward pass needs, which differs by cell
"""

import numpy as np

from seqwise.kernels.activations import sigmoid, tanh
from seqwise.kernels.compile import inlined
from seqwise.kernels.simd import Vector, load, splat, store

RNN, GRU_SIMPLE, GRU, GRU_CUDNN, LSTM = range(5)

Row = np.ndarray


@inlined
def _total(gates: Row, mixed: Row, bias: Row, at: int) -> Vector:
    return load(gates, at) + load(mixed, at) + load(bias, at)


@inlined
def _gate(gates: Row, mixed: Row, bias: Row, at: int) -> Vector:
    value = sigmoid(_total(gates, mixed, bias, at))
    store(gates, at, value)
    return value


@inlined
def _candidate(gates: Row, at: int, total: Vector) -> Vector:
    value = tanh(total)
    store(gates, at, value)
    return value


@inlined
def _record(gates: Row, mixed: Row, d_bias: Row, at: int, gradient: Vector) -> None:
    store(gates, at, gradient)
    store(mixed, at, gradient)
    store(d_bias, at, load(d_bias, at) + gradient)


@inlined
def reset(gates: Row, mixed: Row, bias: Row, hidden: Row, kept: Row, j: int) -> None:
    """The full GRU's first half: `r = σ(Wr [a, x] + br)`, and `r * a` is kept for the candidate's product."""
    store(kept, j, _gate(gates, mixed, bias, len(hidden) + j) * load(hidden, j))


@inlined
def cell_forward(cell: int, gates: Row, mixed: Row, bias: Row, hidden: Row, memory: Row, kept: Row, j: int) -> Vector:
    """The next state.

    RNN   a' = tanh(W [a, x] + b)
    GRU   a' = u * c~ + (1 - u) * a                    gates u, r, c~; the simplified GRU has no r
    LSTM  c' = u * c~ + f * c,  a' = o * tanh(c')      gates u, f, o, c~
    """
    size = len(hidden)
    last = len(gates) - size + j
    if cell == GRU_CUDNN:  # c~ = tanh(Wx x + b + r * (Wa a + b')), where b' follows the other biases
        recalled = load(mixed, last) + load(bias, last + size)
        store(kept, j, recalled)
        total = load(gates, last) + load(bias, last) + _gate(gates, mixed, bias, size + j) * recalled
    else:
        total = _total(gates, mixed, bias, last)
    candidate = _candidate(gates, last, total)
    if cell == RNN:
        return candidate
    update = _gate(gates, mixed, bias, j)
    if cell != LSTM:
        return load(hidden, j) + update * (candidate - load(hidden, j))
    store(kept, j, load(memory, j))
    remembered = update * candidate + _gate(gates, mixed, bias, size + j) * load(memory, j)
    store(memory, j, remembered)
    return _gate(gates, mixed, bias, 2 * size + j) * tanh(remembered)


@inlined
def cell_backward(
    cell: int, gates: Row, mixed: Row, d_bias: Row, previous: Row, d_memory: Row, kept: Row, j: int, d_state: Vector
) -> Vector:
    """Undo `cell_forward`: record the gates' gradients, and return what reaches the previous state around the gates."""
    size = len(previous)
    last = len(gates) - size + j
    candidate = load(gates, last)
    update = load(gates, j)
    slope = 1 - candidate * candidate
    if cell == RNN:
        _record(gates, mixed, d_bias, last, d_state * slope)
        return splat(0)
    if cell == LSTM:
        forget = load(gates, size + j)
        output = load(gates, 2 * size + j)
        before = load(kept, j)
        shown = tanh(update * candidate + forget * before)
        d_remembered = load(d_memory, j) + d_state * output * (1 - shown * shown)
        _record(gates, mixed, d_bias, j, d_remembered * candidate * update * (1 - update))
        _record(gates, mixed, d_bias, size + j, d_remembered * before * forget * (1 - forget))
        _record(gates, mixed, d_bias, 2 * size + j, d_state * shown * output * (1 - output))
        _record(gates, mixed, d_bias, last, d_remembered * update * slope)
        store(d_memory, j, d_remembered * forget)
        return splat(0)
    d_candidate = d_state * update * slope
    _record(gates, mixed, d_bias, j, d_state * (candidate - load(previous, j)) * update * (1 - update))
    _record(gates, mixed, d_bias, last, d_candidate)
    if cell == GRU_CUDNN:
        gate = load(gates, size + j)
        _record(gates, mixed, d_bias, size + j, d_candidate * load(kept, j) * gate * (1 - gate))
        d_recalled = d_candidate * gate
        store(kept, j, d_recalled)
        store(mixed, last, d_recalled)
        store(d_bias, last + size, load(d_bias, last + size) + d_recalled)
    return d_state * (1 - update)


@inlined
def unreset(gates: Row, mixed: Row, d_bias: Row, previous: Row, d_hidden: Row, d_kept: Row, j: int) -> None:
    """Undo `reset`, given the gradient of `r * a`."""
    at = len(previous) + j
    gate = load(gates, at)
    _record(gates, mixed, d_bias, at, load(d_kept, j) * load(previous, j) * gate * (1 - gate))
    store(d_hidden, j, load(d_hidden, j) + load(d_kept, j) * gate)
