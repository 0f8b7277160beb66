"""Score and sample text, without PyTorch."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.data.batches import Ragged, starts_of
from seqwise.decoding.language_model import LanguageGraphs
from seqwise.decoding.sampling import Sampling, sample
from seqwise.features.text.reversible_tokenizer import END_TOKEN, ReversibleTokenizer
from seqwise.features.text.vocabulary import UNKNOWN
from seqwise.io.unicode import visible

_COST_PER_BYTE = math.log(257)  # Any byte may come next in a spelling, or its end.
_LARGEST_EXPONENT = 700  # `math.exp` overflows a little above this.

# tokens in a sample, unless a length is given
_LINE_LENGTH = 1000
_RUNNING_LENGTH = 300


@dataclass(frozen=True)
class Preprocessor:
    """Everything besides the weights that a language model needs."""

    tokenizer: ReversibleTokenizer
    corpus_size: int  # in tokens

    def to_dict(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        saved, subwords = self.tokenizer.to_dict()
        return saved | {"corpus_size": self.corpus_size}, {"subwords": subwords}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Preprocessor":
        return cls(
            ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"]),
            bundle.preprocessor["corpus_size"],
        )

    def spelling_cost(self, token: str) -> float:
        """Return minus the log of one word's share in the unknown token, which stands for all unknown words."""
        symbols = len(token.encode(errors="replace")) + 1  # its bytes, and its end
        return math.log(self.corpus_size) + _COST_PER_BYTE * symbols


@dataclass(frozen=True)
class TokenScores:
    """The scores of the N tokens in B lines, with an END after every line."""

    lines: list[Sequence[str]]
    characters: int
    lengths: np.ndarray  # (B,)
    log_probabilities: np.ndarray  # (N,) in which an unknown word is just the unknown token
    spelling_costs: np.ndarray  # (N,) what it costs besides to say which word that is

    def by_line(self) -> np.ndarray:
        """Return each line's log probability (B,), which includes the spelling of its unknown words."""
        return np.add.reduceat(self.log_probabilities - self.spelling_costs, starts_of(self.lengths))

    def totals(self) -> dict[str, Any]:
        words = len(self.log_probabilities) - len(self.lengths)
        return {
            "perplexity": math.exp(min(-self.log_probabilities.mean(), _LARGEST_EXPONENT)),
            "bits_per_character": float(-self.by_line().sum() / math.log(2) / self.characters),
            "unknown_share": int(np.count_nonzero(self.spelling_costs)) / max(words, 1),
            "tokens": len(self.log_probabilities),
        }


class Scorer:
    """Gives the log probability of each token in a text."""

    def __init__(self, bundle: Bundle, preprocessor: Preprocessor, threads: int | None) -> None:
        self.preprocessor = preprocessor
        self.is_running = bundle.settings["running_text"]
        bundle.check_rows("tokens.bias", len(preprocessor.tokenizer.vocabulary), "tokens")
        self.graphs = LanguageGraphs(bundle, threads)

    def score(self, texts: Sequence[str], *, independent: bool = False) -> TokenScores:
        """Score lines as training read them. With `independent`, even running text gives a line no context."""
        tokenizer = self.preprocessor.tokenizer
        lines = tokenizer.split(texts)
        ids, lengths = tokenizer.encode(lines)
        sequences = Ragged(ids, lengths)
        if self.is_running and not independent:
            sequences = Ragged(ids, lengths.sum(keepdims=True))
        spelling = np.zeros(len(ids))
        is_unknown = ids == UNKNOWN
        if is_unknown.any():
            tokens = chain.from_iterable(chain(line, [END_TOKEN]) for line in lines)
            unknown_tokens = compress(tokens, is_unknown.tolist())
            spelling[is_unknown] = [self.preprocessor.spelling_cost(token) for token in unknown_tokens]
        characters = sum(map(len, texts)) + len(texts)  # with the line breaks
        return TokenScores(lines, characters, lengths, self.graphs.log_probabilities(sequences), spelling)


def generate(
    scorer: Scorer, generators: list[np.random.Generator], prefix: str, sampling: Sampling
) -> Iterator[tuple[int, str]]:
    """Sample a text for each random generator. Yield the texts in pieces, each with its text's index."""
    tokenizer = scorer.preprocessor.tokenizer
    graphs = scorer.graphs
    is_running = scorer.is_running
    if tokenizer.unit != "char":
        prefix = prefix.rstrip(" ")  # The next token brings its own space.
    lines = tokenizer.split(visible(prefix).split("\n"))
    context_lines = lines if is_running else lines[-1:]
    prefix_ids = tokenizer.encode(context_lines).values[:-1]  # without the last END
    start = graphs.start(len(generators), prefix_ids)

    shortest = 0 if prefix.strip() else 1  # A sample is never empty.
    default_length = _RUNNING_LENGTH if is_running else _LINE_LENGTH
    steps = sample(graphs, *start, generators, sampling, stops=not is_running, shortest=shortest)
    steps = islice(steps, sampling.length or default_length)

    last_of_prefix = lines[-1][-1] if lines[-1] else END_TOKEN
    previous_tokens = [last_of_prefix] * len(generators)
    line_end = "\n" if is_running else ""

    def detokenize(row: int, token_id: int) -> str:
        token = tokenizer.token(token_id)
        text = line_end if token == END_TOKEN else tokenizer.spell(token, previous_tokens[row])
        previous_tokens[row] = token
        return text

    pieces = ((rows, list(map(detokenize, rows, ids))) for rows, ids in steps)
    return _one_after_another(pieces, [deque([prefix]) for _ in generators])


def _one_after_another(
    steps: Iterable[tuple[list[int], list[str]]], waiting: list[deque[str]]
) -> Iterator[tuple[int, str]]:
    """Yield samples that are drawn side by side in order: the first unfinished one live, while later ones wait."""
    current = 0
    for rows, pieces in steps:
        for row, piece in zip(rows, pieces, strict=True):
            waiting[row].append(piece)
        first_unfinished = rows[0]
        for row in range(current, first_unfinished + 1):
            while waiting[row]:
                yield row, waiting[row].popleft()
        current = first_unfinished
    for row in range(current, len(waiting)):
        yield row, "".join(waiting[row])
