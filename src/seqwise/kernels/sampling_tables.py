"""The tables from which word2vec's output layers draw their targets. Counts are in falling order."""

import numpy as np

from seqwise.kernels.compile import kernel

CERTAIN = 2**32 - 1  # Probabilities are whole numbers, compared with 32 random bits.


def alias_table(weights: np.ndarray) -> np.ndarray:
    """Return Walker's alias table, (V, 2).

    To draw from it, pick a row evenly, then keep it with the probability in column 0, or take the row in column 1.
    """
    shares = weights * (len(weights) / weights.sum())
    aliases = np.arange(len(weights))
    _pair_rows(shares, aliases)
    return np.stack([np.clip(shares, 0, 1) * CERTAIN, aliases], 1).astype(np.uint32)


@kernel
def _pair_rows(shares: np.ndarray, aliases: np.ndarray) -> None:
    """Top each light row up to 1 from a heavy one. A heavy row that turns light is topped up from the next."""
    heavy = 0
    for light in range(len(shares) - 1, 0, -1):
        if light <= heavy:
            break
        aliases[light] = heavy
        shares[heavy] -= 1 - shares[light]
        while shares[heavy] < 1 and heavy + 1 < light:
            aliases[heavy] = heavy + 1
            shares[heavy + 1] -= 1 - shares[heavy]
            heavy += 1


def huffman_paths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each word's path starts, and the paths: `2 * node + branch` for each step from leaf to root."""
    size = len(counts)
    weights = np.append(counts, np.zeros(size - 1, np.int64))
    steps = np.full(2 * size - 1, -1)
    depths = np.zeros(2 * size - 1, np.int64)
    _build_tree(weights, steps, depths, size)
    starts = np.append(0, np.cumsum(depths[:size]))
    paths = np.empty(starts[-1], np.int32)
    words = np.arange(size)
    nodes = np.arange(size)
    for depth in range(depths.max()):
        is_below_root = steps[nodes] >= 0
        words = words[is_below_root]
        nodes = nodes[is_below_root]
        paths[starts[words] + depth] = steps[nodes]
        nodes = size + steps[nodes] // 2
    return starts, paths


@kernel
def _build_tree(weights: np.ndarray, steps: np.ndarray, depths: np.ndarray, size: int) -> None:
    """Join the two lightest, again and again. Leaves and new nodes each come in order, so no heap is needed."""
    leaf = size - 1
    inner = size
    for node in range(size, len(weights)):
        for branch in range(2):
            if leaf >= 0 and (inner == node or weights[leaf] <= weights[inner]):
                child = leaf
                leaf -= 1
            else:
                child = inner
                inner += 1
            weights[node] += weights[child]
            steps[child] = 2 * (node - size) + branch
    for node in range(len(weights) - 2, -1, -1):
        depths[node] = depths[size + steps[node] // 2] + 1
