"""CTC prefix beam search, and alignment. Symbol 0 is the blank."""

from typing import NamedTuple

import numpy as np

from seqwise.kernels.compile import inlined, kernel

PARENT, SYMBOL, CHILD, SIBLING, SLOT = range(5)  # a node's links; SLOT is its place in the beam, or -1


class Beam(NamedTuple):
    """Prefixes are nodes of a tree, whose root is node 0. Chances are rescaled at every frame, to stay in range."""

    tree: np.ndarray  # (nodes, 5)
    factors: np.ndarray  # (nodes,) what a language model makes of each node's last symbol
    nodes: np.ndarray  # (K,)
    chances: np.ndarray  # (K, 2) of each prefix by paths that end in a blank, and by those that do not
    sizes: np.ndarray  # prefixes in the beam, and nodes in the tree
    heap: np.ndarray  # (K, 4) candidates, least first: total, chance by a blank, node, and the symbol to add or 0
    symbols: np.ndarray  # (C,) scratch


@inlined
def _child(tree: np.ndarray, node: int, symbol: int) -> int:
    child = tree[node, CHILD]
    while child and tree[child, SYMBOL] != symbol:
        child = tree[child, SIBLING]
    return child


@inlined
def _offer(heap: np.ndarray, total: float, by_blank: float, node: int, symbol: int) -> None:
    """Replace the least candidate."""
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1, 0] < heap[child, 0]
        if heap[child, 0] >= total:
            break
        for column in range(4):
            heap[at, column] = heap[child, column]
        at = child
    heap[at, 0] = total
    heap[at, 1] = by_blank
    heap[at, 2] = node
    heap[at, 3] = symbol


@inlined
def _reaching(beam: Beam, slot: int, symbol: int) -> float:
    """The chance of the paths that `symbol` makes longer. A repeat counts only after a blank."""
    return beam.chances[slot, 0] + beam.chances[slot, 1] * (beam.tree[beam.nodes[slot], SYMBOL] != symbol)


@inlined
def _offer_stays(beam: Beam, frame: np.ndarray) -> None:
    """A prefix stays by a blank or a repeat, and is also reached from its parent, if that is in the beam."""
    tree = beam.tree
    chances = beam.chances
    for slot in range(beam.sizes[0]):
        node = beam.nodes[slot]
        symbol = tree[node, SYMBOL]
        parent = tree[tree[node, PARENT], SLOT]
        arriving = _reaching(beam, parent, symbol) * beam.factors[node] if node and parent >= 0 else 0.0
        by_blank = (chances[slot, 0] + chances[slot, 1]) * frame[0]
        total = by_blank + (chances[slot, 1] + arriving) * frame[symbol]
        if total > beam.heap[0, 0]:
            _offer(beam.heap, total, by_blank, node, 0)


@inlined
def _offer_extensions(beam: Beam, frame: np.ndarray) -> None:
    """Only symbols that could lift even the best prefix, whose chance is 1, above the least candidate are tried."""
    count = 0
    for symbol in range(1, len(frame)):
        beam.symbols[count] = symbol
        count += frame[symbol] > beam.heap[0, 0]
    for slot in range(beam.sizes[0] - 1, -1, -1):  # The likelier prefixes tend to lie last.
        node = beam.nodes[slot]
        for symbol in beam.symbols[:count]:
            chance = _reaching(beam, slot, symbol) * frame[symbol]
            if chance > beam.heap[0, 0]:
                child = _child(beam.tree, node, symbol)
                chance *= beam.factors[child] if child else 1.0
                if (not child or beam.tree[child, SLOT] < 0) and chance > beam.heap[0, 0]:
                    _offer(beam.heap, chance, 0.0, node, symbol)


@inlined
def _adopt_candidates(beam: Beam) -> None:
    tree = beam.tree
    heap = beam.heap
    best = 0.0
    size = 0
    for slot in range(beam.sizes[0]):
        tree[beam.nodes[slot], SLOT] = -1
    for row in range(len(heap)):
        best = max(best, heap[row, 0])
    for row in range(len(heap)):
        node = int(heap[row, 2])
        symbol = int(heap[row, 3])
        if node < 0:
            continue
        if symbol and not _child(tree, node, symbol):
            child = beam.sizes[1]
            tree[child, PARENT] = node
            tree[child, SYMBOL] = symbol
            tree[child, CHILD] = 0
            tree[child, SIBLING] = tree[node, CHILD]
            tree[node, CHILD] = child
            beam.factors[child] = 1
            beam.sizes[1] += 1
        node = _child(tree, node, symbol) if symbol else node
        beam.nodes[size] = node
        tree[node, SLOT] = size
        beam.chances[size, 0] = heap[row, 1] / best
        beam.chances[size, 1] = (heap[row, 0] - heap[row, 1]) / best
        size += 1
    beam.sizes[0] = size


@kernel
def advance(beam: Beam, frames: np.ndarray, margin: float, pauses: bool) -> int:
    """Read `frames` (T, C) of probabilities, and say how many. If it `pauses`, it does so after one that adds nodes.

    A candidate is dropped if its chance is below `margin` times what the best prefix could reach.
    """
    for time in range(len(frames)):
        frame = frames[time]
        known = beam.sizes[1]
        best = 0.0
        for slot in range(beam.sizes[0]):
            best = max(best, beam.chances[slot, 0] + beam.chances[slot, 1])
        for slot in range(beam.sizes[0]):  # A language model may have changed them.
            beam.chances[slot, 0] /= best
            beam.chances[slot, 1] /= best
        likeliest = 0.0
        for chance in frame:
            likeliest = max(likeliest, chance)
        for floor in (margin * likeliest, 0.0):  # If a language model has ruled out all above the floor, try again.
            for row in range(len(beam.heap)):
                beam.heap[row, 0] = floor
                beam.heap[row, 2] = -1
            _offer_stays(beam, frame)
            _offer_extensions(beam, frame)
            offered = 0
            for row in range(len(beam.heap)):
                offered += beam.heap[row, 2] >= 0
            if offered:
                break
        _adopt_candidates(beam)
        if pauses and beam.sizes[1] > known:
            return time + 1
    return len(frames)


@kernel
def align(scores: np.ndarray, states: np.ndarray, table: np.ndarray, path: np.ndarray) -> float:
    """The likeliest `path` (T,) through `states`, a text's symbols with a blank around each, and its log probability.

    `scores` (T, C) are log probabilities, and `table` (T, states) starts as minus infinity.
    """
    for time in range(len(scores)):
        for state in range(min(len(states), 2 * time + 2)):
            before = table[time - 1, _best_before(table[time - 1], states, state)] if time else 0.0
            table[time, state] = before + scores[time, states[state]]
    state = len(states) - 1 - (len(states) > 1 and table[-1, -2] > table[-1, -1])
    total = table[-1, state]
    for time in range(len(scores) - 1, -1, -1):
        path[time] = state
        state = _best_before(table[time - 1], states, state)
    return total


@inlined
def _best_before(row: np.ndarray, states: np.ndarray, state: int) -> int:
    """A path stays, moves on, or skips the blank between two different symbols."""
    best = state - (state > 0 and row[state - 1] > row[state])
    return state - 2 if state > 1 and states[state] != states[state - 2] and row[state - 2] > row[best] else best


@kernel
def total_chance(frames: np.ndarray, states: np.ndarray, chances: np.ndarray) -> float:
    """The log of the summed chance of all paths through `states`. `chances` (states,) starts as zeros."""
    chances[0] = 1.0
    log_scale = 0.0
    for time in range(len(frames)):
        total = 0.0
        for state in range(min(len(states), 2 * time + 2) - 1, -1, -1):
            arriving = chances[state] + (chances[state - 1] if state else 0.0)
            if state > 1 and states[state] != states[state - 2]:
                arriving += chances[state - 2]
            chances[state] = arriving * frames[time, states[state]] + 1e-300  # Denormal numbers are slow.
            total += chances[state]
        if total < 1e-50:
            log_scale += np.log(total)
            for state in range(len(states)):
                chances[state] /= total
    return log_scale + np.log(chances[-1] + (chances[-2] if len(states) > 1 else 0.0))
