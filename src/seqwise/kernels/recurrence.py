"""The time loop of every recurrent cell, forward and backward.

Tokens stay where they are, one sequence after another. Each *part* of the work is one direction of a group of
sequences, longest first, so the sequences still running are always a group's first rows, and parts never wait
for each other.
"""

from typing import NamedTuple

import numpy as np
from numba import boolean, float32, intp, prange, types

from seqwise.kernels import cells
from seqwise.kernels.buffers import borrow
from seqwise.kernels.compile import inlined, parallel_kernel, routine
from seqwise.kernels.matmul import PANEL_WIDTH, multiply, pack, panels_in, words_in
from seqwise.kernels.simd import LANES, load, store


class Plan(NamedTuple):
    """Where each sequence's tokens are, in the order that the parts take them."""

    bounds: np.ndarray  # (groups + 1,) each group's first sequence
    lengths: np.ndarray  # (B,)
    starts: np.ndarray  # (B,) the first token's row among the inputs
    output_starts: np.ndarray  # (B,) and among the outputs, which may be padded


class Tape(NamedTuple):
    """What the forward pass leaves for the backward pass. Each is (N, directions, ...)."""

    gates: np.ndarray
    previous: np.ndarray
    saved: np.ndarray


class PassArrays(NamedTuple):
    """What one pass reads and writes. In the backward pass, all but `weights` are gradients."""

    weights: np.ndarray  # (directions, H, gates * H)
    bias: np.ndarray  # (groups or 1, directions, biases * H)
    hidden: np.ndarray  # (directions, B, H), in the plan's order; holds the first state, then the last
    memory: np.ndarray  # (directions, B, H)
    outputs: np.ndarray  # (rows, directions, H)


class _Scratch(NamedTuple):
    """Each part's own working memory."""

    joint: np.ndarray  # packed weights of the gates that share one product
    late: np.ndarray  # packed weights of the full GRU's candidate, which must wait for the reset gate
    rows: np.ndarray  # (parts, 3, sequences, gates * H + LANES)


_ARRAY_3D = float32[:, :, ::1]
_ARGUMENTS = (
    intp,
    types.NamedUniTuple(intp[::1], 4, Plan),
    types.NamedUniTuple(_ARRAY_3D, 3, Tape),
    types.NamedUniTuple(_ARRAY_3D, 5, PassArrays),
    types.NamedUniTuple(float32[:, :, :, ::1], 3, _Scratch),
    boolean,
    boolean,
)


def make_plan(lengths: np.ndarray, groups: int, padded_length: int | None) -> tuple[Plan, np.ndarray]:
    """Split sequences into groups of about equal work. Return the plan, and the order in which it takes them."""
    longest_first = np.argsort(-lengths, kind="stable")
    members = [longest_first[group::groups] for group in range(groups)]
    order = np.concatenate(members)
    starts = (np.cumsum(lengths) - lengths)[order]
    output_starts = starts if padded_length is None else order * padded_length
    bounds = np.cumsum([0, *map(len, members)])
    return Plan(bounds, lengths[order], starts, output_starts), order


@inlined
def _position(plan: Plan, sequence: int, step: int, direction: int) -> int:
    return plan.lengths[sequence] - 1 - step if direction else step


@routine(*_ARGUMENTS, intp)
def _run_part(
    cell: int, plan: Plan, tape: Tape, arrays: PassArrays, scratch: _Scratch, half: bool, backward: bool, part: int
) -> None:
    """Run one direction of one group through time. The full GRU takes two stages a step, with a product between."""
    directions, size, width = arrays.weights.shape
    group = part // directions
    direction = part % directions
    first = plan.bounds[group]
    end = plan.bounds[group + 1]
    split = 2 * size if cell == cells.GRU else width
    joint = scratch.joint[part]
    late = scratch.late[part]
    weights = arrays.weights[direction]
    pack(weights[:, :split].T if backward else weights[:, :split], joint, half)
    if cell == cells.GRU:
        pack(weights[:, split:].T if backward else weights[:, split:], late, half)
    bias = arrays.bias[group if backward else 0, direction]
    hidden = arrays.hidden[direction, first:end]
    memory = arrays.memory[direction, first:end]
    mixed = scratch.rows[part, 0]
    resets = scratch.rows[part, 1]
    words = scratch.rows[part, 2]

    stages = 2 if cell == cells.GRU else 1
    steps = plan.lengths[first]
    for tick in range(steps):
        step = steps - 1 - tick if backward else tick
        live = 0
        while first + live < end and plan.lengths[first + live] > step:
            live += 1

        if not backward:
            multiply(hidden[:live], joint, mixed[:live, :split], words, half, False)
        for stage in range(stages):
            if stage == 1 and backward:
                multiply(mixed[:live, split:width], late, resets[:live, :size], words, half, False)
            elif stage == 1:
                multiply(resets[:live, :size], late, mixed[:live, split:width], words, half, False)
            for b in range(live):
                position = _position(plan, first + b, step, direction)
                token = plan.starts[first + b] + position
                gates = tape.gates[token, direction]
                saved = tape.saved[token, direction]
                previous = tape.previous[token, direction]
                output = arrays.outputs[plan.output_starts[first + b] + position, direction]
                state = hidden[b]
                carry = memory[b]
                mix = mixed[b]
                reset = resets[b]
                for j in range(0, size, LANES):
                    if backward and stage == 0:
                        d_state = load(state, j) + load(output, j)
                        store(state, j, cells.cell_backward(cell, gates, mix, bias, previous, carry, saved, j, d_state))
                    elif backward:
                        cells.reset_backward(gates, mix, bias, previous, state, reset, j)
                    elif cell == cells.GRU and stage == 0:
                        cells.reset_forward(gates, mix, bias, state, saved, j)
                        store(reset, j, load(saved, j))
                    else:
                        store(previous, j, load(state, j))
                        store(state, j, cells.cell_forward(cell, gates, mix, bias, state, carry, saved, j))
                        store(output, j, load(state, j))
        if backward:
            multiply(mixed[:live, :split], joint, hidden[:live], words, half, True)


@parallel_kernel(*_ARGUMENTS)
def _run(cell: int, plan: Plan, tape: Tape, arrays: PassArrays, scratch: _Scratch, half: bool, backward: bool) -> None:
    for part in prange(len(scratch.rows)):
        _run_part(cell, plan, tape, arrays, scratch, half, backward, part)


def run(cell: int, plan: Plan, tape: Tape, arrays: PassArrays, *, half: bool, backward: bool, threads: int) -> None:
    """Run the time loop. H must be a multiple of LANES, and `tape.gates` must hold the inputs' products."""
    directions, size, width = arrays.weights.shape
    parts = directions * (len(plan.bounds) - 1)

    def packed_weights(columns: int) -> np.ndarray:
        depth, across = (columns, size) if backward else (size, columns)
        return borrow(parts, panels_in(across), words_in(depth, half), PANEL_WIDTH)

    late = size if cell == cells.GRU else 0
    largest_group = int(plan.bounds[1])
    rows = borrow(parts, 3, largest_group, width + LANES)  # the state's share of the gates, `r * a`, and packed words
    scratch = _Scratch(packed_weights(width - late), packed_weights(late), rows)
    _run(cell, plan, tape, arrays, scratch, half, backward, threads=threads)
