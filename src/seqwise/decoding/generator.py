"""From encoded inputs to ordinary text, and the scores and attention of any text given them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.results import Result, optional
from seqwise.core.threads import map_batches, threads_per_job
from seqwise.data.batches import Ragged, sorted_batches, starts_of
from seqwise.decoding.attention_decoder import DecoderGraphs, DecoderState
from seqwise.decoding.beam import Hypothesis, SearchOptions, beam_search
from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer
from seqwise.features.text.vocabulary import UNKNOWN

_ROWS = 320  # live outputs in a batch
_SOURCE_STEPS = 4096  # in a batch
_NO_OUTPUT_SCORE = -1e30  # JSON has no infinity.

# The length limit leaves room for nearly every training output.
_RATIO_MARGIN = 1.3
_COVERED_SHARE = 0.9995
_LEAST_EXTRA = 5

Found = TypeVar("Found")


@dataclass
class Alternative:
    text: str
    score: float


@dataclass
class Attention:
    input: list[str]  # tokens, the last of which is the end
    output: list[str]
    weights: list[list[float]]  # for each token of the output, over those of the input


@dataclass
class Output(Result):
    text: str
    score: float | None  # the log probability over the length to the power alpha; None for an empty input
    alternatives: list[Alternative]  # the best few, this one included
    unknown: list[str] | None = optional()  # what in the input training never saw
    attention: Attention | None = optional()

    def cells(self) -> dict[str, Any]:
        others = {f"alternative_{place}": other.text for place, other in enumerate(self.alternatives[1:], 2)}
        score = None if self.score is None else round(self.score, 4)
        return {"prediction": self.text, "score": score, **others}

    def __str__(self) -> str:
        if not self.alternatives:
            return self.text
        return "\t".join(other.text for other in self.alternatives)


class LengthLimit(NamedTuple):
    """An output has at most `ratio` tokens for each step of its input, and `extra` more."""

    ratio: float
    extra: int

    @classmethod
    def covering(cls, source_lengths: np.ndarray, target_lengths: np.ndarray) -> "LengthLimit":
        """Return a limit that nearly every training output meets. The tighter it is, the sooner a search can stop."""
        ratio = _RATIO_MARGIN * target_lengths.sum() / source_lengths.sum()
        excess = int(np.quantile(target_lengths - ratio * source_lengths, _COVERED_SHARE, method="higher"))
        return cls(float(ratio), _LEAST_EXTRA + max(0, excess))

    def longest(self, source_lengths: np.ndarray) -> np.ndarray:
        return (self.ratio * source_lengths).astype(int) + self.extra


class Generator:
    """Runs an encoder-decoder model over batches of sources, on several threads."""

    def __init__(
        self, bundle: Bundle, tokenizer: ReversibleTokenizer, length_limit: LengthLimit, threads: int | None
    ) -> None:
        bundle.check_rows("decoder.tokens.bias", len(tokenizer.vocabulary), "tokens")
        self.tokenizer = tokenizer
        self.length_limit = length_limit
        self.threads = threads
        self._single_threaded = DecoderGraphs(bundle)
        self._multi_threaded = DecoderGraphs(bundle, threads_per_job(threads))

    def generate(self, sources: Ragged, search: SearchOptions) -> list[Output]:
        """Return the best output for each source, by beam search. An empty source gives an empty output."""

        def work(graphs: DecoderGraphs, state: DecoderState, batch: np.ndarray) -> list[Output]:
            found = beam_search(graphs, state, self.length_limit.longest(sources.lengths[batch]), search)
            return [self._output(hypotheses, search.alternatives) for hypotheses in found]

        outputs = self._by_batch(sources, max(1, _ROWS // search.beam), work)
        return [outputs.get(index, Output("", None, [])) for index in range(len(sources.lengths))]

    def score_targets(
        self, sources: Ragged, texts: Sequence[str], search: SearchOptions
    ) -> list[tuple[float, np.ndarray]]:
        """Return each text's score as the output for its source, and its attention (T, S).

        A text that no search could find, because of an unknown token or its length, scores minus infinity.
        """
        targets = self.tokenizer.encode(self.tokenizer.split(texts))
        unknown_counts = np.bincount(targets.segment_ids(), targets.values == UNKNOWN, len(texts))
        is_short_enough = targets.lengths <= self.length_limit.longest(sources.lengths) + 1
        is_findable = (unknown_counts == 0) & is_short_enough

        def work(graphs: DecoderGraphs, state: DecoderState, batch: np.ndarray) -> list[tuple[float, np.ndarray]]:
            own = targets.take(batch)
            log_probabilities, weights = graphs.score_targets(state, own)
            totals = np.add.reduceat(log_probabilities, starts_of(own.lengths))
            scores = np.where(is_findable[batch], search.normalised(totals, own.lengths), -np.inf)
            attentions = Ragged(weights, own.lengths).split()
            parts = zip(scores.tolist(), attentions, sources.lengths[batch], strict=True)
            return [(score, attention[:, :length]) for score, attention, length in parts]

        scored = self._by_batch(sources, _ROWS // 2, work)
        return [scored.get(index, (-np.inf, np.zeros((0, 0)))) for index in range(len(texts))]

    def _by_batch(
        self, sources: Ragged, most: int, work: Callable[[DecoderGraphs, DecoderState, np.ndarray], list[Found]]
    ) -> dict[int, Found]:
        """Run `work` on batches of at most `most` sources. Return its result for each that is not empty, by index."""
        batches = sorted_batches(sources.lengths, _SOURCE_STEPS, most)
        starts = starts_of(sources.lengths)
        graphs = self._single_threaded if len(batches) > 1 else self._multi_threaded

        def run(batch: np.ndarray) -> list[Found]:
            state = graphs.start(sources.take(batch, starts))
            return work(graphs, state, batch)

        by_index: dict[int, Found] = {}
        for batch, results in zip(batches, map_batches(run, batches, self.threads), strict=True):
            by_index.update(zip(batch.tolist(), results, strict=True))
        return by_index

    def _output(self, hypotheses: list[Hypothesis], wanted: int) -> Output:
        distinct: dict[str, float] = {}  # Different subwords can spell the same text.
        for ids, score in hypotheses:
            distinct.setdefault(self.tokenizer.decode(ids), score)
            if len(distinct) >= wanted:
                break
        ranked = [Alternative(text, score) for text, score in distinct.items()]
        if not ranked:
            ranked = [Alternative("", _NO_OUTPUT_SCORE)]
        return Output(ranked[0].text, ranked[0].score, ranked[:wanted])
