"""From encoded inputs to ordinary text, and the scores and attention of any text given them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.results import Result, optional
from seqwise.core.threads import map_batches, threads_together
from seqwise.data.batches import Ragged, sorted_batches, starts_of
from seqwise.decoding.attention_decoder import DecoderGraphs, DecoderState
from seqwise.decoding.beam import Hypothesis, Search, beam_search
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.vocabulary import UNKNOWN

_ROWS = 320  # live outputs in a batch
_SOURCE_STEPS = 4096

Found = TypeVar("Found")


@dataclass
class Alternative:
    text: str
    score: float


@dataclass
class Attention:
    input: list[str]  # tokens, the last of which is the end
    output: list[str]
    weights: list[list[float]]  # for each token of the output, where it looked


@dataclass
class Output(Result):
    text: str
    score: float | None  # the log probability over the length to the power alpha; None for an empty input
    alternatives: list[Alternative]  # the best few, this one included
    unknown: list[str] | None = optional()  # what in the input training never saw
    attention: Attention | None = optional()

    def cells(self) -> dict[str, Any]:
        others = {f"alternative_{place}": other.text for place, other in enumerate(self.alternatives[1:], 2)}
        return {"prediction": self.text, "score": self.score and round(self.score, 4), **others}

    def __str__(self) -> str:
        return "\t".join([other.text for other in self.alternatives] or [self.text])


class LengthLimit(NamedTuple):
    """An output has at most `ratio` tokens for each step of its input, and `extra` more."""

    ratio: float
    extra: int

    @classmethod
    def covering(cls, source_lengths: np.ndarray, target_lengths: np.ndarray) -> "LengthLimit":
        """With room for nearly every training output. The less there is beyond that, the sooner a search can stop."""
        ratio = 1.3 * target_lengths.sum() / source_lengths.sum()
        return cls(
            float(ratio), 5 + max(0, int(np.quantile(target_lengths - ratio * source_lengths, 0.9995, method="higher")))
        )

    def longest(self, source_lengths: np.ndarray) -> np.ndarray:
        return (self.ratio * source_lengths).astype(int) + self.extra


class Generator:
    def __init__(
        self, bundle: Bundle, tokenizer: ReversibleTokenizer, length_limit: LengthLimit, threads: int | None
    ) -> None:
        bundle.check_rows("decoder.tokens.bias", len(tokenizer.vocabulary), "tokens")
        self.tokenizer = tokenizer
        self.length_limit = length_limit
        self.threads = threads
        self._alone = DecoderGraphs(bundle)
        self._together = DecoderGraphs(bundle, threads_together(threads))

    def write(self, sources: Ragged, search: Search) -> list[Output]:
        """An empty source gives an empty output."""

        def work(graphs: DecoderGraphs, state: DecoderState, batch: np.ndarray) -> list[Output]:
            found = beam_search(graphs, state, self.length_limit.longest(sources.lengths[batch]), search)
            return [self._output(hypotheses, search.alternatives) for hypotheses in found]

        outputs = self._by_batch(sources, max(1, _ROWS // search.beam), work)
        return [outputs.get(index) or Output("", None, []) for index in range(len(sources.lengths))]

    def score_targets(self, sources: Ragged, texts: Sequence[str], search: Search) -> list[tuple[float, np.ndarray]]:
        """Each text's score as the output for its source, and its attention (T, S). No search finds one at -inf."""
        targets = self.tokenizer.encode(self.tokenizer.split(texts))
        is_findable = np.bincount(targets.segment_ids(), targets.values == UNKNOWN, len(texts)) == 0
        is_findable &= targets.lengths <= self.length_limit.longest(sources.lengths) + 1

        def work(graphs: DecoderGraphs, state: DecoderState, batch: np.ndarray) -> list[tuple[float, np.ndarray]]:
            own = targets.take(batch)
            found, looks = graphs.score_targets(state, own)
            scores = search.normalised(np.add.reduceat(found, starts_of(own.lengths)), own.lengths)
            parts = zip(
                np.where(is_findable[batch], scores, -np.inf).tolist(),
                Ragged(looks, own.lengths).split(),
                sources.lengths[batch],
                strict=True,
            )
            return [(score, attention[:, :length]) for score, attention, length in parts]

        followed = self._by_batch(sources, _ROWS // 2, work)
        return [followed.get(index, (-np.inf, np.zeros((0, 0)))) for index in range(len(texts))]

    def _by_batch(
        self, sources: Ragged, most: int, work: Callable[[DecoderGraphs, DecoderState, np.ndarray], list[Found]]
    ) -> dict[int, Found]:
        batches = sorted_batches(sources.lengths, _SOURCE_STEPS, most)
        starts = starts_of(sources.lengths)
        graphs = self._alone if len(batches) > 1 else self._together
        found = map_batches(
            lambda batch: work(graphs, graphs.start(sources.take(batch, starts)), batch), batches, self.threads
        )
        return {
            index: one
            for batch, own in zip(batches, found, strict=True)
            for index, one in zip(batch.tolist(), own, strict=True)
        }

    def _output(self, hypotheses: list[Hypothesis], wanted: int) -> Output:
        distinct: dict[str, float] = {}  # Different subwords can spell the same text.
        for ids, score in hypotheses:
            distinct.setdefault(self.tokenizer.decode(ids), score)
            if len(distinct) >= wanted:
                break
        ranked = [Alternative(text, score) for text, score in distinct.items()] or [Alternative("", -1e30)]
        return Output(ranked[0].text, ranked[0].score, ranked[:wanted])
