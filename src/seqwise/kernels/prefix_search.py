"""CTC prefix beam search, and alignment. Symbol 0 is the blank."""

from typing import NamedTuple

import numpy as np

from seqwise.kernels.compile import inlined, kernel

# The columns of a node of the tree. SLOT is its place in the beam, or -1.
NODE_COLUMNS = 5
PARENT, SYMBOL, CHILD, SIBLING, SLOT = range(NODE_COLUMNS)

# The columns of a candidate: its probability, the part of that which ends in a blank, its node, and the symbol to add.
CANDIDATE_COLUMNS = 4
_TOTAL, _BY_BLANK, _NODE, _NEW_SYMBOL = range(CANDIDATE_COLUMNS)

ENDS_IN_BLANK, ENDS_IN_SYMBOL = range(2)
BEAM_SIZE, TREE_SIZE = range(2)

_LEAST_PROBABILITY = 1e-300  # Denormal numbers are slow.
_RESCALE_BELOW = 1e-50


class Beam(NamedTuple):
    """Prefixes are nodes of a tree, whose root is node 0. Probabilities are rescaled every frame, to stay in range."""

    tree: np.ndarray  # (nodes, NODE_COLUMNS)
    factors: np.ndarray  # (nodes,) the language model's factor for each node's last symbol
    nodes: np.ndarray  # (K,)
    probs: np.ndarray  # (K, 2) of each prefix, by paths that end in a blank and by those that do not
    sizes: np.ndarray  # (2,) prefixes in the beam, and nodes in the tree
    heap: np.ndarray  # (K, CANDIDATE_COLUMNS) least first; a new symbol of 0 leaves the prefix as it is
    symbols: np.ndarray  # (C,) scratch


def empty_beam(width: int, frames: int, symbols: int) -> Beam:
    """Return a beam that holds only the empty prefix, with room to read this many frames."""
    most_nodes = frames * width + 1
    beam = Beam(
        tree=np.empty((most_nodes, NODE_COLUMNS), np.int32),
        factors=np.empty(most_nodes),
        nodes=np.zeros(width, np.int32),
        probs=np.zeros((width, 2)),
        sizes=np.ones(2, np.int64),
        heap=np.empty((width, CANDIDATE_COLUMNS)),
        symbols=np.empty(symbols, np.int32),
    )
    beam.tree[0] = 0
    beam.probs[0, ENDS_IN_BLANK] = 1
    return beam


@inlined
def _child(tree: np.ndarray, node: int, symbol: int) -> int:
    """Return the node that extends `node` by `symbol`, or 0 if there is none."""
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
        right_is_less = child + 1 < len(heap) and heap[child + 1, _TOTAL] < heap[child, _TOTAL]
        child += int(right_is_less)  # A branch here would be unpredictable.
        if heap[child, _TOTAL] >= total:
            break
        for column in range(CANDIDATE_COLUMNS):
            heap[at, column] = heap[child, column]
        at = child
    heap[at, _TOTAL] = total
    heap[at, _BY_BLANK] = by_blank
    heap[at, _NODE] = node
    heap[at, _NEW_SYMBOL] = symbol


@inlined
def _prefix_prob(beam: Beam, slot: int) -> float:
    return beam.probs[slot, ENDS_IN_BLANK] + beam.probs[slot, ENDS_IN_SYMBOL]


@inlined
def _extensible_prob(beam: Beam, slot: int, symbol: int) -> float:
    """Return the probability of the paths that `symbol` makes longer. A repeat counts only after a blank."""
    if beam.tree[beam.nodes[slot], SYMBOL] == symbol:
        return beam.probs[slot, ENDS_IN_BLANK]
    return _prefix_prob(beam, slot)


@inlined
def _offer_stays(beam: Beam, frame: np.ndarray) -> None:
    """Offer each prefix again. It stays by a blank or a repeat, and is also reached from a parent in the beam."""
    tree = beam.tree
    for slot in range(beam.sizes[BEAM_SIZE]):
        node = beam.nodes[slot]
        symbol = tree[node, SYMBOL]
        parent_slot = tree[tree[node, PARENT], SLOT]
        from_parent = 0.0
        if node and parent_slot >= 0:
            from_parent = _extensible_prob(beam, parent_slot, symbol) * beam.factors[node]
        by_blank = _prefix_prob(beam, slot) * frame[0]
        total = by_blank + (beam.probs[slot, ENDS_IN_SYMBOL] + from_parent) * frame[symbol]
        if total > beam.heap[0, _TOTAL]:
            _offer(beam.heap, total, by_blank, node, 0)


@inlined
def _offer_extensions(beam: Beam, frame: np.ndarray) -> None:
    """Offer each prefix with one more symbol."""
    # A symbol is tried only if it could lift the best prefix, whose probability is 1, above the least candidate.
    count = 0
    for symbol in range(1, len(frame)):
        if frame[symbol] > beam.heap[0, _TOTAL]:
            beam.symbols[count] = symbol
            count += 1
    for slot in range(beam.sizes[BEAM_SIZE] - 1, -1, -1):  # The likelier prefixes tend to lie last.
        node = beam.nodes[slot]
        for symbol in beam.symbols[:count]:
            prob = _extensible_prob(beam, slot, symbol) * frame[symbol]
            if prob > beam.heap[0, _TOTAL]:
                child = _child(beam.tree, node, symbol)
                if child:
                    if beam.tree[child, SLOT] >= 0:  # `_offer_stays` has counted these paths.
                        continue
                    prob *= beam.factors[child]
                if prob > beam.heap[0, _TOTAL]:
                    _offer(beam.heap, prob, 0.0, node, symbol)


@inlined
def _find_or_add_child(beam: Beam, node: int, symbol: int) -> int:
    tree = beam.tree
    child = _child(tree, node, symbol)
    if child:
        return child
    child = beam.sizes[TREE_SIZE]
    tree[child, PARENT] = node
    tree[child, SYMBOL] = symbol
    tree[child, CHILD] = 0
    tree[child, SIBLING] = tree[node, CHILD]
    tree[node, CHILD] = child
    beam.factors[child] = 1
    beam.sizes[TREE_SIZE] += 1
    return child


@inlined
def _adopt_candidates(beam: Beam) -> None:
    """Make the candidates in the heap the new beam."""
    tree = beam.tree
    heap = beam.heap
    for slot in range(beam.sizes[BEAM_SIZE]):
        tree[beam.nodes[slot], SLOT] = -1
    best = 0.0
    for row in range(len(heap)):
        best = max(best, heap[row, _TOTAL])
    size = 0
    for row in range(len(heap)):
        node = int(heap[row, _NODE])
        symbol = int(heap[row, _NEW_SYMBOL])
        if node < 0:
            continue
        if symbol:
            node = _find_or_add_child(beam, node, symbol)
        beam.nodes[size] = node
        tree[node, SLOT] = size
        beam.probs[size, ENDS_IN_BLANK] = heap[row, _BY_BLANK] / best
        beam.probs[size, ENDS_IN_SYMBOL] = (heap[row, _TOTAL] - heap[row, _BY_BLANK]) / best
        size += 1
    beam.sizes[BEAM_SIZE] = size


@inlined
def _rescale(beam: Beam) -> None:
    """Give the best prefix the probability 1."""
    best = 0.0
    for slot in range(beam.sizes[BEAM_SIZE]):
        best = max(best, _prefix_prob(beam, slot))
    for slot in range(beam.sizes[BEAM_SIZE]):
        beam.probs[slot, ENDS_IN_BLANK] /= best
        beam.probs[slot, ENDS_IN_SYMBOL] /= best


@inlined
def _collect_candidates(beam: Beam, frame: np.ndarray, floor: float) -> bool:
    """Fill the heap with the best candidates above `floor`, and say whether there are any."""
    for row in range(len(beam.heap)):
        beam.heap[row, _TOTAL] = floor
        beam.heap[row, _NODE] = -1
    _offer_stays(beam, frame)
    _offer_extensions(beam, frame)
    highest_node = -1.0
    for row in range(len(beam.heap)):
        highest_node = max(highest_node, beam.heap[row, _NODE])
    return highest_node >= 0


@kernel
def read_frames(beam: Beam, frames: np.ndarray, margin: float, pauses: bool) -> int:
    """Read `frames` (T, C) of probabilities, and return how many. If it `pauses`, it stops after one that adds nodes.

    A candidate is dropped if its probability is below `margin` times what the best prefix could reach.
    """
    for time in range(len(frames)):
        frame = frames[time]
        known = beam.sizes[TREE_SIZE]
        _rescale(beam)  # A language model may have changed the probabilities.
        likeliest = 0.0
        for prob in frame:
            likeliest = max(likeliest, prob)
        for floor in (margin * likeliest, 0.0):  # If a language model has ruled out all above the floor, try again.
            if _collect_candidates(beam, frame, floor):
                break
        _adopt_candidates(beam)
        if pauses and beam.sizes[TREE_SIZE] > known:
            return time + 1
    return len(frames)


@inlined
def _can_skip_to(states: np.ndarray, state: int) -> bool:
    """Say whether a path may skip the blank before `state`, as it may between two different symbols."""
    return state > 1 and states[state] != states[state - 2]


@inlined
def _best_before(row: np.ndarray, states: np.ndarray, state: int) -> int:
    """Return the likeliest state to have come from. A path stays, moves on, or skips a blank."""
    best = state
    if state > 0 and row[state - 1] > row[state]:
        best = state - 1
    if _can_skip_to(states, state) and row[state - 2] > row[best]:
        best = state - 2
    return best


@kernel
def align(scores: np.ndarray, states: np.ndarray, table: np.ndarray, path: np.ndarray) -> float:
    """Write the likeliest `path` (T,) through `states`, and return its log probability.

    `states` are a text's symbols with a blank around each. `scores` (T, C) are log probabilities, and `table`
    (T, states) starts as minus infinity.
    """
    for time in range(len(scores)):
        reachable = min(len(states), 2 * time + 2)
        for state in range(reachable):
            before = 0.0
            if time:
                before = table[time - 1, _best_before(table[time - 1], states, state)]
            table[time, state] = before + scores[time, states[state]]
    state = len(states) - 1
    if state > 0 and table[-1, state - 1] > table[-1, state]:  # The last blank is optional.
        state -= 1
    total = table[-1, state]
    for time in range(len(scores) - 1, -1, -1):
        path[time] = state
        state = _best_before(table[time - 1], states, state)
    return total


@kernel
def log_likelihood(frames: np.ndarray, states: np.ndarray, probs: np.ndarray) -> float:
    """Return the log of the summed probability of all paths through `states`. `probs` (states,) starts as zeros."""
    probs[0] = 1.0
    log_scale = 0.0
    for time in range(len(frames)):
        total = 0.0
        reachable = min(len(states), 2 * time + 2)
        for state in range(reachable - 1, -1, -1):
            arriving = probs[state]
            if state > 0:
                arriving += probs[state - 1]
            if _can_skip_to(states, state):
                arriving += probs[state - 2]
            probs[state] = arriving * frames[time, states[state]] + _LEAST_PROBABILITY
            total += probs[state]
        if total < _RESCALE_BELOW:
            log_scale += np.log(total)
            for state in range(len(states)):
                probs[state] /= total
    finished = probs[-1]
    if len(states) > 1:  # The last blank is optional.
        finished += probs[-2]
    return log_scale + np.log(finished)
