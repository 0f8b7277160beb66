"""Cut every utterance of the phrase at the same sounds, without knowing what they are."""

from collections.abc import Sequence

import numpy as np

from seqwise.data.mels import MELS

PARTS = 8

_STATES = 3 * PARTS  # of the average utterance
_RANGE = 9.0  # nats below the peak that still count
_HURRY = 1.0  # the cost of passing over a state
# Cosines over the bands, too smooth to show pitch.
SHAPES = np.cos(np.pi * (np.arange(MELS)[:, None] + 0.5) * np.arange(13) / MELS).astype(np.float32)


def cuts_in(utterances: Sequence[np.ndarray]) -> np.ndarray:
    """(count, PARTS + 1) the frames at which each utterance's parts begin, and its end.

    The utterances are aligned with their average, which is then taken again.
    """
    outlines = [_outline(frames) for frames in utterances]
    paths = [np.arange(len(frames)) * _STATES // len(frames) for frames in utterances]
    joined = np.concatenate(outlines)
    for _ in range(3):
        members = np.concatenate(paths) == np.arange(_STATES)[:, None]  # (states, N)
        average = members @ joined / members.sum(1, keepdims=True).clip(1)
        paths = [_warp(np.linalg.norm(outline[:, None] - average, axis=2)) for outline in outlines]
    return np.stack([path.searchsorted(np.arange(PARTS + 1) * _STATES // PARTS) for path in paths])


def _outline(frames: np.ndarray) -> np.ndarray:
    cepstra = np.maximum(frames, frames.max() - _RANGE, dtype=np.float32) @ SHAPES
    cepstra -= cepstra.mean(0)
    return cepstra / (cepstra.std() + 1e-6)


def _warp(costs: np.ndarray) -> np.ndarray:
    """Dynamic time warping: the cheapest state for each frame, from the first to the last and never back."""
    jumps = np.arange(_STATES) - np.arange(_STATES)[:, None]
    moves = np.where(jumps < 0, np.inf, _HURRY * np.square((jumps - 1).clip(0)))  # (from, to)
    totals = [moves[0] + costs[0]]
    for row in costs[1:]:
        totals.append((totals[-1][:, None] + moves).min(0) + row)
    path = [_STATES - 1]
    for total in totals[::-1]:
        path.append(int((total + moves[:, path[-1]]).argmin()))
    return np.array(path[:0:-1])
