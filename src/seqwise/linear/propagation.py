"""Label propagation: similar texts tend to share a label, so each unlabelled text's neighbours correct its own."""

import numpy as np

_NEIGHBOURS = 10
_ROUNDS = 3
_OWN_SHARE = 0.5
# Neighbours are sought within blocks of this many texts, so that the time is linear in their number.
_BLOCK = 10_000
_ROWS_AT_ONCE = 1000


def propagate(
    labelled_vectors: np.ndarray, targets: np.ndarray, vectors: np.ndarray, probabilities: np.ndarray
) -> np.ndarray:
    """Return the `probabilities` (B, K) of unlabelled texts, each mixed with those of its nearest neighbours."""
    blocks = np.array_split(np.arange(len(vectors)), 1 + len(vectors) // _BLOCK)
    step = 1 + len(targets) // _BLOCK
    smoothed = probabilities.copy()
    for block in blocks:
        neighbours = _nearest(np.vstack([vectors[block], labelled_vectors[::step]]), len(block))
        for _ in range(_ROUNDS):
            around = np.vstack([smoothed[block], targets[::step]])[neighbours].mean(1)
            smoothed[block] = _OWN_SHARE * probabilities[block] + (1 - _OWN_SHARE) * around
    return smoothed


def _nearest(vectors: np.ndarray, count: int) -> np.ndarray:
    """Return the nearest others of each of the first `count` vectors, by cosine."""
    centred = vectors - vectors.mean(0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)
    wanted = min(_NEIGHBOURS, len(vectors) - 1)
    found = []
    for rows in np.array_split(np.arange(count), 1 + count // _ROWS_AT_ONCE):
        distances = -directions[rows] @ directions.T
        distances[np.arange(len(rows)), rows] = np.inf
        found.append(distances.argpartition(wanted - 1, axis=1)[:, :wanted].copy())
    return np.concatenate(found)
