"""A pretrained transformer, frozen and saved inside the model. It gives each word a vector in its context."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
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
    name: str  # on the hub. That of a folder is not kept.
    size: int
    longest: int  # in pieces, without those that follow
    prefix: list[int]  # the special pieces before an input
    suffix: list[int]
    unknown: int


class TransformerEmbedder(FrozenEmbedder):
    is_contextual = True

    def __init__(
        self, facts: EncoderFacts, pieces: PieceTable, graph: Graph, weights: dict[str, np.ndarray], threads: int | None
    ) -> None:
        self.facts = facts
        self.name = facts.name
        self.size = facts.size
        self.pieces = pieces
        self.is_cased = pieces.is_cased
        self.threads = threads
        self.pace: Callable[[Sequence[Any]], Iterable[Any]] = iter  # Training uses it to time the chunks.
        self._network = Bundle("", {}, {}, {name: weights[name] for name in graph.weights}, {GRAPH: graph})
        self._session: Session | None = None

    @classmethod
    def from_dict(cls, saved: dict[str, Any], bundle: Bundle, threads: int | None) -> Self:
        pieces = PieceTable.from_arrays(embedder_arrays(bundle))
        return cls(EncoderFacts(**saved), pieces, bundle.graphs[GRAPH], bundle.weights, threads)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.facts)

    def arrays(self) -> dict[str, np.ndarray]:
        weights = {name.removeprefix(ARRAY_PREFIX): array for name, array in self._network.weights.items()}
        return self.pieces.arrays() | weights

    def graphs(self) -> dict[str, Graph]:
        return self._network.graphs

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
        if self._session is None:  # A model that is only saved or described never needs it.
            self._session = Session(self._network, GRAPH)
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
