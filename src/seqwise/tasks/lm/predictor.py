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

_BYTE = math.log(257)  # Any byte may come next in a spelling, or its end.

# tokens in a sample, unless a length is given
_LINE_LENGTH = 1000
_RUNNING_LENGTH = 300


@dataclass(frozen=True)
class Preprocessor:
    tokenizer: ReversibleTokenizer
    corpus_size: int  # in tokens

    def to_dict(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        facts, subwords = self.tokenizer.to_dict()
        return facts | {"corpus_size": self.corpus_size}, {"subwords": subwords}

    @classmethod
    def from_dict(cls, bundle: Bundle) -> "Preprocessor":
        return cls(
            ReversibleTokenizer.from_dict(bundle.preprocessor, bundle.weights["subwords"]),
            bundle.preprocessor["corpus_size"],
        )

    def spelling_cost(self, token: str) -> float:
        """The unknown token stands for all unknown words at once. This is minus the log of one word's share in it."""
        return math.log(self.corpus_size) + _BYTE * (len(token.encode(errors="replace")) + 1)


@dataclass(frozen=True)
class Scored:
    """Each of the N tokens, with an END after every line."""

    lines: list[Sequence[str]]
    characters: int
    lengths: np.ndarray  # (B,)
    conventional: np.ndarray  # (N,) log probabilities, in which an unknown word is just the unknown token
    spelling: np.ndarray  # (N,) what it costs besides to say which word that is

    def by_line(self) -> np.ndarray:
        return np.add.reduceat(self.conventional - self.spelling, starts_of(self.lengths))

    def totals(self) -> dict[str, Any]:
        words = len(self.conventional) - len(self.lengths)
        return {
            "perplexity": math.exp(min(-self.conventional.mean(), 700)),
            "bits_per_character": float(-self.by_line().sum() / math.log(2) / self.characters),
            "unknown_share": int(np.count_nonzero(self.spelling)) / max(words, 1),
            "tokens": len(self.conventional),
        }


class Scorer:
    def __init__(self, bundle: Bundle, preprocessor: Preprocessor, threads: int | None) -> None:
        self.preprocessor = preprocessor
        self.is_running = bundle.settings["running_text"]
        bundle.check_rows("tokens.bias", len(preprocessor.tokenizer.vocabulary), "tokens")
        self.graphs = LanguageGraphs(bundle, threads)

    def score(self, texts: Sequence[str], *, apart: bool = False) -> Scored:
        """Lines as training read them, or else each `apart` from the others."""
        tokenizer = self.preprocessor.tokenizer
        lines = tokenizer.split(texts)
        ids, lengths = tokenizer.encode(lines)
        sequences = Ragged(ids, lengths.sum(keepdims=True) if self.is_running and not apart else lengths)
        spelling = np.zeros(len(ids))
        is_unknown = ids == UNKNOWN
        if is_unknown.any():
            tokens = chain.from_iterable(chain(line, [END_TOKEN]) for line in lines)
            spelling[is_unknown] = list(map(self.preprocessor.spelling_cost, compress(tokens, is_unknown.tolist())))
        characters = sum(map(len, texts)) + len(texts)
        return Scored(lines, characters, lengths, self.graphs.log_probabilities(sequences), spelling)


def write(
    scorer: Scorer, generators: list[np.random.Generator], prefix: str, sampling: Sampling
) -> Iterator[tuple[int, str]]:
    """A text for each generator, as pieces, each with its text's index."""
    tokenizer = scorer.preprocessor.tokenizer
    graphs = scorer.graphs
    is_running = scorer.is_running
    prefix = prefix if tokenizer.unit == "char" else prefix.rstrip(" ")  # The next token brings its own space.
    lines = tokenizer.split(visible(prefix).split("\n"))
    opening = tokenizer.encode(lines if is_running else lines[-1:]).values[:-1]
    start = graphs.start(len(generators), opening)
    is_bare = not prefix.strip()
    steps = sample(graphs, *start, generators, sampling, stops=not is_running, shortest=is_bare)
    previous = [lines[-1][-1] if lines[-1] else END_TOKEN] * len(generators)

    def spell(row: int, token: str) -> str:
        text = tokenizer.spell(token, previous[row]) if token else "\n" * is_running
        previous[row] = token
        return text

    steps = islice(steps, sampling.length or (_RUNNING_LENGTH if is_running else _LINE_LENGTH))
    pieces = ((rows, list(map(spell, rows, map(tokenizer.token, ids)))) for rows, ids in steps)
    return _one_after_another(pieces, [deque([prefix]) for _ in generators])


def _one_after_another(
    steps: Iterable[tuple[list[int], list[str]]], waiting: list[deque[str]]
) -> Iterator[tuple[int, str]]:
    """Samples are drawn side by side. The first that is still going comes out live, and later ones wait for it."""
    done = 0
    for rows, pieces in steps:
        for row, piece in zip(rows, pieces, strict=True):
            waiting[row].append(piece)
        for row in range(done, rows[0] + 1):
            while waiting[row]:
                yield row, waiting[row].popleft()
        done = rows[0]
    yield from ((row, "".join(waiting[row])) for row in range(done, len(waiting)))
