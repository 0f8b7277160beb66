"""Decode CTC's frames into text: repeats merge, and then blanks go."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from seqwise.features.text.vocabulary import UNKNOWN

if TYPE_CHECKING:  # Greedy decoding must not wait for Numba's import.
    from seqwise.kernels.prefix_search import Beam

BLANK = UNKNOWN  # A transcript has no unknown token, so that column is free.

MARGIN = 1e-7  # A prefix is dropped once it is this much less likely than the best.

_FINALISTS = 8
_LEAST_PROBABILITY = np.float32(1e-30)
_MAX_LOG_FACTOR = 60  # of a language model, for one symbol


class Alignment(NamedTuple):
    """A text, aligned to the frames."""

    ids: list[int]
    starts: list[int]  # the frame where each begins
    ends: list[int]  # and the first after it
    score: float  # the log probability of the likeliest path that spells them


class Fusion(Protocol):
    """A language model's scores for prefixes. They are numbered as they appear, from the empty one, 0."""

    def extend(self, parents: list[int], symbols: list[int]) -> np.ndarray:
        """Return what each of the next prefixes adds to its parent's score."""

    def finish(self, prefixes: list[int]) -> np.ndarray:
        """Return what ending there adds to each prefix's score."""


def frames_needed(ids: np.ndarray) -> int:
    """Return the fewest frames that can spell `ids`. A repeated symbol needs a blank between."""
    repeats = int(np.count_nonzero(ids[1:] == ids[:-1]))
    return len(ids) + repeats


def greedy(scores: np.ndarray) -> Alignment:
    """Decode log probabilities (T, C) by taking the likeliest symbol of each frame."""
    path = scores.argmax(1)
    return _merge_frames(path, path, float(scores[np.arange(len(path)), path].sum()))


def aligned(scores: np.ndarray, ids: list[int]) -> Alignment:
    """Find when these symbols were most likely said. The score is minus infinity if the frames cannot hold them."""
    from seqwise.kernels.prefix_search import align

    states = _with_blanks(ids)
    path = np.empty(len(scores), np.int64)
    total = align(scores, states, np.full((len(scores), len(states)), -np.inf), path)
    if total == -np.inf:
        edges = np.linspace(0, len(scores), len(ids) + 1).astype(int).tolist()
        return Alignment(ids, edges[:-1], edges[1:], total)
    return _merge_frames(path, states[path], total)


def prefix_search(
    scores: np.ndarray, width: int, fusion: Fusion | None = None, margin: float = MARGIN
) -> tuple[list[int], float]:
    """Return the likeliest text, summed over the paths that spell it, and its log probability plus `fusion`'s score."""
    from seqwise.kernels import prefix_search as kernel

    frames = np.maximum(np.exp(scores), _LEAST_PROBABILITY)
    beam = kernel.empty_beam(width, *frames.shape)
    time = 0
    while time < len(frames):
        known = int(beam.sizes[kernel.TREE_SIZE])
        time += kernel.read_frames(beam, frames[time:], margin, fusion is not None)
        added = slice(known, beam.sizes[kernel.TREE_SIZE])
        new = beam.tree[added]
        if fusion and len(new):
            gains = fusion.extend(new[:, kernel.PARENT].tolist(), new[:, kernel.SYMBOL].tolist())
            factors = np.exp(gains.clip(-_MAX_LOG_FACTOR, _MAX_LOG_FACTOR))
            beam.factors[added] = factors
            beam.probs[new[:, kernel.SLOT], kernel.ENDS_IN_SYMBOL] *= factors
    return _best_rescored(beam, frames, fusion)


def _best_rescored(beam: "Beam", frames: np.ndarray, fusion: Fusion | None) -> tuple[list[int], float]:
    """Score the best few texts again with all their paths, since the beam has lost some on the way."""
    from seqwise.kernels.prefix_search import BEAM_SIZE, PARENT, SYMBOL, log_likelihood

    live = beam.nodes[: beam.sizes[BEAM_SIZE]]
    endings = fusion.finish(live.tolist()) if fusion else np.zeros(len(live))
    beam_scores = np.log(beam.probs[: len(live)].sum(1)) + endings
    finalists = []
    for slot in (-beam_scores).argsort(kind="stable")[:_FINALISTS]:
        nodes = []  # from the last symbol back to the first
        node = live[slot]
        while node:
            nodes.append(node)
            node = beam.tree[node, PARENT]
        ids = beam.tree[nodes[::-1], SYMBOL].tolist()
        states = _with_blanks(ids)
        acoustic_score = log_likelihood(frames, states, np.zeros(len(states)))
        language_score = np.log(beam.factors[nodes]).sum()
        finalists.append((ids, float(acoustic_score + language_score + endings[slot])))
    return max(finalists, key=lambda finalist: finalist[1])


def _with_blanks(ids: list[int]) -> np.ndarray:
    states = np.full(2 * len(ids) + 1, BLANK)
    states[1::2] = ids
    return states


def _merge_frames(path: np.ndarray, symbols: np.ndarray, score: float) -> Alignment:
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    ends = np.append(starts[1:], len(path))
    is_said = symbols[starts] != BLANK
    return Alignment(symbols[starts][is_said].tolist(), starts[is_said].tolist(), ends[is_said].tolist(), score)
