"""Put other entities of the same kind in a sentence's places, so that their edges are learned and not memorised."""

import numpy as np

from seqwise.data.batches import ranges, starts_of
from seqwise.tasks.tag.scheme import States

_SHARE = 0.8
_LEAST_MEAN_LENGTH = 3  # tokens. Swapping short entities loses more in meaning than it teaches about edges.


class Swapper:
    """Sees the corpus as pieces: each entity, and each stretch between entities or sentence edges."""

    def __init__(self, states: States, path: np.ndarray, lengths: np.ndarray) -> None:
        firsts, ends, labels = states.decode(path)
        edges = np.unique(np.concatenate([firsts, ends, starts_of(lengths), [len(path)]]))
        self._starts, self._lengths = edges[:-1], np.diff(edges)
        self._sentences = edges.searchsorted(starts_of(lengths))
        are_long = (ends - firsts).sum() >= _LEAST_MEAN_LENGTH * len(firsts)
        self._kinds = [edges.searchsorted(firsts[labels == label]) for label in np.unique(labels) if are_long]

    def retell(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The corpus with entities exchanged: its tokens' rows, and its sentences' lengths."""
        pieces = np.arange(len(self._starts))
        for entities in self._kinds:
            swapped = entities[random.random(len(entities)) < _SHARE]
            pieces[swapped] = random.permutation(swapped)
        lengths = self._lengths[pieces]
        return ranges(self._starts[pieces], lengths), np.add.reduceat(lengths, self._sentences)
