"""The probabilities of lines of text, unknown words included."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np

from seqwise.data.batches import Ragged, starts_of
from seqwise.data.units import END_TOKEN, Units
from seqwise.data.vocabulary import UNKNOWN
from seqwise.runtime.bundle import Bundle
from seqwise.runtime.language import LanguageGraphs

_BYTE = math.log(257)  # Any byte may come next in a spelling, or its end.


@dataclass(frozen=True)
class Preparation:
    units: Units
    corpus_size: int  # in tokens

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        facts, subwords = self.units.saved()
        return facts | {"corpus_size": self.corpus_size}, {"subwords": subwords}

    @classmethod
    def restored(cls, bundle: Bundle) -> "Preparation":
        return cls(Units.restored(bundle.preparation, bundle.weights["subwords"]), bundle.preparation["corpus_size"])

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
    def __init__(self, bundle: Bundle, preparation: Preparation, threads: int | None) -> None:
        self.preparation, self.is_running = preparation, bundle.settings["running_text"]
        bundle.check_rows("tokens.bias", len(preparation.units.vocabulary), "tokens")
        self.graphs = LanguageGraphs(bundle, threads)

    def score(self, texts: Sequence[str], *, apart: bool = False) -> Scored:
        """Lines as training read them, or else each `apart` from the others."""
        units = self.preparation.units
        lines = units.split(texts)
        ids, lengths = units.encode(lines)
        sequences = Ragged(ids, lengths.sum(keepdims=True) if self.is_running and not apart else lengths)
        spelling, is_unknown = np.zeros(len(ids)), ids == UNKNOWN
        if is_unknown.any():
            tokens = chain.from_iterable(chain(line, [END_TOKEN]) for line in lines)
            spelling[is_unknown] = list(map(self.preparation.spelling_cost, compress(tokens, is_unknown.tolist())))
        characters = sum(map(len, texts)) + len(texts)
        return Scored(lines, characters, lengths, self.graphs.log_probabilities(sequences), spelling)
