"""Read text off CTC's frames: repeats merge, and then blanks go."""

from typing import NamedTuple, Protocol

import numpy as np

from seqwise.features.text.vocabulary import UNKNOWN

BLANK = UNKNOWN  # A transcript has no unknown token, so that column is free.

MARGIN = 1e-7
_FINALISTS = 8


class Reading(NamedTuple):
    ids: list[int]
    starts: list[int]  # the frame where each begins
    ends: list[int]  # and the first after it
    score: float  # the log probability of the likeliest path that spells them


class Fusion(Protocol):
    """A language model's opinion of prefixes. They are numbered as they appear, from the empty one, 0."""

    def extend(self, parents: list[int], symbols: list[int]) -> np.ndarray:
        """What each of the next prefixes adds to its parent's score."""

    def finish(self, prefixes: list[int]) -> np.ndarray:
        """What it adds to end there."""


def frames_needed(ids: np.ndarray) -> int:
    return len(ids) + int(np.count_nonzero(ids[1:] == ids[:-1]))


def greedy(scores: np.ndarray) -> Reading:
    """From log probabilities (T, C)."""
    path = scores.argmax(1)
    return _reading(path, path, float(scores[np.arange(len(path)), path].sum()))


def aligned(scores: np.ndarray, ids: list[int]) -> Reading:
    """When these symbols were most likely said. The score is minus infinity if the frames cannot hold them."""
    from seqwise.kernels.prefix_search import align

    states = _states(ids)
    path = np.empty(len(scores), np.int64)
    total = align(scores, states, np.full((len(scores), len(states)), -np.inf), path)
    if total == -np.inf:
        edges = np.linspace(0, len(scores), len(ids) + 1).astype(int).tolist()
        return Reading(ids, edges[:-1], edges[1:], total)
    return _reading(path, states[path], total)


def prefix_search(
    scores: np.ndarray, width: int, fusion: Fusion | None = None, margin: float = MARGIN
) -> tuple[list[int], float]:
    """The likeliest text, summing over the paths that spell it, and its log probability plus what `fusion` adds."""
    from seqwise.kernels.prefix_search import PARENT, SLOT, SYMBOL, Beam, advance, total_chance

    frames = np.maximum(np.exp(scores), np.float32(1e-30))
    most = len(scores) * width + 1
    tree = np.empty((most, 5), np.int32)
    nodes = np.zeros(width, np.int32)
    chances = np.zeros((width, 2))
    tree[0] = 0
    chances[0, 0] = 1
    sizes = np.ones(2, np.int64)
    symbols = np.empty(frames.shape[1], np.int32)
    beam = Beam(tree, np.empty(most), nodes, chances, sizes, np.empty((width, 4)), symbols)
    time = 0
    while time < len(frames):
        known = int(sizes[1])
        time += advance(beam, frames[time:], margin, fusion is not None)
        if fusion and len(new := tree[known : sizes[1]]):
            factors = np.exp(fusion.extend(new[:, PARENT].tolist(), new[:, SYMBOL].tolist()).clip(-60, 60))
            beam.factors[known : sizes[1]] = factors
            chances[new[:, SLOT], 1] *= factors
    live = nodes[: sizes[0]]
    endings = fusion.finish(live.tolist()) if fusion else np.zeros(len(live))
    # The beam has lost some of each text's paths on the way, so the best few are scored again with all of them.
    finalists = []
    for slot in (-np.log(chances[: len(live)].sum(1)) - endings).argsort(kind="stable")[:_FINALISTS]:
        path = [live[slot]]
        while path[-1]:
            path.append(tree[path[-1], PARENT])
        ids = tree[path[-2::-1], SYMBOL].tolist()
        sound = total_chance(frames, states := _states(ids), np.zeros(len(states)))
        finalists.append((ids, float(sound + np.log(beam.factors[path[:-1]]).sum() + endings[slot])))
    return max(finalists, key=lambda finalist: finalist[1])


def _states(ids: list[int]) -> np.ndarray:
    states = np.full(2 * len(ids) + 1, BLANK)
    states[1::2] = ids
    return states


def _reading(path: np.ndarray, symbols: np.ndarray, score: float) -> Reading:
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    ends = np.append(starts[1:], len(path))
    is_said = symbols[starts] != BLANK
    return Reading(symbols[starts][is_said].tolist(), starts[is_said].tolist(), ends[is_said].tolist(), score)
