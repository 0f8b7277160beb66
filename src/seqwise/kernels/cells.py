"""The equations of each recurrent cell and their derivatives, for one token and one vector of units.

A token's gates lie side by side in one row, H numbers each. The arguments are rows too:

    gates    the input's share of each gate; then the gate's value; in the backward pass, its gradient
    mixed    the previous state's share of each gate; in the backward pass, that share's gradient
    hidden   the state `a`, or its gradient; `memory` is the LSTM's `c`, or its gradient
    saved    one more thing that the backward pass needs, which differs by cell
"""

import numpy as np

from seqwise.kernels.activations import sigmoid, tanh
from seqwise.kernels.compile import inlined
from seqwise.kernels.simd import Vector, load, splat, store

RNN, GRU_SIMPLE, GRU, GRU_CUDNN, LSTM = range(5)

Row = np.ndarray


@inlined
def _preactivation(gates: Row, mixed: Row, bias: Row, at: int) -> Vector:
    return load(gates, at) + load(mixed, at) + load(bias, at)


@inlined
def _gate(gates: Row, mixed: Row, bias: Row, at: int) -> Vector:
    value = sigmoid(_preactivation(gates, mixed, bias, at))
    store(gates, at, value)
    return value


@inlined
def _candidate(gates: Row, at: int, preactivation: Vector) -> Vector:
    value = tanh(preactivation)
    store(gates, at, value)
    return value


@inlined
def _store_gradient(gates: Row, mixed: Row, d_bias: Row, at: int, gradient: Vector) -> None:
    store(gates, at, gradient)
    store(mixed, at, gradient)
    store(d_bias, at, load(d_bias, at) + gradient)


@inlined
def reset_forward(gates: Row, mixed: Row, bias: Row, hidden: Row, saved: Row, j: int) -> None:
    """Run the full GRU's first half: `r = σ(Wr [a, x] + br)`, saving `r * a` for the candidate's product."""
    store(saved, j, _gate(gates, mixed, bias, len(hidden) + j) * load(hidden, j))


@inlined
def cell_forward(cell: int, gates: Row, mixed: Row, bias: Row, hidden: Row, memory: Row, saved: Row, j: int) -> Vector:
    """Return the next state of the units from `j` on.

    RNN   a' = tanh(W [a, x] + b)
    GRU   a' = u * c~ + (1 - u) * a                    gates u, r, c~; the simplified GRU has no r
    LSTM  c' = u * c~ + f * c,  a' = o * tanh(c')      gates u, f, o, c~
    """
    size = len(hidden)
    last = len(gates) - size + j
    if cell == GRU_CUDNN:  # c~ = tanh(Wx x + b + r * (Wa a + b')), where b' follows the other biases
        state_share = load(mixed, last) + load(bias, last + size)
        store(saved, j, state_share)
        input_share = load(gates, last) + load(bias, last)
        preactivation = input_share + _gate(gates, mixed, bias, size + j) * state_share
    else:
        preactivation = _preactivation(gates, mixed, bias, last)
    candidate = _candidate(gates, last, preactivation)
    if cell == RNN:
        return candidate
    update = _gate(gates, mixed, bias, j)
    if cell != LSTM:
        return load(hidden, j) + update * (candidate - load(hidden, j))
    store(saved, j, load(memory, j))
    new_memory = update * candidate + _gate(gates, mixed, bias, size + j) * load(memory, j)
    store(memory, j, new_memory)
    return _gate(gates, mixed, bias, 2 * size + j) * tanh(new_memory)


@inlined
def cell_backward(
    cell: int, gates: Row, mixed: Row, d_bias: Row, previous: Row, d_memory: Row, saved: Row, j: int, d_state: Vector
) -> Vector:
    """Store the gates' gradients, and return the gradient that reaches the previous state around the gates."""
    size = len(previous)
    last = len(gates) - size + j
    candidate = load(gates, last)
    update = load(gates, j)
    slope = 1 - candidate * candidate
    if cell == RNN:
        _store_gradient(gates, mixed, d_bias, last, d_state * slope)
        return splat(0)
    if cell == LSTM:
        forget = load(gates, size + j)
        output = load(gates, 2 * size + j)
        old_memory = load(saved, j)
        squashed = tanh(update * candidate + forget * old_memory)
        d_new_memory = load(d_memory, j) + d_state * output * (1 - squashed * squashed)
        _store_gradient(gates, mixed, d_bias, j, d_new_memory * candidate * update * (1 - update))
        _store_gradient(gates, mixed, d_bias, size + j, d_new_memory * old_memory * forget * (1 - forget))
        _store_gradient(gates, mixed, d_bias, 2 * size + j, d_state * squashed * output * (1 - output))
        _store_gradient(gates, mixed, d_bias, last, d_new_memory * update * slope)
        store(d_memory, j, d_new_memory * forget)
        return splat(0)
    d_candidate = d_state * update * slope
    _store_gradient(gates, mixed, d_bias, j, d_state * (candidate - load(previous, j)) * update * (1 - update))
    _store_gradient(gates, mixed, d_bias, last, d_candidate)
    if cell == GRU_CUDNN:
        gate = load(gates, size + j)
        _store_gradient(gates, mixed, d_bias, size + j, d_candidate * load(saved, j) * gate * (1 - gate))
        d_state_share = d_candidate * gate
        store(saved, j, d_state_share)
        store(mixed, last, d_state_share)
        store(d_bias, last + size, load(d_bias, last + size) + d_state_share)
    return d_state * (1 - update)


@inlined
def reset_backward(
    gates: Row, mixed: Row, d_bias: Row, previous: Row, d_hidden: Row, d_reset_state: Row, j: int
) -> None:
    """Backpropagate through `reset_forward`, given the gradient of `r * a`."""
    at = len(previous) + j
    gate = load(gates, at)
    _store_gradient(gates, mixed, d_bias, at, load(d_reset_state, j) * load(previous, j) * gate * (1 - gate))
    store(d_hidden, j, load(d_hidden, j) + load(d_reset_state, j) * gate)
