"""Shuffle sequences so that each keeps its count of every pair of neighbours (Altschul and Erickson, 1985)."""

import numpy as np

from seqwise.kernels.compile import inlined, kernel

_SHORTEST = 4  # The ends stay in place, so a shorter sequence has no other order.


def shuffle_keeping_pairs(codes: np.ndarray, lengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a uniform shuffle of each sequence, as another walk that uses every edge of its graph of pairs once."""
    symbols = int(codes.max(initial=0)) + 1
    shuffled = codes.copy()
    edges = np.empty((symbols, lengths.max(initial=0)), codes.dtype)
    scratch = np.empty((3, symbols), np.int64)
    _shuffle_all(shuffled, np.cumsum(lengths), edges, scratch, random.integers(2**32))
    return shuffled


@inlined
def _choose_last_exits(
    last: int, edges: np.ndarray, counts: np.ndarray, exits: np.ndarray, in_tree: np.ndarray
) -> None:
    """Draw a random tree of edges that lead to the last symbol, by Wilson's loop-erased walks."""
    in_tree[:] = 0
    in_tree[last] = 1
    for start in range(len(counts)):
        symbol = start
        while counts[symbol] and not in_tree[symbol]:
            exits[symbol] = np.random.randint(counts[symbol])
            symbol = edges[symbol, exits[symbol]]
        symbol = start
        while counts[symbol] and not in_tree[symbol]:
            in_tree[symbol] = 1
            symbol = edges[symbol, exits[symbol]]


@kernel
def _shuffle_all(codes: np.ndarray, ends: np.ndarray, edges: np.ndarray, scratch: np.ndarray, seed: int) -> None:
    np.random.seed(seed)
    counts = scratch[0]
    exits = scratch[1]
    in_tree = scratch[2]
    for index in range(len(ends)):
        start = ends[index - 1] if index else 0
        walk = codes[start : ends[index]]
        if len(walk) < _SHORTEST:
            continue
        counts[:] = 0
        for at in range(len(walk) - 1):
            edges[walk[at], counts[walk[at]]] = walk[at + 1]
            counts[walk[at]] += 1
        last = walk[-1]
        _choose_last_exits(last, edges, counts, exits, in_tree)
        for symbol in range(len(counts)):  # A symbol's edges are used from the end, so its last exit goes first.
            if symbol != last and counts[symbol]:
                edges[symbol, 0], edges[symbol, exits[symbol]] = edges[symbol, exits[symbol]], edges[symbol, 0]
        for at in range(1, len(walk)):
            symbol = walk[at - 1]
            counts[symbol] -= 1
            left = counts[symbol]
            keeps_last_exit = symbol != last and left > 0
            lowest = 1 if keeps_last_exit else 0
            chosen = np.random.randint(lowest, left + 1)
            walk[at] = edges[symbol, chosen]
            edges[symbol, chosen] = edges[symbol, left]
