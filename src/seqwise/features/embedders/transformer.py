"""A pretrained transformer, frozen and saved inside the model. It gives each word a vector in its context."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from seqwise.core.bundle import Bundle, Graph
from seqwise.core.session import Session
from seqwise.core.threads import map_batches
from seqwise.data.batches import Ragged, Windows, chunk_ranges, equal_length_batches
from seqwise.features.embedders import ARRAY_PREFIX, FrozenEmbedder, embedder_arrays
from seqwise.features.text.pieces import PieceTable

GRAPH = "encoder"

_CONTEXT_SHARE = 1 / 8  # of the longest input, on each side of a window
_BATCH_PIECES = 256  # A larger batch falls out of the cache.
_CHUNK_WORDS = 20_000


@dataclass(frozen=True)
class EncoderFacts:
    name: str  # on the hub, or else just `a folder`
    size: int
    longest: int  # input, in pieces, besides the prefix and the suffix
    prefix: list[int]  # the special pieces before an input
    suffix: list[int]
    unknown: int


@dataclass(frozen=True, eq=False)
class TransformerEmbedder(FrozenEmbedder):
    is_contextual = True

    facts: EncoderFacts
    pieces: PieceTable
    graph: Graph
    weights: dict[str, np.ndarray]  # the graph's
    threads: int | None = None
    pace: Callable[[Sequence[Any]], Iterable[Any]] = iter  # Training times the chunks of its data through this.

    @property
    def size(self) -> int:
        return self.facts.size

    @property
    def is_cased(self) -> bool:
        return self.pieces.is_cased

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        graph = bundle.graphs[GRAPH]
        weights = {name: bundle.weights[name] for name in graph.weights}
        return cls(EncoderFacts(**saved), PieceTable.from_arrays(embedder_arrays(bundle)), graph, weights, threads)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.facts)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.pieces.arrays() | {name.removeprefix(ARRAY_PREFIX): array for name, array in self.weights.items()}

    def summary(self) -> dict[str, Any]:
        return {"encoder": self.facts.name, "student": False}

    def graphs(self) -> dict[str, Graph]:
        return {GRAPH: self.graph}

    def for_scripts_of(self, texts: Iterable[str]) -> Self:
        """Return the encoder without the pieces of other scripts."""
        return replace(self, pieces=self.pieces.for_scripts_of(texts, self.facts.unknown))

    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        lengths = np.fromiter(map(len, sentences), np.int64)
        vectors = np.empty((lengths.sum(), self.size), np.float16)
        start = 0
        for chunk in self.pace(chunk_ranges(lengths, _CHUNK_WORDS)):
            pieces = self.pieces.split([sentences[index] for index in chunk], as_running_text=True)
            end = start + len(pieces.counts)
            vectors[start:end] = pieces.word_means(self.piece_vectors(pieces.ids))
            start = end
        return vectors

    def piece_vectors(self, ids: Ragged) -> np.ndarray:
        """Return a vector (N, size) for each piece.

        Only inputs of one length share a batch. Padding would change the last bits of sums, and rounding to 8 bits
        would make that a visible difference.
        """
        session = self._session
        facts = self.facts
        context = int(_CONTEXT_SHARE * facts.longest)
        windows = Windows.of(ids.lengths, facts.longest - 2 * context, context)
        vectors = np.empty((len(ids.values), self.size), np.float32)

        def run_encoder(batch: np.ndarray) -> None:
            own = ids.values[windows.rows_to_read(batch)].reshape(len(batch), -1)  # (B, T)
            before = np.tile(np.array(facts.prefix, int), (len(batch), 1))
            after = np.tile(np.array(facts.suffix, int), (len(batch), 1))
            (states,) = session(self.pieces.vectors(np.hstack([before, own, after])))
            own_states = states[:, len(facts.prefix) :][:, : own.shape[1]]
            windows.store(batch, own_states.reshape(-1, self.size), vectors)

        map_batches(run_encoder, equal_length_batches(windows.read_lengths, _BATCH_PIECES), self.threads)
        return vectors

    @cached_property
    def _session(self) -> Session:
        """A model that is only saved or described never opens it."""
        return Session(Bundle("", {}, {}, self.weights, self.graphs()), GRAPH)
