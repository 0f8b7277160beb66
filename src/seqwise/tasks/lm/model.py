"""The language model as users meet it."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from seqwise.core.bundle import Bundle
from seqwise.core.clock import Clock
from seqwise.core.evaluation import Evaluation
from seqwise.core.model import Model
from seqwise.core.results import Result
from seqwise.core.signatures import evaluate_method, sampling_method
from seqwise.data.batches import chunks
from seqwise.data.disk_array import DiskArray
from seqwise.decoding.sampling import Sampling
from seqwise.errors import InputError, needing_extra
from seqwise.features.text.reversible_tokenizer import warn_of_unknown
from seqwise.io.sources import Data, as_list, name_of
from seqwise.io.text import LONGEST_LINE
from seqwise.io.unicode import visible
from seqwise.tasks.lm.formats import Corpus, tidy
from seqwise.tasks.lm.predictor import Preprocessor, Scorer, generate
from seqwise.tasks.lm.report import sections
from seqwise.tasks.lm.settings import LmSettings
from seqwise.training.train_method import TrainMethod

if TYPE_CHECKING:
    from seqwise.training.trainer import Trainer

_SAMPLES_AT_ONCE = 128
_LARGEST_EXPONENT = 700  # Not much more would overflow a float.


@dataclass
class Likelihood(Result):
    text: str
    log_probability: float | None  # None for an empty text
    perplexity: float | None
    unknown: list[str]

    def cells(self) -> dict[str, Any]:
        scores = {"log_probability": self.log_probability, "perplexity": self.perplexity}
        return {name: None if score is None else round(score, 4) for name, score in scores.items()}

    def __str__(self) -> str:
        return "" if self.log_probability is None else f"{self.log_probability:.4f}\t{self.perplexity:.2f}\t{self.text}"


class LanguageModel(Model[Likelihood]):
    """Says how likely a text is, and writes new ones.

    A plain string is a path, so a corpus in memory is a list of documents, each of them a list of lines.
    """

    task = "lm"
    settings_class = LmSettings
    train = TrainMethod(LmSettings)

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        super().__init__(bundle, threads)
        preprocessor = Preprocessor.from_bundle(bundle)
        self._tokenizer = preprocessor.tokenizer
        self._scorer = Scorer(bundle, preprocessor, threads)

    @property
    def is_running(self) -> bool:
        return self._scorer.is_running

    def predict(self, texts: Iterable[str], /) -> list[Likelihood]:
        """Return the probability of each text as a whole line, its end included."""
        return [result for chunk in chunks(self._texts(texts)) for result in self._score(chunk)]

    def rank(self, candidates: Iterable[str]) -> list[Likelihood]:
        """Return the candidates, likeliest first."""
        return sorted(
            self.predict(candidates), key=lambda r: math.inf if r.log_probability is None else -r.log_probability
        )

    def examine(self, data: Data, *, encoding: str | None = None, text_column: str | None = None) -> Evaluation:
        """Perplexity counts each line's end, and an unknown word as one token. Bits also pay for spelling it."""
        data = as_list(data)
        settings = self._settings_to_read(encoding, text_column=text_column, group_column=None)
        corpus = Corpus(data, encoding, settings.text_column, settings.group_column, self.is_running, LONGEST_LINE)
        if not (lines := corpus.lines("test", "dev", "train")):
            raise InputError(f"{name_of(data)}: there is no text here. Give some to score.")
        scored = self._scorer.score(lines)
        return Evaluation(scored.totals(), lambda: sections(scored, self._tokenizer))

    evaluate = evaluate_method(examine)

    @sampling_method(Sampling)
    def sample(self, n: int = 1, *, prefix: str = "", **options: Any) -> list[str]:
        """Write `n` texts that start with `prefix`. `options` are the fields of `Sampling`."""
        pieces: list[list[str]] = []
        for index, piece in self.stream(n, prefix=prefix, **options):
            if index == len(pieces):
                pieces.append([])
            pieces[index].append(piece)
        return list(map("".join, pieces))

    @sampling_method(Sampling)
    def stream(self, n: int = 1, *, prefix: str = "", **options: Any) -> Iterator[tuple[int, str]]:
        """Yield the texts of `sample` one after another, in pieces as they are ready, each with its text's index."""
        sampling = Sampling(**options)
        generators = sampling.generators(n)
        known = self._tokenizer.vocabulary.rows
        warn_of_unknown(
            token for line in self._tokenizer.split(visible(prefix).split("\n")) for token in line if token not in known
        )
        for first in range(0, n, _SAMPLES_AT_ONCE):
            for row, piece in generate(self._scorer, list(islice(generators, _SAMPLES_AT_ONCE)), prefix, sampling):
                yield first + row, piece

    def summary(self) -> dict[str, Any]:
        return {"unit": self._tokenizer.unit, "vocabulary": len(self._tokenizer.vocabulary)}

    def _score(self, texts: list[str]) -> list[Likelihood]:
        """Score texts. One with line breaks has the sum of its lines."""
        parts = [[tidy(line, self.is_running) for line in text.rstrip().split("\n")] for text in texts]
        scored = self._scorer.score(list(chain.from_iterable(parts)), independent=True)
        lines = zip(scored.lines, scored.by_line().tolist(), strict=True)
        known = self._tokenizer.vocabulary.rows
        results = []
        for text, own in zip(texts, (list(islice(lines, len(part))) for part in parts), strict=True):
            total = sum(score for _, score in own)
            size = sum(len(tokens) + 1 for tokens, _ in own)
            unknown = [self._tokenizer.spell(token) for tokens, _ in own for token in tokens if token not in known]
            result = Likelihood(text, total, math.exp(min(-total / size, _LARGEST_EXPONENT)), unknown)
            results.append(result if text.strip() else Likelihood(text, None, None, []))
        warn_of_unknown(token for result in results for token in result.unknown)
        return results

    @classmethod
    @contextlib.contextmanager
    def _trainer(
        cls, data: list[Any], dev: list[Any] | None, settings: LmSettings, parent: Bundle | None, clock: Clock
    ) -> Iterator["Trainer"]:
        from seqwise.tasks.lm.dataset import prepare

        with DiskArray(np.int32) as disk_array:
            dataset = prepare(data, dev, settings, parent, disk_array)
            with needing_extra("train", "Training a language model"):
                from seqwise.training.language.module import trainer_for
            with trainer_for(dataset, clock) as trainer:
                yield trainer
